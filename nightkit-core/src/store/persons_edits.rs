//! What the person changes in the checkout while the loop waits, or after it has died. Going back
//! must leave that where it is, so it becomes part of the trees that the night goes back to.

use std::path::PathBuf;

use super::night::Night;
use crate::Result;
use crate::base::clock::{self, Time};
use crate::base::{cli, text};
use crate::model::ids::{ProcessId, TreeId};
use crate::model::run::{Event, LeftFiles, LeftOff, Run};
use crate::model::tree::SavedTree;
use crate::sys::git::{self, Repo};

/// Whether a night in place has run out of time with no loop left to see it. The files are the
/// person's again, though no stop is on record.
pub fn have_the_checkout(run: &Run) -> bool {
    run.own_branch().is_none() && run.caps().is_past_deadline(clock::now()) && !has_a_loop(run)
}

fn has_a_loop(run: &Run) -> bool {
    run.worker().shells().any(ProcessId::is_alive)
}

/// For the guard: notes the edits that were made while no iteration was under way, or since its
/// loop died.
pub fn note_between_iterations(night: &mut Night) -> Result<()> {
    if night.run().worker().open_iterations.is_empty() {
        return note(night);
    }
    note_since_the_loop_died(night)
}

/// Notes the edits that were made since the loop died in the middle of an iteration.
pub fn note_since_the_loop_died(night: &mut Night) -> Result<()> {
    let run = night.run();
    let left_off = run.checkout.left_off.as_ref();
    let is_long_ago = left_off.is_some_and(|left_off| left_off.is_long_before(clock::now()));
    if is_long_ago && !run.worker().open_iterations.is_empty() && !has_a_loop(run) {
        return note(night);
    }
    Ok(())
}

fn note(night: &mut Night) -> Result<()> {
    let run = night.run();
    if !run.is_going() || run.own_branch().is_some() {
        return Ok(());
    }
    let (Some(left_off), Some(good)) = (run.checkout.left_off.clone(), run.evidence().good.clone())
    else {
        return Ok(());
    };
    let (Some(repo), Some(tree)) = (Repo::of(&night.project)?, night.tree()?) else {
        return Ok(());
    };
    let edited = edited_since(night, &repo, &left_off, &good, &tree.id)?;
    if edited.is_empty() && !repo.has_commit_after(left_off.at)? {
        return Ok(());
    }

    let id = night.run().id.clone();
    let present = repo.keep(&git::kept_ref(&id, "edited"), &tree, Some(&good))?;
    let paths: Vec<PathBuf> = edited.iter().map(|path| repo.prefix.join(path)).collect();
    let amend = |name: &str, saved: &SavedTree| {
        repo.keep_amended(&git::kept_ref(&id, name), saved, &paths, &present)
    };
    let assignment = night.run().worker().assignment.as_ref();
    let task = match assignment.and_then(|assignment| assignment.saved.as_ref()) {
        Some(began_on) => Some(amend("task", began_on)?),
        None => None,
    };
    let amended = amend("good", &good)?;
    if amended.tree != good.tree {
        cli::say(format!(
            "{} changed while the loop was not at work. That is taken to be yours, and going back \
             will leave it alone",
            text::some_paths(&edited)
        ));
    }
    night.record(Event::PersonEdited {
        tree: tree.id,
        good: amended.into(),
        task: task.map(Box::new),
    })
}

/// The files that have changed since the loop left off, from the project's folder.
fn edited_since(
    night: &Night,
    repo: &Repo,
    left_off: &LeftOff,
    good: &SavedTree,
    now: &TreeId,
) -> Result<Vec<PathBuf>> {
    let then = match &left_off.files {
        LeftFiles::Tree(tree) => tree.clone(),
        LeftFiles::Kept(name) => repo.project_tree_of(&repo.whole_tree_of(name)?)?,
        LeftFiles::Unseen => good.tree.clone(),
    };
    let changes = night.changes(&then, now)?;
    let mut paths: Vec<PathBuf> = changes.into_iter().map(|change| change.path).collect();
    if matches!(left_off.files, LeftFiles::Unseen) {
        // Only a file's time tells the person's edit from the crashed episode's.
        paths.retain(|path| {
            let written = night.project.root.join(path).symlink_metadata();
            let written = written.and_then(|file| file.modified());
            written.is_ok_and(|time| left_off.is_long_before(Time::from(time)))
        });
    }
    Ok(paths)
}
