//! Finding every descendant of a child, whatever group or session it has moved to.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use nix::sys::signal::kill;
use nix::unistd::{Pid, getpid};

use super::{ProcessId, Signal, os};

/// A set of processes that grows by descent.
#[derive(Default)]
pub(super) struct Family {
    /// Whether this process's own children belong. They do not when it tidies up after another's.
    own_children: bool,
    /// Children from before the family began, such as the `tee` of a `> >(tee log)`.
    elders: Vec<ProcessId>,
    members: Vec<ProcessId>,
    /// Pids that were no members at the last look, and that a quick look does not ask about again.
    strangers: HashSet<i32>,
}

impl Family {
    /// The descendants that this process is about to have.
    pub fn to_come(has_children: bool) -> Self {
        let pids = if has_children { os::pids() } else { Vec::new() };
        let elders = pids.into_iter().filter_map(os::look).filter(|process| process.parent == getpid().as_raw());
        Self { own_children: true, elders: elders.map(|elder| ProcessId::of(&elder)).collect(), ..Self::default() }
    }

    /// The living members. A quick look could miss one that took over a stranger's pid; this one cannot.
    pub fn look(&mut self) -> &[ProcessId] {
        self.strangers.clear();
        self.quick_look()
    }

    /// The living members, at the cost of one question for each new process.
    pub(crate) fn quick_look(&mut self) -> &[ProcessId] {
        let pids = os::pids();
        let known: HashMap<i32, ProcessId> = self.members.drain(..).map(|member| (member.pid, member)).collect();
        let (mut found, mut by_parent) = (Vec::new(), HashMap::<i32, Vec<os::Process>>::new());
        for process in pids.iter().filter(|pid| !self.strangers.contains(pid)).filter_map(|&pid| os::look(pid)) {
            let id = ProcessId::of(&process);
            let own_child = self.own_children && process.parent == getpid().as_raw() && !self.elders.contains(&id);
            if own_child || known.get(&id.pid) == Some(&id) {
                found.push(process);
            } else {
                by_parent.entry(process.parent).or_default().push(process);
            }
        }
        self.strangers = pids.into_iter().collect();
        while let Some(process) = found.pop() {
            found.extend(by_parent.remove(&process.pid).unwrap_or_default());
            self.strangers.remove(&process.pid);
            self.members.extend((!process.dead).then(|| ProcessId::of(&process)));
        }
        &self.members
    }

    /// Sends `signal` to every living member but this process, and says whether there was one.
    pub fn signal(&mut self, signal: Signal) -> bool {
        let others = self.look().iter().map(|member| Pid::from_raw(member.pid)).filter(|&pid| pid != getpid());
        others.filter(|&pid| kill(pid, signal).is_ok()).count() > 0
    }
}

/// Kills what a dead supervisor left: the `known` processes, those whose environment holds `marker`, and the
/// descendants of both. Says whether this process is one of them, and so is all that was spared.
pub(crate) fn end_orphans(known: Vec<ProcessId>, marker: &str) -> bool {
    let mut family = Family { members: known, ..Family::default() };
    let began = Instant::now();
    loop {
        let marked = os::pids().into_iter().filter(|&pid| os::has_variable(pid, marker));
        family.members.extend(marked.filter_map(os::look).map(|process| ProcessId::of(&process)));
        // Stopped first, so that none forks a child that its death would orphan before it is seen.
        let any = family.signal(Signal::SIGSTOP) && family.signal(Signal::SIGKILL);
        if !any || began.elapsed() > Duration::from_secs(5) {
            return family.members.iter().any(|member| member.pid == getpid().as_raw());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}
