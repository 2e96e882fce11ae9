//! The hook's place in each agent's settings.

mod file;
mod install;
mod plugin;
mod readiness;

pub use install::{HookScope, install, uninstall};
pub use readiness::{Readiness, readiness};
