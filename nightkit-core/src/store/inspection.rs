//! Noting tampering and claims: the seal, the config, the task list and the watched files.

use super::missions;
use super::night::Night;
use super::places;
use super::renames::{self, FileChange};
use super::tampering::{FINDING_LIMIT, Inspector};
use crate::Result;
use crate::base::files::{self, Durability};
use crate::model::config::Globs;
use crate::model::paths::CONFIG;
use crate::model::run::{Event, Run, TamperedFile, WatchedFile};
use crate::model::tasks::{Claims, TaskState};
use crate::model::tree::ChangeKind;
use crate::sys::git::Repo;
use crate::sys::seal::Seal;
use crate::sys::task_files;

/// Looks at all that the agent must leave alone, and at its claims.
pub fn inspect(night: &mut Night) -> Result<()> {
    if night.run().own_branch().is_some() && (night.run().has_stopped() || !night.is_at_the_work())
    {
        // No seal binds the checkout, nor a work tree that the night has left.
        take_claims(night)?;
        return Ok(());
    }
    let seal_binds = night.run().binding_config().is_some();
    let mut findings = Vec::new();
    if seal_binds {
        findings = inspector(night).against_the_seal()?;
    }
    let rewrites = take_claims(night)?;
    // With no run, the list binds from `handoff init` on. After a run it is the person's again.
    if seal_binds || !night.run().has_stopped() {
        findings.extend(rewrites);
    }
    note_tampering(night, findings)?;
    note_watched_files(night)
}

/// Looks at the seal alone. A config that went with the state folder was cleaned away, and not
/// tampered with.
pub(super) fn inspect_after_cleaning(night: &mut Night) -> Result<()> {
    let mut findings = inspector(night).against_the_seal()?;
    if !night.project.root.join(CONFIG).exists() {
        findings.retain(|finding| finding.path != CONFIG);
    }
    note_tampering(night, findings)
}

/// The run's seal, if it protects anything.
pub fn sealed_files(night: &Night) -> Result<Option<Seal>> {
    inspector(night).seal()
}

pub(super) fn inspector(night: &Night) -> Inspector<'_> {
    Inspector {
        project: &night.project,
        run: night.run(),
        folder: night.folder(),
    }
}

fn note_tampering(night: &mut Night, findings: Vec<TamperedFile>) -> Result<()> {
    let findings = inspector(night).standing(findings);
    if findings == night.run().tampering() {
        return Ok(());
    }
    night.note(Event::Tampering { findings })
}

/// Records what the agent has claimed, and gives how it has rewritten the list.
pub fn take_claims(night: &mut Night) -> Result<Vec<TamperedFile>> {
    let (Some(list), Some(project)) = (&night.run().tasks.list, night.folder_of_the_tasks()) else {
        return Ok(Vec::new());
    };
    let _lock = project.lock_state()?;
    if night.run().is_going() {
        missions::restore_if_filing_was_undone(night, project)?;
    }
    let changes = task_files::changes(project, list);
    let rewrites = inspector(night).of_the_list(list, &changes);

    let claims = &changes.claims;
    let has_news = claims.moves_a_box()
        || !claims.claimed.is_empty()
        || claims.moved_to != list.moved_to
        || claims.proposals != night.run().tasks.proposals;
    if has_news {
        if changes.in_mission.is_empty()
            && let Some(text) = &changes.mission
        {
            files::replace(&night.folder().mission(), text, Durability::Synced)?;
        }
        night.record(Event::Claimed(claims.clone()))?;
    }
    let copy_is_wrong =
        changes.is_copy_stale || claims.moves_a_box() || has_refused_claim(night.run(), claims);
    // A copy that was tampered with stays, as the finding's evidence.
    if copy_is_wrong && changes.in_published.is_empty() {
        night.publish_tasks()?;
    }
    Ok(rewrites)
}

/// A claim that did not count must not stand in the agent's copy, where it would be taken again.
fn has_refused_claim(run: &Run, claims: &Claims) -> bool {
    let mut claimed = claims.claimed.iter().filter_map(|id| run.tasks.get(id));
    run.worker().assignment.is_some() && claimed.any(|task| task.state == TaskState::Open)
}

fn note_watched_files(night: &mut Night) -> Result<()> {
    let Some(first) = night.run().life.first_tree().cloned() else {
        return Ok(());
    };
    if !night.run().is_going() {
        return Ok(());
    }
    let watch = night.config()?.gate.watch;
    if watch.is_empty() {
        return Ok(());
    }
    let (Some(repo), Some(mut tree)) = (Repo::of(&night.project)?, night.tree_id()?) else {
        return Ok(());
    };
    if night.run().has_several_workers() {
        tree = places::tree_of_the_tip(night)?;
    }
    let mut files = Vec::new();
    for change in renames::changes(&repo, &first.tree, &tree)? {
        files.extend(as_watched(change, &watch));
    }
    files.truncate(FINDING_LIMIT);
    if files == night.run().protection.watched {
        return Ok(());
    }
    night.note(Event::Watched { files })
}

/// `None` if the file is watched under neither its old name nor its new one.
fn as_watched(file: FileChange, watch: &Globs) -> Option<WatchedFile> {
    let change = file.change;
    let is_watched = watch.covers(&change.path);
    let mut watched = WatchedFile {
        path: change.path.to_string_lossy().into_owned(),
        added: change.added,
        removed: change.removed,
        deleted: change.kind == ChangeKind::Removed,
        renamed_to: None,
    };
    let Some(old_path) = file.renamed_from.filter(|old| watch.covers(old)) else {
        return is_watched.then_some(watched);
    };
    watched.renamed_to = Some(watched.path);
    watched.path = old_path.to_string_lossy().into_owned();
    watched.deleted = !is_watched;
    Some(watched)
}
