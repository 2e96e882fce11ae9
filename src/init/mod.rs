//! `init`: look at the project, and write the files that are not there yet.

mod config;
mod exclude;
mod folder;
mod goal;
mod inputs;
mod lineup;
mod lineup_advice;
mod night_script;
mod stack;
mod stacks;
mod toml_text;
pub mod upgrade;
mod wrap;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;

use nightkit_core::base::cli;
use nightkit_core::model::paths::{CONFIG, MISSION, SCRIPT};
use nightkit_core::sys::agents::{Agent, NightNeeds};
use nightkit_core::sys::config_files;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;
use nightkit_core::{Context, Exit, Result};
use nightkit_nighthook::Readiness;

use crate::script::Script;
use folder::Listing;
pub use folder::Workplace;
pub use goal::{Goal, GoalMetric};
use lineup::Lineup;
use stack::Stack;

/// What stands in the new mission wherever the person has to write.
pub const BLANK: &str = "REPLACE ME";

pub fn init(
    project: &Project,
    asked: &[Agent],
    workplace: Workplace,
    workers: u32,
    goal: Option<&Goal>,
) -> Result<Exit> {
    if workplace == Workplace::Branch {
        let flag = match goal {
            Some(_) => "--goal",
            None if workers > 1 => "--workers",
            None => "--branch",
        };
        Repo::needed_for(project, flag)?;
    }
    if let Some(goal) = goal {
        goal.check(project)?;
    }
    // A script that is written now has to fit a config that is there.
    let present = config_files::read(project).unwrap_or_default();
    let workplace = if present.branch.is_some() {
        Workplace::Branch
    } else {
        workplace
    };
    let old_script = Script::read(&project.root.join(SCRIPT))?;
    let lineup = Lineup::choose(asked, old_script.as_ref(), &present.agents);
    let repo = Repo::of(project)?;
    let stacks = stacks::find(&Listing::of(&project.root, repo.is_some(), workplace)?)?;
    if let Some(repo) = &repo {
        exclude::add_litter(repo, &stacks, lineup.agents())?;
    }
    let needs = NightNeeds {
        commands: &night_script::allowed_commands(&stacks),
        has_git: repo.is_some(),
    };

    let had_config = project.root.join(CONFIG).exists();
    create(
        project,
        CONFIG,
        0o666,
        &config::render(&stacks, &lineup, &needs, workplace, workers, goal),
        "the caps, the checks and the list of tests",
    )?;
    if !had_config {
        describe_checks(&stacks);
    }
    if let Some(goal) = goal {
        goal.fit_config(project)?;
        goal.write_mission(project)?;
    } else {
        let template = include_str!("../templates/MISSION.md");
        create(project, MISSION, 0o666, template, "for you to fill in")?;
    }
    let night = night_script::render(&lineup, &needs, workplace, workers);
    create(
        project,
        SCRIPT,
        0o777,
        &night,
        &format!("the loop, with {}", lineup.in_words()),
    )?;
    let script = Script::read(&project.root.join(SCRIPT))?.unwrap_or_default();
    let listed = config_files::read(project).unwrap_or_default().agents;
    for &agent in lineup.agents() {
        write_permissions(project, agent, &needs)?;
        // A flag of its command may give it the trust that the hook needs.
        let mut commands = listed.iter().map(|table| script.running(table));
        let own = commands.find(|command| command.agent() == Some(agent));
        install_hook(project, agent, own.as_ref().unwrap_or(&script))?;
    }

    lineup_advice::describe_gaps(&lineup, &script, &listed, &needs);
    if asked.is_empty() && !had_config && old_script.is_none() {
        lineup_advice::offer_others(&lineup, workplace);
    }
    if workers > 1 && script.workers() != Some(workers) {
        describe_how_to_get_workers(&script, workers);
    }
    if workplace == Workplace::Branch {
        describe_upgrade(project, &script)?;
    } else if repo.is_some() && !had_config {
        cli::say(
            "this night works in your checkout. With `nightkit init --branch` it works on a \
             branch, with one commit for each task",
        );
    }
    cli::say(match goal {
        Some(_) => format!("next: ./{SCRIPT}, or first `nightkit doctor` to check it all"),
        None => {
            format!("next, write the mission in {MISSION}. Then: nightkit doctor && ./{SCRIPT}")
        }
    });
    Ok(Exit::Yes)
}

fn describe_how_to_get_workers(script: &Script, workers: u32) {
    let step = match script.workers() {
        Some(_) => format!("set `workers={workers}` in {SCRIPT}"),
        None => format!("move {SCRIPT} away, and run this again"),
    };
    cli::say(format!(
        "nothing is overwritten, so for {workers} workers {step}"
    ));
}

fn describe_upgrade(project: &Project, script: &Script) -> Result<()> {
    let config = config_files::read(project)?;
    if let Some(changes) = upgrade::changes(project, &config, script)? {
        cli::say(format!(
            "nothing is overwritten, so a night on a branch takes these changes. Or remove \
             {CONFIG} and {SCRIPT}, and run this again.\n{changes}"
        ));
    }
    Ok(())
}

fn describe_checks(stacks: &[Stack]) {
    if stacks.is_empty() {
        cli::say(format!(
            "warning: no tests were found, and without a check no work can be verified. \
             Add a [[check]] to {CONFIG} with the command that tests this project"
        ));
    }
    for stack in stacks {
        let place = stack.place();
        if stack.lacks_tests {
            cli::say(format!(
                "warning: no tests were found for the {} project{place}, and a night cannot \
                 begin without one. Write a first test, or give {CONFIG} another [[check]], such \
                 as a build",
                stack.kind
            ));
            continue;
        }
        for check in &stack.checks {
            match check.results {
                Some(_) => cli::say(format!("found tests{place}, run by {}", check.name)),
                None => cli::say(format!(
                    "found `{}`{place}, which passes or fails only as a whole",
                    check.run
                )),
            }
        }
        if !stack.left_out.is_empty() {
            cli::say(format!(
                "the rest of the `test` script{place}, such as a linter, is only a comment in \
                 {CONFIG}"
            ));
        }
    }
}

fn create(project: &Project, name: &str, mode: u32, text: &str, about: &str) -> Result<()> {
    let path = project.root.join(name);
    let mut file = match File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(&path)
    {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            cli::say(format!("kept {name}, which was there"));
            return Ok(());
        }
        opened => opened.context("create", &path)?,
    };
    let written = file.write_all(text.as_bytes());
    if written.is_err() {
        // Half a file would be kept by the next call as if it were the person's.
        let _ = fs::remove_file(&path);
    }
    written.context("write", &path)?;
    cli::say(format!("wrote {name}: {about}"));
    Ok(())
}

fn write_permissions(project: &Project, agent: Agent, needs: &NightNeeds) -> Result<()> {
    let Some(name) = agent.permissions_file() else {
        return Ok(());
    };
    if let Some(folder) = project.root.join(name).parent() {
        fs::create_dir_all(folder).context("create", folder)?;
    }
    let about = format!("what {} may run", agent.title());
    create(project, name, 0o666, &agent.permissions_text(needs), &about)
}

fn install_hook(project: &Project, agent: Agent, script: &Script) -> Result<()> {
    let Some(hooks) = agent.hooks() else {
        return Ok(());
    };
    let name = hooks.settings_file();
    if nightkit_nighthook::readiness(project, agent)? == Readiness::NotInstalled {
        nightkit_nighthook::install(project, hooks, nightkit_nighthook::HookScope::Episodes)?;
        cli::say(format!(
            "added the hook to {name}; it does nothing outside a night"
        ));
    } else {
        cli::say(format!("kept the hook in {name}"));
    }
    if let Readiness::Skipped(obstacle) = nightkit_nighthook::readiness(project, agent)?
        && !obstacle.is_lifted_by(script)
    {
        cli::say(obstacle.to_string());
    }
    Ok(())
}
