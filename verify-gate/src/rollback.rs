//! `--rollback`: keep the work, then go back to the good tree. Nothing is changed until all of it
//! is kept.

use std::collections::HashSet;

use nightkit_core::base::{cli, clock};
use nightkit_core::model::ids::{self, TaskId};
use nightkit_core::model::run::Event;
use nightkit_core::model::tasks::TaskState;
use nightkit_core::model::tree::{self, Change, SavedTree};
use nightkit_core::store::night::Night;
use nightkit_core::store::{going_back, inspection, persons_edits};
use nightkit_core::sys::git::{self, Repo};
use nightkit_core::{Error, Result};

use crate::put_right;

pub fn must_be_possible(night: &Night) -> Result<()> {
    Repo::needed_for(&night.project, "--rollback")?;
    let run = night.run();
    if run.is_going() && run.evidence().good.is_some() && !persons_edits::have_the_checkout(run) {
        return Ok(());
    }
    let mut why = "--rollback works only while a run is going, so that it never undoes a person's \
                   work"
        .to_owned();
    if let Some(kept) = &run.checkout.way_back {
        let command = tree::bring_back_command(kept);
        why += &format!(". This undoes only the night's failing work:\n    {command}");
    }
    Err(Error::refused(why))
}

pub fn roll_back(night: &mut Night) -> Result<()> {
    must_be_possible(night)?;
    let (Some(good), Some(tree)) = (night.run().evidence().good.clone(), night.tree_id()?) else {
        return Ok(());
    };
    put_right::restore_task_list(night)?;
    let work = night.changes(&good.tree, &tree)?;
    if !work.is_empty() {
        go_back(night, &good, &work)?;
        going_back::report_leftovers(night, &good, "A rollback")?;
    }
    inspection::inspect(night)?;
    if night.run().is_tampered_with() {
        // The seal goes by a file's bytes, of which git's filters can hide a change.
        put_right::put_right(night)?;
    }
    night.save()
}

fn go_back(night: &mut Night, good: &SavedTree, work: &[Change]) -> Result<()> {
    let repo = Repo::needed_for(&night.project, "--rollback")?;
    refuse_if_midway(&repo, good)?;
    let moment = clock::now().timestamp_millis();
    let kept = git::kept_ref(&night.run().id, &format!("rollback-{moment}"));
    let present = going_back::keep_work(night, &repo, &kept, good, work)?;

    going_back::restore_branch(night, &repo, good)?;
    record_rollback(night, &kept, good)?;
    repo.take_out(&kept)?;
    night.forget_tree();

    let mut message = format!(
        "rolled back to the good tree. The work is kept, and this brings it back:\n    {}",
        tree::bring_back_command(&kept)
    );
    if let Some(head) = &present.head
        && present.head != good.head
    {
        message += &format!("\nIts commits end at {}.", ids::short(head));
    }
    cli::say(message);
    Ok(())
}

fn refuse_if_midway(repo: &Repo, good: &SavedTree) -> Result<()> {
    if let Some(operation) = repo.unfinished()? {
        return Err(Error::refused(format!(
            "a {operation} is in progress, so nothing was rolled back. Finish it, or run `git \
             {operation} --abort`."
        )));
    }
    if let Some(operation) = good.midway_through() {
        return Err(Error::refused(format!(
            "the good tree is from the middle of a {operation} that is over now, and git cannot go \
             back into that. So nothing was rolled back; mend the work as it stands."
        )));
    }
    Ok(())
}

/// A claim whose work has been set aside would otherwise be verified by the next gate that passes.
/// This comes before any file goes back, so that a crash leaves no claim without its work.
fn record_rollback(night: &mut Night, kept: &str, good: &SavedTree) -> Result<()> {
    let run = night.run();
    let was_open: HashSet<&TaskId> = run.evidence().open_when_good.iter().collect();
    let mut reopened = Vec::new();
    for task in run.tasks.in_state(TaskState::Claimed) {
        if was_open.contains(&task.id) {
            reopened.push(task.id.clone());
        }
    }
    night.record(Event::RolledBack {
        kept: kept.into(),
        to: good.commit.clone(),
        reopened,
    })
}
