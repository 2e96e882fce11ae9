//! Making, moving and removing a work tree. Its `HEAD` is always detached, so the night's branch is
//! checked out nowhere, and the person can check it out or delete it.

use std::fs;

use crate::base::{cli, clock, file_image, files};
use crate::model::ids::CommitId;
use crate::sys::git::Repo;
use crate::sys::project::Project;
use crate::{Context, Result};

/// The repository, as seen from the person's checkout or from a work tree.
pub fn repo_of(project: &Project) -> Result<Repo> {
    Repo::needed_for(project, "a night on a branch")
}

/// Whether the work tree was made to the end, and git still knows it.
pub fn exists(work_tree: &Project) -> bool {
    let Ok(Some(link)) = files::read_path(&work_tree.top().join(".git")) else {
        return false;
    };
    let link = link.to_string_lossy();
    let git_folder = work_tree.top().join(link.trim_start_matches("gitdir: "));
    git_folder.join("HEAD").exists() && work_tree.home_file().exists() && work_tree.root.is_dir()
}

/// Makes the work tree anew, on `commit`.
pub fn create(work_tree: &Project, commit: &CommitId) -> Result<()> {
    let top = work_tree.top();
    if work_tree.home_file().exists() && top.exists() {
        // Git has lost it, so there may be no other copy of what is in it.
        let aside = top.with_added_extension(format!("old-{}", clock::now().timestamp_millis()));
        fs::rename(top, &aside).context("move", top)?;
        cli::say(format!(
            "git no longer knew the work tree. What was in it is now in {}",
            aside.display()
        ));
    }
    remove(work_tree)?;

    let add = repo_of(work_tree.home())?
        .git("worktree add --quiet --force --force --detach --no-checkout");
    add.arg(top).arg(commit).run()?;
    fs::create_dir_all(&work_tree.root).context("create", &work_tree.root)?;
    repo_of(work_tree)?
        .git("read-tree -u --reset")
        .slow()
        .arg(commit)
        .run()?;
    work_tree.write_home_file()
}

/// Removes the work tree with all that is in it.
pub fn remove(work_tree: &Project) -> Result<()> {
    let home_file = work_tree.home_file();
    files::if_present(fs::remove_file(&home_file)).context("remove", &home_file)?;
    let top = work_tree.top();
    files::if_present(fs::remove_dir_all(top)).context("remove", top)?;
    // This has git forget it, and fails if git never knew it.
    let _ = repo_of(work_tree.home())?
        .git("worktree remove --force --force")
        .arg(top)
        .run();
    Ok(())
}

/// Makes the files those of `commit`. Only ignored files, such as caches, stay.
pub fn switch_to(work_tree: &Project, commit: &CommitId) -> Result<()> {
    let repo = repo_of(work_tree)?;
    file_image::wait_for_the_next_second();
    detach(&repo, commit)?;
    repo.git("read-tree -u --reset").slow().arg(commit).run()?;
    repo.git("clean -fdq").slow().run()?;
    fs::create_dir_all(&work_tree.root).context("create", &work_tree.root)
}

/// The same for a work tree that may not exist.
pub fn create_or_switch_to(work_tree: &Project, commit: &CommitId) -> Result<()> {
    if exists(work_tree) {
        switch_to(work_tree, commit)
    } else {
        create(work_tree, commit)
    }
}

/// Moves `HEAD` and the index to `commit`, and touches no file.
pub fn stand_on(work_tree: &Project, commit: &CommitId) -> Result<()> {
    let repo = repo_of(work_tree)?;
    detach(&repo, commit)?;
    repo.git("read-tree --reset").arg(commit).run()?;
    // Only so that git need not read the new files again. It says 1 when files differ.
    repo.git("update-index -q --refresh").answer()?;
    Ok(())
}

fn detach(repo: &Repo, commit: &CommitId) -> Result<()> {
    if let Some(operation) = repo.unfinished()? {
        repo.forget(operation)?;
    }
    repo.git("update-ref --no-deref HEAD").arg(commit).run()
}
