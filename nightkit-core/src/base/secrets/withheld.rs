//! Variables that the agent and its code must never get, since whoever has them can speak as the
//! person.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

static NAMES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

fn names() -> MutexGuard<'static, BTreeSet<String>> {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps the variable `name` from the commands that this process runs from now on, and masks its
/// value. Reading a config does this, so that no tool has to remember it.
pub(crate) fn withhold(name: &str) {
    names().insert(name.to_owned());
}

/// Takes those variables out of the environment of `command`.
pub fn withhold_from(command: &mut Command) {
    for name in names().iter() {
        command.env_remove(name);
    }
}

/// Their values, as far as they are long enough to be told from ordinary text.
pub(super) fn values() -> Vec<String> {
    const SHORTEST: usize = 8;
    let mut values = Vec::new();
    for name in names().iter() {
        if let Ok(value) = std::env::var(name)
            && value.trim().len() >= SHORTEST
        {
            values.push(value.trim().to_owned());
        }
    }
    values
}
