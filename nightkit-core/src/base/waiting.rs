//! How long a tool waits for a lock or for git, and telling the person what it waits for.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::cli;
use super::units::Span;
use crate::{Error, Result};

/// Sets how long one call of git may take. The other limits follow from it.
const LIMIT_VARIABLE: &str = "NIGHTSHIFT_GIT_TIMEOUT";
const USUAL_GIT_LIMIT: Duration = Duration::from_mins(2);
/// A wait that is longer than this is announced.
const SILENT_FOR: Duration = Duration::from_secs(3);

/// The longest waits.
#[derive(Clone, Copy)]
pub struct Patience {
    /// For a lock.
    pub lock: Duration,
    /// For one call of git.
    pub git: Duration,
}

static CHOSEN: Mutex<Option<Patience>> = Mutex::new(None);

impl Patience {
    /// For a person who is waiting, and a command that has a way on without what is stuck.
    pub const SHORT: Self = Self {
        lock: Duration::from_secs(1),
        git: Duration::from_secs(2),
    };

    /// The limits that hold now.
    pub(crate) fn current() -> Result<Self> {
        let persons_limit = limit_from_environment()?;
        if let Some(chosen) = *CHOSEN.lock().unwrap_or_else(PoisonError::into_inner) {
            let git = persons_limit.unwrap_or(chosen.git);
            return Ok(Self { git, ..chosen });
        }
        let git = persons_limit.unwrap_or(USUAL_GIT_LIMIT);
        // Whoever holds the lock may be waiting for git, and should be the first to give up.
        Ok(Self { lock: git * 3, git })
    }

    /// Runs `body` with these limits, for a caller that has a way on without what is stuck.
    pub fn apply<T>(self, body: impl FnOnce() -> T) -> T {
        let chosen = || CHOSEN.lock().unwrap_or_else(PoisonError::into_inner);
        let before = chosen().replace(self);
        let result = body();
        *chosen() = before;
        result
    }
}

fn limit_from_environment() -> Result<Option<Duration>> {
    let text = std::env::var(LIMIT_VARIABLE).unwrap_or_default();
    if text.is_empty() {
        return Ok(None);
    }
    match text.parse::<Span>() {
        Ok(Span(limit)) if !limit.is_zero() => Ok(Some(limit)),
        _ => Err(Error::refused(format!(
            "{LIMIT_VARIABLE} is no length of time; give one such as 90s or 10m"
        ))),
    }
}

/// One wait that has a limit.
pub(crate) struct Wait {
    /// It completes "waiting for …".
    what: String,
    limit: Duration,
    began: Instant,
    is_announced: bool,
}

impl Wait {
    /// Begins to wait for `what`.
    pub fn begin(what: impl Into<String>, limit: Duration) -> Self {
        Self {
            what: what.into(),
            limit,
            began: Instant::now(),
            is_announced: false,
        }
    }

    /// Whether the time is up. Until then, it tells the person once that the wait is a long one.
    pub(crate) fn is_over(&mut self) -> bool {
        let waited = self.began.elapsed();
        if waited >= self.limit {
            return true;
        }
        if waited >= SILENT_FOR && !self.is_announced {
            self.is_announced = true;
            cli::say(format!(
                "waiting for {}, for up to {}",
                self.what,
                Span(self.limit)
            ));
        }
        false
    }

    /// How long to sleep before the next look. The longer the wait has been, the less a moment
    /// more matters.
    pub(crate) fn pause(&self) -> Duration {
        (self.began.elapsed() / 16).clamp(Duration::from_micros(50), Duration::from_millis(20))
    }

    /// The error for a wait whose time is up.
    pub(crate) fn give_up(&self, advice: &str) -> Error {
        Error::Stuck(format!(
            "gave up waiting for {} after {}. {advice}",
            self.what,
            Span(self.limit)
        ))
    }
}
