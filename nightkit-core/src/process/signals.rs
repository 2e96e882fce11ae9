//! Hearing the signals that ask this process to end, for as long as it has something to tidy first.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout};
use signal_hook::{flag, low_level};

use super::{Signal, os};
use crate::{Doing, Result};

struct Handlers {
    /// Readable once any signal has come, a child's death included.
    bell: UnixStream,
    pending: Arc<AtomicUsize>,
    unwatched: Arc<AtomicBool>,
}

impl Handlers {
    fn install() -> io::Result<Self> {
        let (bell, rope) = UnixStream::pair()?;
        bell.set_nonblocking(true)?;
        let handlers = Self { bell, pending: Arc::default(), unwatched: Arc::new(true.into()) };
        let endings = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT];
        for signal in endings.into_iter().filter(|&signal| !os::is_ignored(signal)) {
            flag::register_conditional_default(signal as i32, handlers.unwatched.clone())?;
            flag::register_usize(signal as i32, handlers.pending.clone(), signal as usize)?;
            low_level::pipe::register(signal as i32, rope.try_clone()?)?;
        }
        // Ctrl-Z would stop the supervisor and leave its child, in another session, running unwatched.
        flag::register_conditional_default(Signal::SIGTSTP as i32, handlers.unwatched.clone())?;
        low_level::pipe::register(Signal::SIGCHLD as i32, rope)?;
        Ok(handlers)
    }
}

/// While this lives, SIGINT, SIGTERM, SIGHUP and SIGQUIT are held. One that nobody took ends the process on drop.
/// One that is made while another lives leaves the ending to that one.
pub struct Signals(&'static Handlers);

/// How many [`Signals`] are alive.
static WATCHERS: AtomicUsize = AtomicUsize::new(0);

impl Signals {
    /// Begins to hold signals.
    pub fn watch() -> Result<Self> {
        static HANDLERS: OnceLock<Handlers> = OnceLock::new();
        let handlers = match HANDLERS.get() {
            Some(handlers) => handlers,
            None => Handlers::install().map(|new| HANDLERS.get_or_init(|| new)).doing("listen for", "signals")?,
        };
        handlers.unwatched.store(false, SeqCst);
        WATCHERS.fetch_add(1, SeqCst);
        Ok(Self(handlers))
    }

    /// Whether a signal is being held.
    pub(crate) fn is_pending(&self) -> bool {
        self.0.pending.load(SeqCst) != 0
    }

    /// The signal that has come, which the caller now answers for.
    pub fn take(&self) -> Option<Signal> {
        Signal::try_from(self.0.pending.swap(0, SeqCst) as i32).ok()
    }

    /// Sleeps until `most` has passed or a signal comes.
    pub fn sleep(&self, most: Duration) -> Result<()> {
        self.wait(&[], most).map(drop).doing("listen for", "signals")
    }

    /// As [`Self::sleep`], but also wakes for `pipes`, and says which of them can be read.
    pub(super) fn wait(&self, pipes: &[BorrowedFd], most: Duration) -> io::Result<Vec<bool>> {
        let all = pipes.iter().copied().chain([self.0.bell.as_fd()]);
        let mut all: Vec<PollFd> = all.map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
        let timeout = PollTimeout::try_from(most.as_micros().div_ceil(1000)).unwrap_or(PollTimeout::MAX);
        match nix::poll::poll(&mut all, timeout) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut ready: Vec<bool> = all.iter().map(|fd| fd.any().unwrap_or(true)).collect();
        if ready.pop() == Some(true) {
            let _ = (&self.0.bell).read(&mut [0; 256]);
        }
        Ok(ready)
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        if WATCHERS.fetch_sub(1, SeqCst) > 1 {
            return;
        }
        self.0.unwatched.store(true, SeqCst);
        if let Some(signal) = self.take() {
            die_by(signal);
        }
    }
}

/// Ends this process as if it had not caught `signal`. Only that makes a shell end its loop on Ctrl-C.
pub fn die_by(signal: Signal) -> ! {
    let _ = low_level::emulate_default_handler(signal as i32);
    std::process::exit(128 + signal as i32)
}
