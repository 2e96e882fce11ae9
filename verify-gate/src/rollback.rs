//! `--rollback`: keep the work, then go back to the good tree. Nothing is changed until all of it is kept.

use std::fs;
use std::path::{Path, PathBuf};

use nightkit_core::base::{cli, clock};
use nightkit_core::model::run::Event;
use nightkit_core::model::tasks::TaskState;
use nightkit_core::store::night::Night;
use nightkit_core::sys::git::{self, Change, ChangeKind, Index, Point, Repo};
use nightkit_core::{Context, Error, Result};

use crate::put_right;

pub fn must_be_possible(night: &Night) -> Result<()> {
    Repo::needed_for(&night.project, "--rollback")?;
    if night.run().is_going() && night.run().good.is_some() {
        return Ok(());
    }
    Err(Error::refused(
        "--rollback works only in a run that has not stopped, so that it never undoes a person's work",
    ))
}

pub fn roll_back(night: &mut Night) -> Result<()> {
    must_be_possible(night)?;
    let repo = Repo::needed_for(&night.project, "--rollback")?;
    let Some((good, tree)) = night.run().good.clone().zip(night.tree()?) else {
        return Ok(());
    };
    let mark = clock::now().timestamp_millis();
    put_right::restore_task_list(night)?;
    if tree.id != good.tree {
        refuse_if_midway(&repo)?;
        // From the top of the repository, and within the project.
        let mut changes = night.changes(&tree.id, &good.tree)?;
        changes
            .iter_mut()
            .for_each(|change| change.path = repo.prefix.join(&change.path));
        let kept = git::kept_ref(&night.run().id, &format!("rollback-{mark}"));
        let all = Index::of_tree(&repo, &tree.whole)?;
        all.update(
            "update-index --add --replace -z --stdin",
            &in_the_way(&repo, &changes)?,
        )?;
        let set_aside = repo.keep(&kept, &all.write()?)?;

        repo.restore_branch(&good, &kept)?;
        reopen_tasks(night, &kept, &good)?;
        let left = restore_files(&repo, &good, &changes)?;
        if !left.is_empty() {
            // The command that brings the work back would refuse to make a file that is still there.
            all.update("update-index --force-remove -z --stdin", &left)?;
            repo.keep_on_top(&kept, &all.write()?, "Without the files that stay in place")?;
        }
        let commits = set_aside
            .head
            .filter(|head| Some(head) != good.head.as_ref());
        let commits = commits
            .map(|head| format!("\nIts commits end at {}.", git::short(&head)))
            .unwrap_or_default();
        cli::say(format!(
            "rolled back to the good tree. The work is kept, and this brings it back:\n    {}{commits}",
            git::bring_back(&good.commit, &kept)
        ));
        night.forget_tree();
        report_leftovers(night, &good)?;
    }
    night.inspect()?;
    night.commit()
}

/// A submodule, and a file that only the agent's rules ignored, are never touched, so the person has to hear of them.
fn report_leftovers(night: &mut Night, good: &Point) -> Result<()> {
    let tree = night.tree_id()?.unwrap_or_default();
    let left = night.changes(&good.tree, &tree)?;
    let Some(first) = left.first() else {
        return Ok(());
    };
    let more = if left.len() > 1 {
        format!(" and {} more", left.len() - 1)
    } else {
        String::new()
    };
    let words = format!(
        "A rollback left {}{more} unlike the good tree; see `git status`",
        first.path.display()
    );
    cli::say(&words);
    night.snag(&words)
}

fn refuse_if_midway(repo: &Repo) -> Result<()> {
    let Some(operation) = repo.unfinished()?.map(|unfinished| unfinished.operation) else {
        return Ok(());
    };
    Err(Error::refused(format!(
        "a {operation} is in progress, so nothing was rolled back. Finish it, or run `git {operation} --abort`."
    )))
}

/// The files that are in no tree, since git ignores them now, and that stand where the good tree has a file or a
/// folder. They are kept with the work. A folder that holds such files is left alone, and so is everything else.
fn in_the_way(repo: &Repo, changes: &[Change]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in changes
        .iter()
        .filter(|change| change.kind == ChangeKind::Added)
        .map(|change| &change.path)
    {
        let is_folder = |path: &Path| {
            repo.top
                .join(path)
                .symlink_metadata()
                .ok()
                .map(|it| it.is_dir())
        };
        if is_folder(path) == Some(true) {
            let mut pathspec = std::ffi::OsString::from(":(literal)");
            pathspec.push(path);
            if !repo
                .git("ls-files --others --ignored --exclude-standard --")
                .arg(pathspec)
                .bytes()?
                .is_empty()
            {
                let path = path.display();
                return Err(Error::refused(format!(
                    "the good tree has a file at {path}, where ignored files are now; move them"
                )));
            }
        }
        found.extend(
            path.ancestors()
                .filter(|path| is_folder(path) == Some(false))
                .last()
                .map(Path::to_owned),
        );
    }
    Ok(found)
}

/// Gives the files that it left alone, since the good tree's rules ignore them.
fn restore_files(repo: &Repo, good: &Point, changes: &[Change]) -> Result<Vec<PathBuf>> {
    let (index, mut left) = (Index::of_tree(repo, &good.commit)?, Vec::new());
    // The rules go back first, so that a file which only the agent's rules stopped ignoring is left alone.
    let (rules, others): (Vec<&Change>, Vec<&Change>) = changes
        .iter()
        .partition(|it| it.path.ends_with(".gitignore"));
    for changes in [rules, others] {
        let paths = |removed: bool| {
            let wanted = changes
                .iter()
                .filter(|change| (change.kind == ChangeKind::Removed) == removed);
            wanted
                .map(|change| Path::new(".").join(&change.path))
                .collect::<Vec<PathBuf>>()
        };
        let extra = paths(true);
        let ignored = repo
            .git("check-ignore --no-index -z --stdin")
            .paths(&extra)?
            .raw_answer()?
            .unwrap_or_default();
        let ignored: std::collections::HashSet<&Path> =
            git::fields(&ignored).map(git::as_path).collect();
        extra
            .iter()
            .filter(|path| !ignored.contains(path.as_path()))
            .try_for_each(|path| remove(&repo.top, path))?;
        index.update("checkout-index --force -z --stdin", &paths(false))?;
        left.extend(ignored.into_iter().map(Path::to_owned));
    }
    // Only so that the next `git status` is quick. It says 1 when files differ from the index.
    repo.git("update-index -q --refresh").answer().map(|_| left)
}

/// Removes a file, and the folders that it leaves empty. A repository within this one was not kept, so it stays.
fn remove(top: &Path, path: &Path) -> Result<()> {
    let file = top.join(path);
    if file.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
        fs::remove_file(&file).context("remove", &file)?;
        let _ = path
            .ancestors()
            .skip(1)
            .take_while(|it| it.file_name().is_some())
            .try_for_each(|it| fs::remove_dir(top.join(it)));
    }
    Ok(())
}

/// A claim whose work has been set aside would otherwise be verified by the next gate that passes. This comes before
/// any file goes back, so that a crash leaves no claim without its work.
fn reopen_tasks(night: &mut Night, kept: &str, good: &Point) -> Result<()> {
    let run = night.run();
    let was_open: std::collections::HashSet<&String> = run.open_when_good.iter().collect();
    let tasks = run.tasks.iter().flat_map(|list| &list.tasks);
    let reopened =
        tasks.filter(|task| task.state == TaskState::Claimed && was_open.contains(&task.id));
    let reopened = reopened.map(|task| task.id.clone()).collect();
    night.add(Event::RolledBack {
        kept: kept.into(),
        to: good.commit.clone(),
        reopened,
    })?;
    night.publish_tasks()?;
    night.commit()
}
