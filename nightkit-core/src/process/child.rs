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
use nix::sys::signal::killpg;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::family::Family;
use super::{ProcessId, Signal, Signals, os};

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

/// One of a child's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Stream {
    Out,
    Err,
}

/// How the two outputs reach us.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wiring {
    /// As one, in the order they were written.
    Together,
    /// Each by itself.
    Apart,
}

/// What becomes of the descendants of a child that ends by itself, or at the first asking.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leftovers {
    /// They are ended.
    End,
    /// They live on, unless [`Child::terminate`] is called after all.
    Spare,
}

/// Where a child's output goes.
pub trait Sink {
    /// Takes the next piece. It must not block, or the child's deadline would wait for it.
    fn take(&mut self, stream: Stream, bytes: &[u8]);

    /// Whether the child should be left to wait before it writes more.
    fn is_full(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Running,
    Interrupted,
    Terminated,
    Killed,
    Over,
}

/// A supervised child. It collects all of this process's dead children, so no other may be running meanwhile.
pub struct Child {
    pid: Pid,
    pipes: Vec<(Stream, PipeReader)>,
    family: Family,
    /// Whether orphans become our children, so that having no child means having no descendant.
    adopts: bool,
    grace: Duration,
    leftovers: Leftovers,
    phase: Phase,
    since: Instant,
    death: Option<Death>,
    buffer: Vec<u8>,
}

/// How often to look whether the dying are gone, or a full sink has room.
const GLANCE: Duration = Duration::from_millis(20);

impl Child {
    /// Starts `command` in a session of its own. `grace` is the time from the start of a cut to SIGKILL.
    pub fn spawn(mut command: Command, wiring: Wiring, grace: Duration, leftovers: Leftovers) -> io::Result<Self> {
        let (out, out_end) = io::pipe()?;
        let mut pipes = vec![(Stream::Out, out)];
        if wiring == Wiring::Apart {
            let (err, err_end) = io::pipe()?;
            pipes.push((Stream::Err, err));
            command.stderr(err_end);
        } else {
            command.stderr(out_end.try_clone()?);
        }
        os::set_apart(command.stdout(out_end));
        let adopts = os::adopt_orphans();
        let family = Family::to_come(waitpid(None, Some(WaitPidFlag::WNOHANG)) != Err(Errno::ECHILD));
        let pid = Pid::from_raw(command.spawn()?.id() as i32);
        let (phase, since, buffer) = (Phase::Running, Instant::now(), vec![0; 1 << 16]);
        Ok(Self { pid, pipes, family, adopts, grace, leftovers, phase, since, death: None, buffer })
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
    pub fn family(&mut self) -> &[ProcessId] {
        self.family.quick_look()
    }

    /// Begins a cut with SIGINT, which lets an agent report its cost.
    pub fn interrupt(&mut self) {
        if self.is_running() {
            self.family.quick_look();
            let _ = killpg(self.pid, Signal::SIGINT);
            self.enter(Phase::Interrupted);
        }
    }

    /// Begins a cut with SIGTERM. On a child that is over, it ends the leftovers that were spared.
    pub fn terminate(&mut self) {
        self.family.signal(Signal::SIGTERM);
        self.enter(Phase::Terminated);
    }

    /// Skips what is left of the grace.
    pub fn kill(&mut self) {
        self.family.signal(Signal::SIGKILL);
        self.enter(Phase::Killed);
    }

    /// Waits for output, a signal or a death, but no longer than `most`, and moves on as the table says.
    pub fn advance(&mut self, signals: &Signals, most: Duration, sink: &mut dyn Sink) -> io::Result<()> {
        let full = sink.is_full();
        let most = if self.is_running() && !full { most } else { most.min(GLANCE) };
        // Where orphans cannot be adopted, they are known only if they were seen while their parent lived.
        let most = if self.adopts { most } else { most.min(Duration::from_secs(1)) };
        let quiet = if full { signals.wait(&[], most).map(|_| true) } else { self.read(signals, most, sink) }?;
        if !self.adopts && quiet {
            self.family.quick_look();
        }
        let childless = self.collect_the_dead()?;
        let spared = self.leftovers == Leftovers::Spare && matches!(self.phase, Phase::Running | Phase::Interrupted);
        if self.death.is_some() && (spared || (childless && self.adopts) || self.family.look().is_empty()) {
            return self.finish(signals, sink);
        }
        let due = self.since.elapsed() >= self.grace / 2;
        match self.phase {
            Phase::Running if self.death.is_some() => self.terminate(),
            Phase::Interrupted if due || self.death.is_some() => self.terminate(),
            Phase::Terminated if due => self.kill(),
            Phase::Killed if self.since.elapsed() > Duration::from_secs(5) => self.finish(signals, sink)?,
            Phase::Killed => drop(self.family.signal(Signal::SIGKILL)),
            _ => {}
        }
        Ok(())
    }

    fn enter(&mut self, phase: Phase) {
        (self.phase, self.since) = (phase, Instant::now());
    }

    /// Reads once from each pipe that is ready, and says whether none was.
    fn read(&mut self, signals: &Signals, most: Duration, sink: &mut dyn Sink) -> io::Result<bool> {
        let fds: Vec<BorrowedFd> = self.pipes.iter().map(|(_, pipe)| pipe.as_fd()).collect();
        let ready = signals.wait(&fds, most)?;
        for index in (0..ready.len()).rev().filter(|&index| ready[index]) {
            let (stream, pipe) = &mut self.pipes[index];
            match pipe.read(&mut self.buffer)? {
                0 => drop(self.pipes.remove(index)),
                length => sink.take(*stream, &self.buffer[..length]),
            }
        }
        Ok(!ready.contains(&true))
    }

    /// Says whether this process has no child left.
    fn collect_the_dead(&mut self) -> io::Result<bool> {
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(pid, code)) if pid == self.pid => self.death = Some(Death::Exit(code)),
                Ok(WaitStatus::Signaled(pid, signal, _)) if pid == self.pid => self.death = Some(Death::Signal(signal)),
                Ok(WaitStatus::StillAlive) => return Ok(false),
                // nix has no name for a real-time signal, and reports a death by one as EINVAL.
                Ok(_) | Err(Errno::EINVAL) if os::look(self.pid.as_raw()).is_none() => {
                    self.death.get_or_insert(Death::Signal(Signal::SIGKILL));
                }
                Ok(_) | Err(Errno::EINVAL) => {}
                Err(Errno::ECHILD) => return Ok(true),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Reads what the pipes still hold. A spared process may write for ever, so this stops at the largest pipe's size.
    fn finish(&mut self, signals: &Signals, sink: &mut dyn Sink) -> io::Result<()> {
        for _ in 0..32 {
            if self.pipes.is_empty() || self.read(signals, Duration::ZERO, sink)? {
                break;
            }
        }
        self.enter(Phase::Over);
        Ok(())
    }
}

/// Whatever error or panic ends the supervision, it does not leave the child unsupervised.
impl Drop for Child {
    fn drop(&mut self) {
        if !self.is_over() {
            self.family.signal(Signal::SIGSTOP);
            self.family.signal(Signal::SIGKILL);
        }
    }
}
