//! What keeps `runaway-guard start` from beginning or resuming a run. `doctor` asks before bed.

use crate::base::clock::Time;
use crate::model::ids::ProcessId;
use crate::model::run::{Run, StarterRole, TamperedFile};
use crate::sys::project::Project;

/// One thing that `start` refuses.
pub enum StartObstacle<'a> {
    /// `STOP` exists. Only `--fresh` removes it.
    StopFile,
    /// The last run's tampering has been neither undone nor accepted.
    Tampering(&'a [TamperedFile]),
    /// The living shell that started the unfinished run may still be driving it.
    AnotherDriver(ProcessId),
}

/// All that stands in the way, given the `tampering` that an inspection has just found.
pub fn obstacles<'a>(
    project: &Project,
    run: &Run,
    tampering: &'a [TamperedFile],
    now: Time,
) -> Vec<StartObstacle<'a>> {
    let mut found = Vec::new();
    if project.has_stop_file() {
        found.push(StartObstacle::StopFile);
    }
    // A new run on a branch begins in a clean work tree.
    let would_stay = run.own_branch().is_none() || run.is_unfinished(now);
    if run.has_begun() && would_stay && !tampering.is_empty() {
        found.push(StartObstacle::Tampering(tampering));
    }
    if run.is_unfinished(now)
        && let Some(starter) = run.life.starter
        && starter.role != StarterRole::StandsBy
        && starter.shell.is_alive()
        && !starter.shell.is_ancestor()
    {
        found.push(StartObstacle::AnotherDriver(starter.shell));
    }
    found
}
