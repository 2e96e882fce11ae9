//! The script and its agent: can they run, is the hook heard, and who pays?

use std::path::Path;
use std::process::Command;

use nightkit_core::base::home::{self, path_variable};
use nightkit_core::base::text;
use nightkit_core::base::units::Money;
use nightkit_core::model::config::{Config, Limits};
use nightkit_core::model::paths::CONFIG;
use nightkit_core::sys::agents::NightScript;
use nightkit_core::sys::process;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Result};
use nightkit_nighthook::Readiness;

use super::launch::launch;
use super::report::Report;
use crate::manual;
use crate::script::{self, Script};

/// Reads the script, and reports what would keep it from starting.
pub fn script(report: &mut Report, project: &Project, file: &Path) -> Result<Script> {
    let path = project.root.join(file);
    let name = file.display().to_string();
    let Some(script) = Script::read(&path)? else {
        return Err(Error::refused(format!(
            "there is no {name}; run `nightkit init`, or name yours with --script"
        )));
    };
    if which::which(&path).is_err() {
        report.fail(format!(
            "{name} is not executable; run `chmod +x {}`",
            text::shell_word(&name)
        ))?;
    }
    if script.has_crlf {
        report.fail(format!(
            "{name} has Windows line ends, which no shell can run; save it with LF"
        ))?;
    } else if script.is_shell && !has_good_syntax(&path)? {
        report.fail(format!(
            "{name} has a syntax error; `bash -n {}` shows it",
            text::shell_word(&name)
        ))?;
    }
    find_tools(report, &script)?;
    if script.command.is_empty() && !script.leaves_the_choice_to_episode() {
        report.fail(format!(
            "{name} runs no agent; give it a line like `episode -i -- claude -p …`"
        ))?;
    }
    Ok(script)
}

fn has_good_syntax(path: &Path) -> Result<bool> {
    let mut bash = Command::new("bash");
    bash.args(["-O", "extglob", "-n"]).arg(path);
    Ok(process::try_out(bash)?.status.success())
}

fn find_tools(report: &mut Report, script: &Script) -> Result<()> {
    let mut missing = Vec::new();
    for command in manual::commands() {
        let tool = command.get_name();
        if script.mentions(tool) && which::which(tool).is_err() {
            missing.push(tool.to_owned());
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    report.fail(format!(
        "{} cannot be found; put the folder of nightkit's commands on the PATH",
        missing.join(", ")
    ))
}

/// Reports what would keep the agent from starting.
pub fn command(report: &mut Report, project: &Project, script: &Script) -> Result<()> {
    let Some(program) = script.command.first().map(home::expand) else {
        return Ok(());
    };
    let name = &script.command_file;
    if let Some(problem) = script
        .agent()
        .and_then(|agent| agent.problem_in_command(script))
    {
        report.fail(format!("{problem} in {name}"))?;
    }
    if program.to_string_lossy().contains('$') && !script.is_listed {
        return report.note(format!(
            "the agent in {name} is a variable, so it was not checked; write it as agent=(…)"
        ));
    }
    match which::which_in(&program, std::env::var_os("PATH"), &project.root) {
        Ok(found) => {
            report.ok(format!("the agent is {}", found.display()))?;
            launch(report, project, script, &found)
        }
        Err(_) => report.fail(format!(
            "the agent `{}` is not on the PATH; install it, or name another in {name}",
            program.display()
        )),
    }
}

pub fn hook(report: &mut Report, project: &Project, script: &Script) -> Result<()> {
    let Some(agent) = script.agent() else {
        return Ok(());
    };
    let Some(hooks) = agent.hooks() else {
        return Ok(());
    };
    if let Some(obstacle) = hooks.obstacle_in_command(script) {
        return report.fail(obstacle);
    }
    match nightkit_nighthook::readiness(project, agent)? {
        Readiness::NotInstalled => report.fail(format!(
            "the hook is not installed; run `nighthook install {}`",
            agent.name()
        )),
        Readiness::Skipped(obstacle) if !obstacle.is_lifted_by(script) => {
            report.fail(obstacle.to_string())
        }
        _ => report.ok("the hook is installed"),
    }
}

/// A headless agent takes a key in its environment over a login, without asking.
pub fn billing(report: &mut Report, script: &Script) -> Result<()> {
    let Some(agent) = script.agent() else {
        return Ok(());
    };
    for key in agent.key_variables() {
        let is_set = path_variable(key).is_some() || script.sets(key);
        if is_set && !script.unsets(key) && agent.has_login() {
            return report.fail(format!(
                "${key} is set, so the night would be billed to that key and not to your \
                 subscription; add `unset {key}` to the script, or log out if you mean to use the \
                 key"
            ));
        }
    }
    Ok(())
}

pub fn price(report: &mut Report, script: &Script, config: &Config, limits: &Limits) -> Result<()> {
    let flags = script.episode_flags();
    let own_cap = config.episode.max_usd.is_some_and(|cap| cap > Money::ZERO);
    let is_capped =
        limits.dollar_cap().is_some() || own_cap || script::value_of(&flags, "--max-usd").is_some();
    if !is_capped || script.command.is_empty() {
        return Ok(());
    }
    let agent = script.agent();
    let assumed = || script::value_of(&flags, "--model").or_else(|| config.episode.model.clone());
    let model = script
        .model()
        .or_else(|| agent?.default_model())
        .or_else(assumed);
    let is_alias = |model: &str| agent.is_some_and(|agent| agent.is_priced_alias(model));
    match (model, agent) {
        (Some(model), _) if model.contains('$') => report.note(
            "the model is a variable, so its price was not checked; write its name in the \
                 script",
        ),
        (Some(model), _) if is_alias(&model) || nightkit_episode::has_price(config, &model) => {
            report.ok(format!("the price of {model} is known"))
        }
        (_, Some(agent)) if agent.prices_known_models() => report.note(format!(
            "the dollar cap rests on {}'s own prices. If it has none for its model, add that to \
             [prices] in {CONFIG}",
            agent.title()
        )),
        (Some(model), Some(_)) if script.is_listed => report.note(format!(
            "{model} has no price, so its tokens will count at the dearest known rate; add \
             [prices.\"{model}\"] with `input` and `output` in dollars per million tokens to \
             {CONFIG}"
        )),
        (Some(model), _) => report.fail(format!(
            "{model} has no price, so the dollar cap cannot be held; add [prices.\"{model}\"] \
             with `input` and `output` in dollars per million tokens to {CONFIG}, or cap \
             `max_tokens` instead"
        )),
        (None, Some(agent)) if agent.prices_own_models() => Ok(()),
        (None, Some(_)) if script.is_listed => report.note(
            "it may pick a model with no price, whose tokens will count at the dearest known \
             rate; give it --model",
        ),
        (None, Some(agent)) => report.fail(format!(
            "{} may pick a model with no price, so the dollar cap cannot be held; give it \
             --model in the script, or cap `max_tokens` instead",
            agent.name()
        )),
        (None, None) => Ok(()),
    }
}
