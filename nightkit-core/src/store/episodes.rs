//! Recording an episode's beginning and its end, whether or not its supervisor lived to see it.

use std::fs::{self, File};
use std::time::Duration;

use super::night::{Night, refused_in_episode};
use super::{outputs, snapshot};
use crate::base::clock::{self, Time};
use crate::base::{files, lock};
use crate::model::ids::{ProcessId, WorkId};
use crate::model::run::{EpisodeEnd, EpisodeStart, Event, Outcome, RunningEpisode};
use crate::sys::git::{self, Repo};
use crate::sys::process;
use crate::sys::project::EPISODE_VARIABLE;
use crate::{Error, Result};

/// Old kept work goes after a run's first episode, and again after each so many.
const PRUNE_EVERY: u64 = 50;

/// An episode that this process supervises.
pub struct Supervision {
    /// What the record has of its beginning.
    pub start: EpisodeStart,
    /// Other tools take the episode for running for as long as this is open.
    pub lock: File,
}

/// Records that this process is about to run `program`, for the `[[agent]]` that it is `listed_as`.
pub fn begin(night: &mut Night, program: &str, listed_as: Option<&str>) -> Result<Supervision> {
    let lock = lock::take_file(&night.vault.episode_lock(night.run().worker_id()))?;

    let work = night.work_id()?;
    let whole_tree = night.tree()?.map(|tree| tree.whole);
    let run = night.run();
    let number = run.ledger.episodes + 1;
    let start = EpisodeStart {
        number,
        marker: format!("{}.{number}.{}", run.id, clock::now().timestamp_millis()),
        supervisor: ProcessId::own(),
        shell: run
            .worker()
            .shells()
            .rev()
            .find(|shell| shell.is_ancestor()),
        program: program.into(),
        listed_as: listed_as.map(String::from),
        work,
        whole_tree,
    };
    night.record(Event::EpisodeBegan(start.clone()))?;
    Ok(Supervision { start, lock })
}

/// Keeps the running episode's tree, and fills in what the vault knows of its end. If git fails,
/// the rest is filled in all the same, so that the caller can still record the bill.
pub fn complete(night: &mut Night, end: &mut EpisodeEnd) -> Result<()> {
    let Some(RunningEpisode { start, .. }) = night.run().episode().cloned() else {
        return Err(Error::refused(
            "the record has lost its running episode; see `runaway-guard status`",
        ));
    };
    end.number = start.number;
    end.listed_as = start.listed_as;
    end.checkpoints = night.run().checkpoints_in_episode();
    end.hook = snapshot::hook_use(&night.project, &start.marker);
    end.output = saved_output(night, start.number);
    // It may have been deleted already, and it is stale either way.
    let _ = fs::remove_file(snapshot::path(&night.project));

    end.moved = has_moved_since(night, &start.work)?;
    if let (Some(repo), Some(tree)) = (Repo::of(&night.project)?, night.tree()?) {
        let name = git::kept_ref(&night.run().id, &format!("episode-{}", start.number));
        repo.keep_to_show(&name, &tree, start.whole_tree.as_ref())?;
        end.kept = Some(name);
        if start.number % PRUNE_EVERY == 1 {
            repo.prune(&night.run().id, clock::now())?;
        }
    }
    Ok(())
}

/// The file with the episode's output, from the project's folder, if it printed anything.
fn saved_output(night: &Night, number: u64) -> Option<String> {
    let path = night.project.episode_output(&night.run().id, number);
    if fs::metadata(&path).ok()?.len() == 0 {
        return None;
    }
    let path = path
        .strip_prefix(&night.project.home().root)
        .unwrap_or(&path);
    Some(path.display().to_string())
}

fn has_moved_since(night: &mut Night, before: &WorkId) -> Result<bool> {
    let outputs_before = night.run().by_products.outputs.len();
    outputs::note_the_agents_logs(night)?;
    let found_a_log = night.run().by_products.outputs.len() > outputs_before;
    let now = night.work_id()?;
    // A log that is newly left out makes another tree, and no work.
    if found_a_log && let (Some(before), Some(now)) = (before.tree(), now.tree()) {
        return Ok(!night.changes(before, now)?.is_empty());
    }
    Ok(now != *before)
}

/// If the record has an episode running and nobody holds its lock, ends its leftovers and records
/// the crash.
pub(super) fn record_any_crash(night: &mut Night) -> Result<()> {
    let Some(episode) = night.run().episode().cloned() else {
        return Ok(());
    };
    if is_supervised(night, &episode.start)? {
        return Ok(());
    }
    let marker = &episode.start.marker;
    let processes = listed_processes(night, marker)?;
    let is_a_leftover = process::end_orphans(processes, &format!("{EPISODE_VARIABLE}={marker}"));

    let borrowed = night.run().spend_to_borrow(&episode);
    let mut end = EpisodeEnd {
        outcome: Outcome::Crashed,
        detail: "`episode` itself was killed, or the machine went down".into(),
        spend: borrowed.unwrap_or(episode.spend),
        spend_is_borrowed: borrowed.is_some(),
        last_seen: Some(last_sign_of_life(night, &episode)),
        ..EpisodeEnd::default()
    };
    let tree_kept = complete(night, &mut end);
    night.record(Event::EpisodeEnded(end.into()))?;
    if is_a_leftover {
        return Err(refused_in_episode("this call"));
    }
    tree_kept
}

/// The lock decides, since a supervisor in another container cannot be seen. But a child that a
/// killed one had just forked holds that lock until its program starts, so it gets half a second.
fn is_supervised(night: &Night, start: &EpisodeStart) -> Result<bool> {
    for _ in 0..50 {
        let is_locked = night.vault.has_episode(night.run().worker_id())?;
        if !is_locked || start.supervisor.is_none_or(ProcessId::is_alive) {
            return Ok(is_locked);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(true)
}

/// The processes that the supervisor of the episode `marker` last listed.
fn listed_processes(night: &Night, marker: &str) -> Result<Vec<ProcessId>> {
    let bytes = files::read(
        &night.vault.episode_processes(night.run().worker_id()),
        64 << 20,
    )?
    .unwrap_or_default();
    // It is written in place, so whatever follows the first value is left from a longer list.
    let values = serde_json::Deserializer::from_slice(&bytes);
    match values.into_iter::<(String, Vec<ProcessId>)>().next() {
        Some(Ok((listed_by, processes))) if listed_by == marker => Ok(processes),
        _ => Ok(Vec::new()),
    }
}

fn last_sign_of_life(night: &Night, episode: &RunningEpisode) -> Time {
    let output = night
        .project
        .episode_output(&night.run().id, episode.start.number);
    let mut last = episode.at;
    for file in [
        night.vault.episode_processes(night.run().worker_id()),
        output,
    ] {
        if let Ok(written) = fs::metadata(file).and_then(|file| file.modified()) {
            last = last.max(written.into());
        }
    }
    last.min(clock::now())
}
