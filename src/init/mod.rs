//! `init`: look at the project, and write the files that are not there yet.

mod render;
mod stacks;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;

use clap::ValueEnum;
use nightkit_core::config::GateConfig;
use nightkit_core::git::Repo;
use nightkit_core::project::{CONFIG, MISSION, Project};
use nightkit_core::seal::{Scope, Seal};
use nightkit_core::{Doing, Error, Exit, Result, cli};
use nightkit_nighthook::{Agent, Readiness};

use crate::script::{self, Script};

/// What stands in the new mission wherever the person has to write.
pub const BLANK: &str = "REPLACE ME";

pub fn init(project: &Project, asked: Option<Agent>) -> Result<Exit> {
    let scripted = Script::read(&project.root.join(script::NAME))?.and_then(|script| script.agent());
    let installed = || Agent::value_variants().iter().copied().find(|agent| which::which(agent.name()).is_ok());
    let agent = asked.or(scripted).or_else(installed).unwrap_or(Agent::Claude);
    let (stacks, repo) = (stacks::find(&project.root)?, Repo::of(project)?);
    if let Some(repo) = &repo {
        let personal = (agent == Agent::Claude).then_some("**/.claude/settings.local.json");
        let litter = stacks.iter().flat_map(|stack| stack.litter).copied();
        exclude(repo, ["MORNING-BRIEF.*"].into_iter().chain(personal).chain(litter))?;
    }

    let checks = Vec::from_iter(stacks.iter().map(|stack| format!("`{}`", stack.run))).join(" and ");
    let checks = if checks.is_empty() { "no tests were found, so it needs a [[check]]".into() } else { checks };
    let config = render::config(&stacks, agent, &idle(project, repo.as_ref(), render::protected(&stacks))?);
    create(project, CONFIG, 0o666, &config, &format!("caps, protected files, and {checks}"))?;
    create(project, MISSION, 0o666, include_str!("../templates/MISSION.md"), "for you to fill in")?;
    let night = render::script(&stacks, agent, repo.is_some());
    create(project, script::NAME, 0o777, &night, &format!("the loop, with {}", agent.name()))?;
    install_hook(project, agent)?;

    if scripted.is_some_and(|scripted| scripted != agent) {
        cli::say(format!("{} runs another agent. Remove it and run this again to have a new one", script::NAME));
    }
    if which::which(agent.name()).is_err() {
        cli::say(format!("`{}` is not on the PATH. Install it, or name your agent in {}", agent.name(), script::NAME));
    }
    cli::say(format!("next, write the mission in {MISSION}. Then: nightkit doctor && ./{}", script::NAME));
    Ok(Exit::Yes)
}

/// Those of `patterns` that a seal would find no file for.
fn idle(project: &Project, repo: Option<&Repo>, patterns: Vec<&str>) -> Result<Vec<String>> {
    let protect = Vec::from_iter(patterns.into_iter().map(String::from)).try_into().map_err(Error::refused)?;
    let gate = GateConfig { protect, ..GateConfig::default() };
    Ok(Seal::take(&Scope { project, gate: &gate, mission: None }, repo)?.idle_patterns(&gate))
}

fn create(project: &Project, name: &str, mode: u32, text: &str, about: &str) -> Result<()> {
    let path = project.root.join(name);
    match File::options().write(true).create_new(true).mode(mode).open(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => cli::say(format!("kept {name}, which was there")),
        file => {
            // Half a file would be kept by the next call as if it were the person's.
            let written = file.doing("create", &path)?.write_all(text.as_bytes());
            written.inspect_err(|_| drop(fs::remove_file(&path))).doing("write", &path)?;
            cli::say(format!("wrote {name}: {about}"));
        }
    }
    Ok(())
}

fn install_hook(project: &Project, agent: Agent) -> Result<()> {
    let settings = agent.settings(project);
    let name = settings.strip_prefix(&project.root).unwrap_or(&settings).display();
    if nightkit_nighthook::readiness(project, agent)? == Readiness::NotInstalled {
        nightkit_nighthook::install(project, agent, false)?;
        cli::say(format!("added the hook to {name}; it does nothing outside a night"));
    } else {
        cli::say(format!("kept the hook in {name}"));
    }
    if let Readiness::Skipped(why) = nightkit_nighthook::readiness(project, agent)? {
        cli::say(why);
    }
    Ok(())
}

/// Has git ignore `patterns` in this clone alone, so that no tracked file has to change.
fn exclude<'a>(repo: &Repo, patterns: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut missing = Vec::new();
    for pattern in patterns {
        let example = repo.prefix.join(pattern.trim_start_matches("**/").replace('*', "html"));
        if repo.git("check-ignore -q --no-index --").arg(example).answer()?.is_none() {
            missing.push(pattern);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let path = repo.git_path("info/exclude")?;
    path.parent().map_or(Ok(()), fs::create_dir_all).doing("create", &path)?;
    let mut file = File::options().append(true).create(true).open(&path).doing("open", &path)?;
    file.write_all(format!("\n# nightkit\n{}\n", missing.join("\n")).as_bytes()).doing("write", &path)?;
    cli::say(format!("added to git's info/exclude: {}", missing.join(" ")));
    Ok(())
}
