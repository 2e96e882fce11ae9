//! Finding every descendant of a child, whatever group or session it has moved to.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::{Pid, getpid};

use super::os::{self, ProcessInfo};
use crate::model::ids::ProcessId;

/// How long [`end_orphans`] keeps killing.
const ORPHAN_TIMEOUT: Duration = Duration::from_secs(5);

/// A set of processes that grows by descent.
#[derive(Default)]
pub(super) struct ProcessTree {
    /// The parent whose new children join the tree. There is none when this process tidies up
    /// after another.
    root: Option<i32>,
    /// The root's children from before the tree began, such as the `tee` of a `> >(tee log)`.
    pre_existing: Vec<ProcessId>,
    members: Vec<ProcessId>,
    /// Pids that were no members at the last scan, and that a quick scan does not ask about again.
    unrelated: HashSet<i32>,
}

impl ProcessTree {
    /// The descendants that this process is about to have.
    pub fn of_future_children() -> Self {
        let own_pid = getpid().as_raw();
        let mut tree = Self {
            root: Some(own_pid),
            ..Self::default()
        };
        let has_children = waitpid(None, Some(WaitPidFlag::WNOHANG)) != Err(Errno::ECHILD);
        if has_children {
            for process in os::pids().into_iter().filter_map(os::process_info) {
                if process.parent == own_pid {
                    tree.pre_existing.push(ProcessId::of(&process));
                }
            }
        }
        tree
    }

    /// The living members.
    pub fn scan(&mut self) -> &[ProcessId] {
        self.unrelated.clear();
        self.quick_scan()
    }

    /// The living members, at the cost of one question for each new process. It can miss a member
    /// that took over an unrelated process's pid.
    pub fn quick_scan(&mut self) -> &[ProcessId] {
        let pids = os::pids();
        let known: HashSet<ProcessId> = self.members.drain(..).collect();
        let mut found = Vec::new();
        let mut others_by_parent: HashMap<i32, Vec<ProcessInfo>> = HashMap::new();
        for &pid in &pids {
            if self.unrelated.contains(&pid) {
                continue;
            }
            let Some(process) = os::process_info(pid) else {
                continue;
            };
            let id = ProcessId::of(&process);
            let is_new_child =
                self.root == Some(process.parent) && !self.pre_existing.contains(&id);
            if is_new_child || known.contains(&id) {
                found.push(process);
            } else {
                others_by_parent
                    .entry(process.parent)
                    .or_default()
                    .push(process);
            }
        }

        self.unrelated = pids.into_iter().collect();
        while let Some(process) = found.pop() {
            if let Some(children) = others_by_parent.remove(&process.pid) {
                found.extend(children);
            }
            self.unrelated.remove(&process.pid);
            if !process.is_zombie {
                self.members.push(ProcessId::of(&process));
            }
        }
        &self.members
    }

    /// Sends `signal` to every living member but this process, and says whether there was one.
    pub fn signal(&mut self, signal: Signal) -> bool {
        let mut reached_any = false;
        for member in self.scan() {
            let pid = Pid::from_raw(member.pid);
            if pid != getpid() && kill(pid, signal).is_ok() {
                reached_any = true;
            }
        }
        reached_any
    }
}

/// Kills what a dead supervisor left: the `known` processes, those whose environment holds
/// `marker`, and the descendants of both. Says whether this process is one of them, and so is all
/// that was spared.
pub(crate) fn end_orphans(known: Vec<ProcessId>, marker: &str) -> bool {
    let mut tree = ProcessTree {
        members: known,
        ..ProcessTree::default()
    };
    let began = Instant::now();
    loop {
        for pid in os::pids() {
            if os::has_variable(pid, marker)
                && let Some(process) = os::process_info(pid)
            {
                tree.members.push(ProcessId::of(&process));
            }
        }
        // They are stopped first, so that none forks a child that its death would orphan unseen.
        let killed_any = tree.signal(Signal::SIGSTOP) && tree.signal(Signal::SIGKILL);
        if !killed_any || began.elapsed() > ORPHAN_TIMEOUT {
            break;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    tree.members
        .iter()
        .any(|member| member.pid == getpid().as_raw())
}
