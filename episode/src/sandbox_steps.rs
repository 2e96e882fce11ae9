//! Two steps on the agent's way into the sandbox, each of which sets how signals are taken and then
//! becomes the next command. `episode` takes them itself, since only some versions of `env` can.

use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use nightkit_core::base::cli;
use nightkit_core::sys::process::{self, Interrupts};

pub const DEAF_STEP: &str = "--exec-ignoring-interrupts";
pub const HEARING_STEP: &str = "--exec-heeding-interrupts";

/// Takes the step that this process's arguments name, if they name one. It then returns only if the
/// command cannot be run, with the code that a shell would give.
pub fn take_if_asked() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let interrupts = match words.next()?.to_str()? {
        DEAF_STEP => Interrupts::Ignored,
        HEARING_STEP => Interrupts::Heeded,
        _ => return None,
    };
    let program = words.next()?;
    process::set_interrupts(interrupts);
    let error = Command::new(&program).args(words).exec();
    cli::say(format!("cannot run {}: {error}", program.display()));
    let is_missing = error.kind() == ErrorKind::NotFound;
    Some(ExitCode::from(if is_missing { 127 } else { 126 }))
}
