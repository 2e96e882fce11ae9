//! Whether the agent's program can start and is logged in, found without a call of its model.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use nightkit_core::sys::process;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Result};

use super::report::Report;
use crate::script::Script;

/// No system reads more of a script's first line.
const FIRST_LINE_LIMIT: u64 = 512;

pub fn launch(
    report: &mut Report,
    project: &Project,
    script: &Script,
    program: &Path,
) -> Result<()> {
    let Some(interpreter) = interpreter_of(program) else {
        return login(report, project, script, program);
    };
    if which::which(&interpreter).is_err() {
        return report.fail(format!(
            "{} is run by `{interpreter}`, which cannot be found; install that, or put it on the PATH",
            program.display()
        ));
    }
    // Any other script is the person's own, in front of the agent, and may bring a key.
    if Path::new(&interpreter).ends_with("node") {
        return login(report, project, script, program);
    }
    Ok(())
}

/// The program that the first line of a script names, also behind `env`.
fn interpreter_of(program: &Path) -> Option<String> {
    let mut start = Vec::new();
    let file = File::open(program).ok()?;
    file.take(FIRST_LINE_LIMIT).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    let mut words = start.lines().next()?.split_whitespace();
    let first = words.next()?;
    if !Path::new(first).ends_with("env") {
        return Some(first.into());
    }
    let is_program = |word: &&str| !word.starts_with('-') && !word.contains('=');
    words.find(is_program).map(String::from)
}

fn login(report: &mut Report, project: &Project, script: &Script, program: &Path) -> Result<()> {
    let Some(agent) = script.agent() else {
        return Ok(());
    };
    if !program.ends_with(agent.name()) || script.may_bring_a_key() {
        return Ok(());
    }
    let Some(question) = agent.login_question(script) else {
        return Ok(());
    };
    let mut command = Command::new(program);
    command.args(question.arguments).current_dir(&project.root);
    let answer = match process::try_out(command) {
        Ok(answer) => answer,
        // A slow start, as with many servers for its tools, ends no night.
        Err(Error::Stuck(why)) => return report.note(format!("its login was not checked: {why}")),
        Err(error) => return Err(error),
    };
    let printed = [answer.stdout, answer.stderr].concat();
    if String::from_utf8_lossy(&printed).contains(question.denial) {
        return report.fail(format!(
            "{} is not logged in; {}",
            agent.title(),
            question.login
        ));
    }
    Ok(())
}
