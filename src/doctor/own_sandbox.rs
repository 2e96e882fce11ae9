//! The sandbox in which an agent runs its commands: does it start, and do the checks pass in it?

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use nightkit_core::Result;
use nightkit_core::base::{home, text};
use nightkit_core::model::config::{Check, Config};
use nightkit_core::model::run::{CheckResult, Verdict};
use nightkit_core::sys::project::Project;

use super::checks::TriedCheck;
use super::rehearsal::rehearse;
use super::report::Report;
use crate::script::Script;

/// `tried` are the checks, with their results outside any sandbox.
pub fn try_out(
    report: &mut Report,
    project: &Project,
    script: &Script,
    config: &Config,
    tried: &[TriedCheck],
) -> Result<()> {
    let Some(agent) = script.agent() else {
        return Ok(());
    };
    let (Some(sandbox), Some(program)) = (agent.own_sandbox(script), own_program(script)) else {
        return Ok(());
    };
    let mut words = Vec::new();
    if script.isolates(config) {
        words = nightkit_episode::sandbox_words();
    }
    words.push(program.to_string_lossy().into());
    words.extend(sandbox.arguments);
    let inside = |check: &Check| {
        let shell = ["bash", "-o", "pipefail", "-c", &check.run];
        let all = words.iter().map(String::as_str).chain(shell);
        let run = Vec::from_iter(all.map(text::shell_word)).join(" ");
        let check = Check {
            run,
            ..check.clone()
        };
        rehearse(&check, project).map(|rehearsal| rehearsal.result)
    };

    let (title, file) = (agent.title(), &script.command_file);
    let started = inside(&Check::of_command("true"))?;
    if started.status != Verdict::Pass {
        let way_out = if script.isolates(config) {
            "do without `isolate`, or"
        } else {
            "allow it user namespaces, or on a machine that you can spare"
        };
        return report.fail(format!(
            "{title} could run no command, since its sandbox does not start here ({}); {way_out} \
             give it `{}` in {file}",
            last_words(&started),
            sandbox.how_to_turn_off
        ));
    }
    let mut all_pass = true;
    // The agent never runs a hidden check.
    let passing = tried
        .iter()
        .filter(|one| one.result.status == Verdict::Pass);
    for one in passing.filter(|one| config.checks.iter().any(|check| check.run == one.check.run)) {
        let result = inside(&one.check)?;
        if result.status != Verdict::Pass {
            all_pass = false;
            report.note(format!(
                "check `{}` fails in {title}'s sandbox ({}), so the agent cannot run it for \
                 itself; in {file}, {}",
                text::one_line(&one.check.name),
                last_words(&result),
                sandbox.how_to_widen
            ))?;
        }
    }
    if all_pass {
        report.ok(format!("{title}'s sandbox works"))?;
    }
    Ok(())
}

/// The agent's program, if it is the one that its makers ship: a binary, or a script of a package. A
/// person's wrapper of the same name might start a conversation, whatever it is asked.
fn own_program(script: &Script) -> Option<PathBuf> {
    let name = script.agent()?.name();
    let mut words = script.command.iter().map(home::expand);
    let found = which::which(words.find(|word| word.ends_with(name))?).ok()?;
    let real = found.canonicalize().ok()?;
    let is_packaged = real.iter().any(|part| part == "node_modules");
    (is_packaged || is_binary(&real)).then_some(found)
}

fn is_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(64).read_to_end(&mut start));
    read.is_ok() && start.contains(&0)
}

fn last_words(result: &CheckResult) -> String {
    let line = result.output.lines().next_back().unwrap_or(&result.why);
    text::clip(line.trim(), 200).into()
}
