//! What the stop rules need to know of the world.

use std::path::Path;
use std::time::Duration;

use nightkit_core::Result;
use nightkit_core::base::{clock, files, text};
use nightkit_core::model::config::{Limits, on};
use nightkit_core::model::stop_rules::{Disk, Facts};
use nightkit_core::store::night::Night;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::{handoff, process};

const PROBE_TIMEOUT: Duration = Duration::from_mins(2);
/// How much of a digest tells one state from another. The run remembers every state.
const STATE_LENGTH: usize = 12;

/// What the command of `--progress` showed.
pub enum Probe {
    NotUsed,
    Failed,
    /// The digest of its output.
    Showed(String),
}

impl Probe {
    /// The command, if any rule would look at what it shows.
    pub fn command(limits: &Limits) -> Option<&str> {
        on(limits.stuck_after)?;
        limits.progress.as_deref()
    }

    /// A command that was given as a flag runs where the guard was called.
    pub fn run(command: &str, flags: &Limits, project: &Project) -> Result<Self> {
        let folder = match flags.progress {
            Some(_) => Path::new("."),
            None => &project.root,
        };
        Ok(match process::probe(command, folder, PROBE_TIMEOUT)? {
            Some(digest) => Self::Showed(digest),
            None => Self::Failed,
        })
    }
}

/// What the `stuck` rule compares: the probe's output, or else the tree.
pub fn state_of_work(night: &mut Night, probe: Probe) -> Result<Option<String>> {
    let digest = match probe {
        Probe::Failed => return Ok(None),
        Probe::Showed(digest) => digest,
        Probe::NotUsed => match night.tree_id()? {
            Some(tree) => tree.to_string(),
            None => state_without_git(night)?,
        },
    };
    Ok(Some(digest.chars().take(STATE_LENGTH).collect()))
}

/// What the newest checkpoint and the handoff say.
fn state_without_git(night: &Night) -> Result<String> {
    let log = &night.run().log;
    let checkpoint = log
        .checkpoint
        .as_ref()
        .map_or("", |checkpoint| &checkpoint.text);
    if on(night.run().limits.stuck_after).is_none() {
        return Ok(text::digest(format!(
            "{checkpoint} {:?}",
            night.run().worker().notes.handoff.as_deref()
        )));
    }
    let handoff = handoff::read(&night.project)?.unwrap_or_default();
    Ok(text::digest(text::gist(&format!(
        "{checkpoint}\n{handoff}"
    ))))
}

pub fn facts(night: &mut Night) -> Result<Facts> {
    let mut facts = Facts {
        tree: night.tree_id()?,
        now: clock::now(),
        stop_file: night.project.stop_file_notice(),
        ..Facts::default()
    };
    let run = night.run();
    if run.tasks.list.is_some() && !run.tasks.has_unfinished() {
        facts.suite = Some(night.settings()?.suite());
    }
    if run.limits.min_free_disk.is_some() {
        facts.disk = Some(disk_of(&night.project.root)?.min(disk_of(&night.vault.dir)?));
    }
    Ok(facts)
}

fn disk_of(path: &Path) -> Result<Disk> {
    Ok(Disk {
        free: files::free_space(path)?,
        path: path.to_owned(),
    })
}
