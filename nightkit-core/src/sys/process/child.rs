//! One child and its descendants, from the start until the last of them is gone.
//!
//! | phase | ends when | then |
//! |---|---|---|
//! | running | it is cut, or the child ends | interrupted or terminated; over, if nothing is left |
//! | interrupted (SIGINT to its group) | half the grace has passed, or the child ends | terminated |
//! | terminated (SIGTERM to all) | half the grace has passed | killed |
//! | killed (SIGKILL to all, again at each look) | five seconds have passed | over, with survivors |
//!
//! Every phase reads output, and every phase is over as soon as nobody is left.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::Command;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::os;
use super::output::{Sink, Stream, Wiring};
use super::signals::Signals;
use super::tree::ProcessTree;
use crate::base::secrets;
use crate::model::ids::ProcessId;

/// How often to look whether the dying are gone, or a full sink has room.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How often to look for new descendants, where orphans cannot be adopted.
const SCAN_INTERVAL: Duration = Duration::from_secs(1);
/// How long to go on sending SIGKILL.
const KILL_TIMEOUT: Duration = Duration::from_secs(5);
const BUFFER_SIZE: usize = 64 << 10;
/// Enough reads to empty the largest pipe.
const FINAL_READS: usize = 32;

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Death {
    /// By itself, with this code.
    Exit(i32),
    /// By this signal.
    Signal(Signal),
}

impl std::fmt::Display for Death {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exit(code) => write!(out, "exit {code}"),
            Self::Signal(signal) => write!(out, "killed by {signal}"),
        }
    }
}

/// What becomes of the descendants of a child that ends by itself, or at the first asking.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leftovers {
    /// They are ended.
    End,
    /// They live on, unless [`Child::terminate`] is called after all.
    Spare,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Running,
    Interrupted,
    Terminated,
    Killed,
    Over,
}

struct OutputPipe {
    stream: Stream,
    reader: PipeReader,
}

/// A supervised child. It reaps all of this process's dead children, so no other may be running
/// meanwhile.
pub struct Child {
    pid: Pid,
    pipes: Vec<OutputPipe>,
    tree: ProcessTree,
    /// Whether orphans become our children, so that having no child means having no descendant.
    adopts_orphans: bool,
    grace: Duration,
    leftovers: Leftovers,
    phase: Phase,
    phase_began: Instant,
    death: Option<Death>,
    buffer: Vec<u8>,
}

impl Child {
    /// Starts `command` in a session of its own. `grace` is the time from the start of a cut to
    /// SIGKILL.
    pub fn spawn(
        mut command: Command,
        wiring: Wiring,
        grace: Duration,
        leftovers: Leftovers,
    ) -> io::Result<Self> {
        let pipes = pipe_output(&mut command, wiring)?;
        secrets::withhold_from(&mut command);
        os::detach(&mut command);
        let adopts_orphans = os::adopt_orphans();
        let tree = ProcessTree::of_future_children();
        let pid = Pid::from_raw(command.spawn()?.id() as i32);
        Ok(Self {
            pid,
            pipes,
            tree,
            adopts_orphans,
            grace,
            leftovers,
            phase: Phase::Running,
            phase_began: Instant::now(),
            death: None,
            buffer: vec![0; BUFFER_SIZE],
        })
    }

    /// Whether it has neither ended nor been cut.
    pub fn is_running(&self) -> bool {
        self.phase == Phase::Running
    }

    /// Whether there is nothing more to wait for.
    pub fn is_over(&self) -> bool {
        self.phase == Phase::Over
    }

    /// How the child itself ended.
    pub fn death(&self) -> Option<Death> {
        self.death
    }

    /// The child and its descendants, as they are now.
    pub fn processes(&mut self) -> &[ProcessId] {
        self.tree.quick_scan()
    }

    /// Begins a cut with SIGINT, which lets an agent report its cost.
    pub fn interrupt(&mut self) {
        if self.is_running() {
            // The descendants are noted while their parents still live.
            self.tree.quick_scan();
            let _ = killpg(self.pid, Signal::SIGINT);
            self.enter(Phase::Interrupted);
        }
    }

    /// Begins a cut with SIGTERM. On a child that is over, it ends the leftovers that were spared.
    pub fn terminate(&mut self) {
        self.tree.signal(Signal::SIGTERM);
        self.enter(Phase::Terminated);
    }

    /// Skips what is left of the grace.
    pub fn kill(&mut self) {
        self.tree.signal(Signal::SIGKILL);
        self.enter(Phase::Killed);
    }

    /// Waits for output, a signal or a death, but no longer than `max_wait`, and moves on as the
    /// table says.
    pub fn advance(
        &mut self,
        signals: &Signals,
        max_wait: Duration,
        sink: &mut dyn Sink,
    ) -> io::Result<()> {
        self.wait_for_activity(signals, max_wait, sink)?;
        let has_children = self.reap()?;
        let has_ended = self.death.is_some();
        if has_ended {
            let spares_leftovers = self.leftovers == Leftovers::Spare
                && matches!(self.phase, Phase::Running | Phase::Interrupted);
            let surely_has_no_descendants = self.adopts_orphans && !has_children;
            if spares_leftovers || surely_has_no_descendants || self.tree.scan().is_empty() {
                return self.finish(signals, sink);
            }
        }

        let in_phase_for = self.phase_began.elapsed();
        let half_grace_is_over = in_phase_for >= self.grace / 2;
        match self.phase {
            Phase::Running if has_ended => self.terminate(),
            Phase::Interrupted if has_ended || half_grace_is_over => self.terminate(),
            Phase::Terminated if half_grace_is_over => self.kill(),
            Phase::Killed if in_phase_for > KILL_TIMEOUT => self.finish(signals, sink)?,
            Phase::Killed => {
                self.tree.signal(Signal::SIGKILL);
            }
            _ => {}
        }
        Ok(())
    }

    fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.phase_began = Instant::now();
    }

    fn wait_for_activity(
        &mut self,
        signals: &Signals,
        mut max_wait: Duration,
        sink: &mut dyn Sink,
    ) -> io::Result<()> {
        let sink_is_full = sink.is_full();
        if sink_is_full || !self.is_running() {
            max_wait = max_wait.min(POLL_INTERVAL);
        }
        if !self.adopts_orphans {
            max_wait = max_wait.min(SCAN_INTERVAL);
        }
        let mut had_output = false;
        if sink_is_full {
            signals.wait(&[], max_wait)?;
        } else {
            had_output = self.read_pipes(signals, max_wait, sink)?;
        }
        // An orphan that is not adopted is known only if it was seen while its parent lived.
        if !self.adopts_orphans && !had_output {
            self.tree.quick_scan();
        }
        Ok(())
    }

    /// Reads once from each pipe that is ready, and says whether any was.
    fn read_pipes(
        &mut self,
        signals: &Signals,
        max_wait: Duration,
        sink: &mut dyn Sink,
    ) -> io::Result<bool> {
        let descriptors: Vec<BorrowedFd> =
            self.pipes.iter().map(|pipe| pipe.reader.as_fd()).collect();
        let ready = signals.wait(&descriptors, max_wait)?;
        // From the last, so that removing a closed pipe moves none that is still to be read.
        for &index in ready.iter().rev() {
            let pipe = &mut self.pipes[index];
            let length = pipe.reader.read(&mut self.buffer)?;
            if length == 0 {
                self.pipes.remove(index);
            } else {
                sink.take(pipe.stream, &self.buffer[..length]);
            }
        }
        Ok(!ready.is_empty())
    }

    /// Reaps the children that have ended, and says whether this process has any left.
    fn reap(&mut self) -> io::Result<bool> {
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::StillAlive) => return Ok(true),
                Err(Errno::ECHILD) => return Ok(false),
                Ok(WaitStatus::Exited(pid, code)) if pid == self.pid => {
                    self.death = Some(Death::Exit(code));
                }
                Ok(WaitStatus::Signaled(pid, signal, _)) if pid == self.pid => {
                    self.death = Some(Death::Signal(signal));
                }
                // nix has no name for a real-time signal, and reports a death by one as EINVAL.
                Ok(_) | Err(Errno::EINVAL) => {
                    if self.death.is_none() && os::process_info(self.pid.as_raw()).is_none() {
                        self.death = Some(Death::Signal(Signal::SIGKILL));
                    }
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Reads what the pipes still hold, and no more, since a spared process may write for ever.
    fn finish(&mut self, signals: &Signals, sink: &mut dyn Sink) -> io::Result<()> {
        for _ in 0..FINAL_READS {
            if self.pipes.is_empty() || !self.read_pipes(signals, Duration::ZERO, sink)? {
                break;
            }
        }
        self.enter(Phase::Over);
        Ok(())
    }
}

fn pipe_output(command: &mut Command, wiring: Wiring) -> io::Result<Vec<OutputPipe>> {
    let (reader, stdout) = io::pipe()?;
    let mut pipes = vec![OutputPipe {
        stream: Stream::Out,
        reader,
    }];
    let stderr = match wiring {
        Wiring::Together => stdout.try_clone()?,
        Wiring::Apart => {
            let (reader, stderr) = io::pipe()?;
            pipes.push(OutputPipe {
                stream: Stream::Err,
                reader,
            });
            stderr
        }
    };
    command.stdout(stdout).stderr(stderr);
    Ok(pipes)
}

/// Whatever error or panic ends the supervision, it does not leave the child unsupervised.
impl Drop for Child {
    fn drop(&mut self) {
        if !self.is_over() {
            self.tree.signal(Signal::SIGSTOP);
            self.tree.signal(Signal::SIGKILL);
        }
    }
}
