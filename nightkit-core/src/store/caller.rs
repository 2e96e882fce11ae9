//! Telling the agent from the person, by what the calling process descends from.

use std::fs::{self, File};
use std::path::PathBuf;

use super::vault::Vault;
use crate::base::files;
use crate::model::ids::ProcessId;
use crate::model::run::Run;
use crate::sys::project::{self, Project};
use crate::{Context, Result};

/// The vault's folder that has a file for each process that is running the agent's code.
const RUNNERS: &str = "runners";

/// For as long as this is kept, whatever descends from this process counts as the agent.
pub struct RunsAgentsCode(Option<PathBuf>);

impl Drop for RunsAgentsCode {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            let _ = fs::remove_file(path);
        }
    }
}

/// For a tool that is about to run checks, `setup` or anything else that the agent may have written.
pub fn run_agents_code(project: &Project) -> Result<RunsAgentsCode> {
    if project::inside_episode() {
        return Ok(RunsAgentsCode(None));
    }
    let vault = Vault::by_environment(project)?;
    let (true, Some(own)) = (vault.dir.is_dir(), ProcessId::own()) else {
        return Ok(RunsAgentsCode(None));
    };
    let name = format!("{}-{}-{}", own.pid, own.started, own.boot);
    let path = vault.make(RUNNERS)?.join(name);
    File::create(&path).context("create", &path)?;
    Ok(RunsAgentsCode(Some(path)))
}

/// Whether this process works for the agent: it says so, or it descends from an `episode` of `run`
/// or from a tool that is running the agent's code.
pub fn is_the_agent(project: &Project, run: &Run) -> Result<bool> {
    let mut supervisors = run.episodes().filter_map(|it| it.start.supervisor);
    if project::inside_episode() || supervisors.any(ProcessId::is_ancestor) {
        return Ok(true);
    }
    let folder = Vault::by_environment(project)?.dir.join(RUNNERS);
    for name in files::names(&folder)? {
        match process_named(&name) {
            Some(runner) if runner.is_ancestor() => return Ok(true),
            Some(runner) if runner.is_alive() => {}
            _ => drop(fs::remove_file(folder.join(name))),
        }
    }
    Ok(false)
}

fn process_named(name: &str) -> Option<ProcessId> {
    let mut parts = name.split('-');
    Some(ProcessId {
        pid: parts.next()?.parse().ok()?,
        started: parts.next()?.parse().ok()?,
        boot: parts.next()?.parse().ok()?,
    })
}
