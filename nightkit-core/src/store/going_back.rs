//! The steps that a rollback shares with setting a task's work aside.

use super::night::Night;
use crate::Result;
use crate::base::{cli, text};
use crate::model::run::Event;
use crate::model::tree::{Change, SavedTree};
use crate::sys::git::{BranchRestored, Repo};

/// Keeps `work`, which was done on `base`, under the ref `name`. Gives all as it stands.
pub fn keep_work(
    night: &Night,
    repo: &Repo,
    name: &str,
    base: &SavedTree,
    work: &[Change],
) -> Result<SavedTree> {
    let run = night.run();
    let paths = repo.paths_of(work);
    // A file that seems to be gone may only have come to be ignored.
    let tree = repo.tree_including(&paths, &run.left_out())?;
    let present = repo.keep(&night.kept_ref("unfinished"), &tree, Some(base))?;
    repo.set_aside(name, &base.commit, &paths, &present.commit)?;
    Ok(present)
}

/// Moves the index, the branch and `HEAD` back to `saved`. The morning hears of a branch that had
/// to be left alone.
pub fn restore_branch(night: &mut Night, repo: &Repo, saved: &SavedTree) -> Result<()> {
    let BranchRestored::LeftAlone(name) = repo.restore_branch(saved)? else {
        return Ok(());
    };
    let words = format!(
        "The branch {name} is checked out elsewhere or has commits that the night does not, so it \
         was left alone. The night goes on with a detached HEAD; `git switch -c NAME` names it"
    );
    report(night, words)
}

/// Going back never touches a repository within this one, a file that only the agent's rules
/// ignored, or bulk of which there is no copy, so the person has to hear of them. `deed` begins the
/// sentence.
pub fn report_leftovers(night: &mut Night, saved: &SavedTree, deed: &str) -> Result<()> {
    let Some(tree) = night.tree_id()? else {
        return Ok(());
    };
    let changes = night.changes(&saved.tree, &tree)?;
    if changes.is_empty() {
        return Ok(());
    }
    let paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
    let files = text::some_paths(&paths);
    let words =
        format!("{deed} left {files} unlike the tree that it went back to; see `git status`");
    report(night, words)
}

/// Tells the person, now and in the morning, of something that could not be undone.
pub(super) fn report(night: &mut Night, text: String) -> Result<()> {
    cli::say(&text);
    night.record(Event::NotUndone { text })
}
