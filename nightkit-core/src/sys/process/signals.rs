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
use nix::sys::signal::Signal;
use signal_hook::{flag, low_level};

use super::os;
use crate::{Context, Result};

/// The signals that ask a process to end.
const ENDING_SIGNALS: [Signal; 4] = [
    Signal::SIGINT,
    Signal::SIGTERM,
    Signal::SIGHUP,
    Signal::SIGQUIT,
];

/// The state that the signal handlers share. They are installed once, and stay.
struct SignalHandlers {
    /// Readable once any signal has come, a child's death included.
    wake_reader: UnixStream,
    /// The number of the signal that is held, or zero.
    pending: Arc<AtomicUsize>,
    /// While this is set, a signal does what it would do with no handler.
    use_default: Arc<AtomicBool>,
}

impl SignalHandlers {
    fn install() -> io::Result<Self> {
        let (wake_reader, wake_writer) = UnixStream::pair()?;
        wake_reader.set_nonblocking(true)?;
        let pending = Arc::new(AtomicUsize::new(0));
        let use_default = Arc::new(AtomicBool::new(true));
        for signal in ENDING_SIGNALS {
            if os::is_ignored(signal) {
                continue;
            }
            flag::register_conditional_default(signal as i32, use_default.clone())?;
            flag::register_usize(signal as i32, pending.clone(), signal as usize)?;
            low_level::pipe::register(signal as i32, wake_writer.try_clone()?)?;
        }
        // Ctrl-Z would stop the supervisor and leave its child, in another session, unwatched.
        flag::register_conditional_default(Signal::SIGTSTP as i32, use_default.clone())?;
        low_level::pipe::register(Signal::SIGCHLD as i32, wake_writer)?;
        Ok(Self {
            wake_reader,
            pending,
            use_default,
        })
    }
}

/// While this lives, SIGINT, SIGTERM, SIGHUP and SIGQUIT are held. One that nobody took ends the
/// process when this is dropped. If several of these live, the last to be dropped does that.
pub struct Signals {
    handlers: &'static SignalHandlers,
}

/// How many [`Signals`] are alive.
static WATCHERS: AtomicUsize = AtomicUsize::new(0);

impl Signals {
    /// Begins to hold signals.
    pub fn watch() -> Result<Self> {
        static HANDLERS: OnceLock<SignalHandlers> = OnceLock::new();
        let handlers = match HANDLERS.get() {
            Some(handlers) => handlers,
            None => {
                let installed = SignalHandlers::install().context("listen for", "signals")?;
                HANDLERS.get_or_init(|| installed)
            }
        };
        handlers.use_default.store(false, SeqCst);
        WATCHERS.fetch_add(1, SeqCst);
        Ok(Self { handlers })
    }

    /// Whether a signal is being held.
    pub(crate) fn is_pending(&self) -> bool {
        self.handlers.pending.load(SeqCst) != 0
    }

    /// The signal that has come, which the caller now answers for.
    pub fn take(&self) -> Option<Signal> {
        Signal::try_from(self.handlers.pending.swap(0, SeqCst) as i32).ok()
    }

    /// Sleeps until `max_wait` has passed or a signal comes.
    pub fn sleep(&self, max_wait: Duration) -> Result<()> {
        self.wait(&[], max_wait).context("listen for", "signals")?;
        Ok(())
    }

    /// As [`Self::sleep`], but also wakes for `pipes`. Gives the indices of those that can be read.
    pub(super) fn wait(&self, pipes: &[BorrowedFd], max_wait: Duration) -> io::Result<Vec<usize>> {
        let mut wake_reader = &self.handlers.wake_reader;
        let mut polled = Vec::new();
        for &pipe in pipes {
            polled.push(PollFd::new(pipe, PollFlags::POLLIN));
        }
        polled.push(PollFd::new(
            self.handlers.wake_reader.as_fd(),
            PollFlags::POLLIN,
        ));
        let milliseconds = max_wait.as_micros().div_ceil(1000);
        let timeout = PollTimeout::try_from(milliseconds).unwrap_or(PollTimeout::MAX);
        match nix::poll::poll(&mut polled, timeout) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }

        let is_ready = |index: usize| polled[index].any().unwrap_or(true);
        if is_ready(pipes.len()) {
            // The bytes say nothing, but would wake the next wait if they were left.
            let _ = wake_reader.read(&mut [0; 256]);
        }
        Ok((0..pipes.len()).filter(|&index| is_ready(index)).collect())
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        if WATCHERS.fetch_sub(1, SeqCst) > 1 {
            return;
        }
        self.handlers.use_default.store(true, SeqCst);
        if let Some(signal) = self.take() {
            die_by(signal);
        }
    }
}

/// Ends this process as if it had not caught `signal`. Only that makes a shell end its loop on
/// Ctrl-C.
pub fn die_by(signal: Signal) -> ! {
    let _ = low_level::emulate_default_handler(signal as i32);
    std::process::exit(128 + signal as i32)
}
