//! The night's work tree, as the run needs it: entered, made again, set up, and cleared.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::night::Night;
use super::places;
use super::vault::{Vault, swap};
use super::{landing, recovery, set_aside};
use crate::base::{clock, file_image, text};
use crate::model::config::BranchConfig;
use crate::model::ids::{CommitId, WorkerId};
use crate::model::paths::CONFIG;
use crate::model::run::{Event, Run};
use crate::sys::git::{self, Repo, as_path, fields};
use crate::sys::project::Project;
use crate::sys::{config_files, work_tree};
use crate::{Error, Result};

/// The most new files and folders of `setup` that are left out of the tree.
const WRITTEN_LIMIT: usize = 200;

/// While a run goes on in its work tree, has `night` look there, wherever it was opened from.
pub(super) fn follow_the_run(night: &mut Night) -> Result<()> {
    if !night.run().is_going_on_a_branch() || !places::enter(night)? {
        return Ok(());
    }
    if !work_tree::is_supplied(&night.project) {
        let files = supply_again(night)?;
        night.record(Event::FolderRestored { files })?;
    }
    Ok(())
}

/// Where a night that began now would work. A config that cannot be read lets none begin.
pub fn place_of_the_next_night(project: &Project) -> Result<Project> {
    if config_files::read(project).is_ok_and(|config| config.branch.is_some()) {
        return Ok(Vault::of(project)?.tree_of(project, WorkerId::FIRST));
    }
    Ok(project.clone())
}

/// Gives the work tree the kit's files that it lacks, and says which those were.
fn supply_again(night: &mut Night) -> Result<Vec<String>> {
    let files = recovery::restore_own_files(night)?;
    night.publish_tasks()?;
    work_tree::supply(&night.project, &night.branch_config()?)?;
    Ok(files)
}

/// Refuses a `call` of the loop that is made where the run does not work.
pub fn require_the_place_of_work(project: &Project, run: &Run, call: &str) -> Result<()> {
    if run.is_going_on_a_branch() && !project.is_work_tree() {
        return Err(Error::refused(format!(
            "this night works on a branch, so {call} belongs in its work tree. Begin the loop \
             with `cd \"$(nightbranch open)\"`"
        )));
    }
    let worker = project.worker();
    if run.is_going_on_a_branch() && !run.has_worker(worker) {
        return Err(Error::refused(format!(
            "this work tree is from an earlier night, so {call} is refused here. `nightbranch open \
             {worker}` makes it ready"
        )));
    }
    if project.is_work_tree() && run.own_branch().is_none() {
        return Err(Error::refused(format!(
            "no run works in this work tree, so {call} is refused here. Begin one with \
             `runaway-guard start`, and [branch] in the config"
        )));
    }
    Ok(())
}

/// Makes the running night's work tree again on `tip`, now that it is gone.
pub fn remake(night: &mut Night, tip: &CommitId) -> Result<()> {
    // The record comes first, so that a crash leaves no claim without its work.
    night.record(Event::WorkTreeRemade)?;
    create(night, tip)?;
    supply_afresh(night)
}

/// Gives a tree that git has just filled the run's own config and task file.
pub(super) fn supply_afresh(night: &mut Night) -> Result<()> {
    // Where these are committed, git has put other versions of them there.
    for path in [Some(Path::new(CONFIG)), night.run().mission()]
        .into_iter()
        .flatten()
    {
        if path.is_relative() {
            file_image::remove(&night.project.root, path)?;
        }
    }
    supply_again(night)?;
    Ok(())
}

pub(super) fn create(night: &mut Night, commit: &CommitId) -> Result<()> {
    let work_tree = night.work_tree();
    swap::forget(&Vault::by_environment(&work_tree)?)?;
    work_tree::create(&work_tree, commit)?;
    night.move_to(work_tree)
}

/// Puts the work tree on `commit`, and has `night` look there. [`save_the_work`] comes first.
pub fn switch_to(night: &mut Night, commit: &CommitId) -> Result<()> {
    if !places::enter(night)? {
        return create(night, commit);
    }
    work_tree::switch_to(&night.project, commit)?;
    night.forget_tree();
    Ok(())
}

/// Before the work trees are put to another use: lands what is finished there if it has passed on
/// the tip, and keeps the rest.
pub fn save_the_work(night: &mut Night) -> Result<()> {
    places::enter(night)?;
    places::with_each(night, |night| {
        landing::land_or_give_up(night)?;
        if night.project.is_work_tree() {
            keep_leftovers(night)?;
        }
        Ok(())
    })
}

/// Keeps whatever is in the work tree and in no commit.
fn keep_leftovers(night: &mut Night) -> Result<()> {
    if night.is_at_the_work() {
        set_aside::unfinished_work(night)?;
    }
    let repo = work_tree::repo_of(&night.project)?;
    let left_out = night.run().left_out_of_the_work_tree();
    let tree = repo.tree(&left_out)?;
    let run = night.run();
    let base = run.worker().base.as_ref().map(|base| &base.commit);
    for commit in run.branch.iter().map(|branch| &branch.tip).chain(base) {
        if repo.commit(commit)?.is_some() && repo.tree_of(commit, &left_out)?.whole == tree.whole {
            return Ok(());
        }
    }
    let name = format!("leftover-{}", clock::now().timestamp_millis());
    repo.keep(&git::kept_ref(&night.run().id, &name), &tree, None)?;
    Ok(())
}

/// Runs `setup` in a work tree in which no agent has worked since it was opened. No lock may be
/// held. Gives the files and folders that it wrote and that git does not ignore.
pub fn set_up(work_tree: &Project, config: &BranchConfig) -> Result<Vec<PathBuf>> {
    if config.setup.is_none() {
        return Ok(Vec::new());
    }
    let repo = work_tree::repo_of(work_tree)?;
    let before = untracked(&repo)?;
    if let Some(failure) = work_tree::run_setup(work_tree, config)? {
        return Err(Error::refused(format!(
            "the work tree could not be set up ({}). Mend `setup` under [branch], and try it \
             with `nightkit doctor`. It ended with:\n{}",
            failure.why, failure.output
        )));
    }
    let mut wrote: Vec<PathBuf> = untracked(&repo)?.difference(&before).cloned().collect();
    wrote.retain(|path| path.to_str().is_some() && !work_tree.is_own(path, None));
    if wrote.len() > WRITTEN_LIMIT {
        return Err(Error::refused(format!(
            "`setup` wrote {} that git does not ignore, such as {}; add them to .gitignore",
            text::count(wrote.len(), "file"),
            wrote[0].display()
        )));
    }
    Ok(wrote)
}

/// What git neither tracks nor ignores, from the project's folder. A new folder stands for its
/// files.
fn untracked(repo: &Repo) -> Result<BTreeSet<PathBuf>> {
    let list =
        repo.git("ls-files -z --others --directory --no-empty-directory --exclude-standard --");
    let listed = list.arg(repo.pathspec()).bytes()?;
    let paths = fields(&listed).filter_map(|path| as_path(path).strip_prefix(&repo.prefix).ok());
    Ok(paths.map(|path| path.components().collect()).collect())
}
