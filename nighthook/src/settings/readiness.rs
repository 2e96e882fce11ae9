//! Whether an agent will call the hook. Every agent skips a hook without saying so.

use nightkit_core::Result;
use nightkit_core::project::Project;

use super::file::SettingsFile;
use super::obstacles;
use crate::agent::Agent;

/// What will happen when the agent next runs in the project.
#[derive(Debug, PartialEq, Eq)]
pub enum Readiness {
    /// Its settings do not name the hook.
    NotInstalled,
    /// The hook is installed but will not fire. The text says why, and what to do.
    Skipped(String),
    /// Nothing in the project's or the user's settings stands in its way. The agent's flags are
    /// not known.
    Ready,
}

/// Looks at the project's and the user's settings for `agent`.
pub fn readiness(project: &Project, agent: Agent) -> Result<Readiness> {
    let Some(main) = obstacles::project_read_instead(project, agent)? else {
        return readiness_in(project, agent);
    };
    let in_main = readiness_in(&main, agent)?;
    if in_main == Readiness::NotInstalled
        && readiness_in(project, agent)? != Readiness::NotInstalled
    {
        return Ok(Readiness::Skipped(obstacles::wrong_work_tree(&main)));
    }
    Ok(in_main)
}

fn readiness_in(project: &Project, agent: Agent) -> Result<Readiness> {
    let settings = SettingsFile::read(&agent.settings(project), agent)?;
    let mut handlers = Vec::new();
    for event in agent.events() {
        if let Some(first) = settings.handlers(event).into_iter().next() {
            handlers.push(first);
        }
    }
    if handlers.is_empty() {
        return Ok(Readiness::NotInstalled);
    }

    let reinstall = format!("run `nighthook install {}` again", agent.name());
    if handlers.len() < agent.events().len() {
        return Ok(Readiness::Skipped(format!(
            "the hook is missing from some events; {reinstall}"
        )));
    }
    for handler in &handlers {
        if handler.program.is_absolute() && !handler.program.is_file() {
            let program = handler.program.display();
            return Ok(Readiness::Skipped(format!(
                "the hook runs {program}, which is gone; {reinstall}"
            )));
        }
    }
    Ok(
        match obstacles::find(project, agent, &settings, &handlers)? {
            Some(why) => Readiness::Skipped(why),
            None => Readiness::Ready,
        },
    )
}
