//! `--rollback`: keep the work, then go back to the good tree. Nothing is changed until all of it
//! is kept.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use nightkit_core::base::{cli, clock};
use nightkit_core::model::ids::{self, TaskId};
use nightkit_core::model::run::Event;
use nightkit_core::model::tasks::TaskState;
use nightkit_core::model::tree::{Change, ChangeKind, SavedTree};
use nightkit_core::store::night::Night;
use nightkit_core::store::{inspection, lifecycle};
use nightkit_core::sys::git::{self, Index, Repo, Tree};
use nightkit_core::{Context, Error, Result};

use crate::put_right;

pub fn must_be_possible(night: &Night) -> Result<()> {
    Repo::needed_for(&night.project, "--rollback")?;
    if night.run().is_going() && night.run().evidence().good.is_some() {
        return Ok(());
    }
    Err(Error::refused(
        "--rollback works only in a run that has not stopped, so that it never undoes a person's \
         work",
    ))
}

pub fn roll_back(night: &mut Night) -> Result<()> {
    must_be_possible(night)?;
    let (Some(good), Some(tree)) = (night.run().evidence().good.clone(), night.tree()?) else {
        return Ok(());
    };
    put_right::restore_task_list(night)?;
    if tree.id != good.tree {
        go_back(night, &tree, &good)?;
        report_leftovers(night, &good)?;
    }
    inspection::inspect(night)?;
    night.save()
}

fn go_back(night: &mut Night, tree: &Tree, good: &SavedTree) -> Result<()> {
    let repo = Repo::needed_for(&night.project, "--rollback")?;
    refuse_if_midway(&repo)?;
    let mut changes = night.changes(&tree.id, &good.tree)?;
    for change in &mut changes {
        // Git's commands run at the top of the repository.
        change.path = repo.prefix.join(&change.path);
    }

    let moment = clock::now().timestamp_millis();
    let kept = git::kept_ref(&night.run().id, &format!("rollback-{moment}"));
    let work = Index::of_tree(&repo, &tree.whole)?;
    work.update(
        "update-index --add --replace -z --stdin",
        &in_the_way(&repo, &changes)?,
    )?;
    let saved = repo.keep(&kept, &work.write()?)?;

    repo.restore_branch(good, &kept)?;
    record_rollback(night, &kept, good)?;
    let left_in_place = restore_files(&repo, good, changes)?;
    night.forget_tree();
    if !left_in_place.is_empty() {
        // The command that brings the work back would refuse to make a file that is still there.
        work.update("update-index --force-remove -z --stdin", &left_in_place)?;
        repo.keep_on_top(
            &kept,
            &saved.commit,
            &work.write()?,
            "Without the files that stay in place",
        )?;
    }

    let mut message = format!(
        "rolled back to the good tree. The work is kept, and this brings it back:\n    {}",
        git::undo_rollback_command(&good.commit, &kept)
    );
    if let Some(head) = &saved.head
        && saved.head != good.head
    {
        message += &format!("\nIts commits end at {}.", ids::short(head));
    }
    cli::say(message);
    Ok(())
}

fn refuse_if_midway(repo: &Repo) -> Result<()> {
    let Some(unfinished) = repo.unfinished()? else {
        return Ok(());
    };
    let operation = unfinished.operation;
    Err(Error::refused(format!(
        "a {operation} is in progress, so nothing was rolled back. Finish it, or run `git \
         {operation} --abort`."
    )))
}

/// The files that are in no tree, since git ignores them now, and that stand where the good tree
/// has a file or a folder. They are kept with the work.
fn in_the_way(repo: &Repo, changes: &[Change]) -> Result<Vec<PathBuf>> {
    let metadata = |path: &Path| repo.top.join(path).symlink_metadata();
    let mut found = Vec::new();
    for change in changes
        .iter()
        .filter(|change| change.kind == ChangeKind::Added)
    {
        let path = &change.path;
        if metadata(path).is_ok_and(|entry| entry.is_dir()) && holds_ignored_files(repo, path)? {
            return Err(Error::refused(format!(
                "the good tree has a file at {}, where ignored files are now; move them",
                path.display()
            )));
        }
        let files = path
            .ancestors()
            .filter(|path| metadata(path).is_ok_and(|entry| !entry.is_dir()));
        if let Some(outermost) = files.last() {
            found.push(outermost.to_owned());
        }
    }
    Ok(found)
}

fn holds_ignored_files(repo: &Repo, folder: &Path) -> Result<bool> {
    let mut pathspec = OsString::from(":(literal)");
    pathspec.push(folder);
    let list = repo.git("ls-files --others --ignored --exclude-standard --");
    Ok(!list.arg(pathspec).bytes()?.is_empty())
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

/// Gives the files that it left alone, since the good tree's rules ignore them.
fn restore_files(repo: &Repo, good: &SavedTree, changes: Vec<Change>) -> Result<Vec<PathBuf>> {
    let index = Index::of_tree(repo, &good.commit)?;
    // The rules go back first, so that a file which only the agent's rules stopped ignoring is left
    // alone.
    let (rules, others): (Vec<Change>, Vec<Change>) = changes
        .into_iter()
        .partition(|change| change.path.ends_with(".gitignore"));
    let mut left_in_place = apply(repo, &index, &rules)?;
    left_in_place.extend(apply(repo, &index, &others)?);
    // Only so that the next `git status` is quick. It says 1 when files differ from the index.
    repo.git("update-index -q --refresh").answer()?;
    Ok(left_in_place)
}

/// Makes `changes` with the files of `index`, and gives the ignored files that it did not remove.
fn apply(repo: &Repo, index: &Index, changes: &[Change]) -> Result<Vec<PathBuf>> {
    let mut to_remove = Vec::new();
    let mut to_write = Vec::new();
    for change in changes {
        let path = Path::new(".").join(&change.path);
        if change.kind == ChangeKind::Removed {
            to_remove.push(path);
        } else {
            to_write.push(path);
        }
    }

    let check = repo
        .git("check-ignore --no-index -z --stdin")
        .paths(&to_remove)?;
    let listed = check.raw_answer()?.unwrap_or_default();
    let ignored: HashSet<&Path> = git::fields(&listed).map(git::as_path).collect();
    for path in &to_remove {
        if !ignored.contains(path.as_path()) {
            remove(&repo.top, path)?;
        }
    }
    index.update("checkout-index --force -z --stdin", &to_write)?;
    Ok(ignored.into_iter().map(Path::to_owned).collect())
}

/// Removes a file, and the folders that it leaves empty. A repository within this one was not kept,
/// so it stays.
fn remove(top: &Path, path: &Path) -> Result<()> {
    let file = top.join(path);
    if !file.symlink_metadata().is_ok_and(|entry| !entry.is_dir()) {
        return Ok(());
    }
    fs::remove_file(&file).context("remove", &file)?;
    for folder in path.ancestors().skip(1) {
        if folder.file_name().is_none() || fs::remove_dir(top.join(folder)).is_err() {
            break;
        }
    }
    Ok(())
}

/// A submodule, and a file that only the agent's rules ignored, are never touched, so the person
/// has to hear of them.
fn report_leftovers(night: &mut Night, good: &SavedTree) -> Result<()> {
    let Some(tree) = night.tree_id()? else {
        return Ok(());
    };
    let left = night.changes(&good.tree, &tree)?;
    let files = match left.as_slice() {
        [] => return Ok(()),
        [only] => only.path.display().to_string(),
        [first, others @ ..] => format!("{} and {} more", first.path.display(), others.len()),
    };
    let words = format!("A rollback left {files} unlike the good tree; see `git status`");
    cli::say(&words);
    lifecycle::record_tool_error(night, &words)
}
