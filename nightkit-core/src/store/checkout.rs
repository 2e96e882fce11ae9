//! What a night in place has done to the person's checkout, and the ways to undo it.

use std::path::{Path, PathBuf};

use super::night::Night;
use crate::Result;
use crate::base::{cli, text};
use crate::model::paths;
use crate::model::run::{Event, Run, WipedWork};
use crate::model::tree::{self, SavedTree};
use crate::sys::git::{self, Repo};
use crate::sys::project::Project;

/// How many wiped files the record names.
const FILES_NAMED: usize = 20;
/// The last name of the ref that keeps them.
const WIPED_WORK: &str = "uncommitted";

/// Whether the ref `name` keeps wiped work of the person's.
pub fn keeps_wiped_work(name: &str) -> bool {
    name.rsplit('/').next() == Some(WIPED_WORK)
}

/// Notes which of the work that was uncommitted at the run's start is no longer in the files.
pub fn note_wiped_work(night: &mut Night) -> Result<()> {
    let run = night.run();
    if run.own_branch().is_some() || (run.has_stopped() && run.checkout.wiped.is_none()) {
        return Ok(());
    }
    let (Some(start), Some(repo)) = (run.life.first_tree().cloned(), Repo::of(&night.project)?)
    else {
        return Ok(());
    };
    let wiped = wiped_files(night, &repo, &start)?;
    let kept = git::kept_ref(&night.run().id, WIPED_WORK);
    let names = wiped.iter().take(FILES_NAMED);
    let work = (!wiped.is_empty()).then(|| WipedWork {
        files: names.map(|path| path.display().to_string()).collect(),
        count: wiped.len() as u64,
        kept: kept.clone(),
    });
    // What goes after the stop is the person's own doing.
    let is_news = work != night.run().checkout.wiped && (work.is_none() || night.run().is_going());
    if !is_news {
        return Ok(());
    }
    if work.is_some() {
        let base = repo.base_of_uncommitted(&start)?;
        repo.set_aside(&kept, &base, &wiped, &start.commit)?;
        cli::say(format!(
            "your uncommitted work in {} is gone from the files. This brings it back:\n    {}",
            text::some_paths(&wiped),
            tree::bring_back_command(&kept)
        ));
    }
    night.note(Event::UncommittedWiped { work })
}

/// They are from the top of the repository.
fn wiped_files(night: &mut Night, repo: &Repo, start: &SavedTree) -> Result<Vec<PathBuf>> {
    let Some(now) = night.tree()? else {
        return Ok(Vec::new());
    };
    let mut wiped = repo.wiped_since(start, &now)?;
    wiped.retain(|path| {
        !is_by_product(night.run(), path.strip_prefix(&repo.prefix).unwrap_or(path))
    });
    Ok(wiped)
}

fn is_by_product(run: &Run, path: &Path) -> bool {
    let by_products = &run.by_products;
    let mut known = by_products
        .outputs
        .iter()
        .chain(&by_products.written_by_checks);
    paths::is_cache(path) || known.any(|other| other == path)
}

/// If the run is ending on a tree that fails, keeps the way from that tree, `end`, to the good one.
pub(super) fn keep_the_way_back(night: &mut Night, end: &SavedTree) -> Result<()> {
    let run = night.run();
    let (Some(gate), Some(good)) = (&run.evidence().last_gate, &run.evidence().good) else {
        return Ok(());
    };
    if run.own_branch().is_some() || run.is_no_worse_than_baseline(gate) {
        return Ok(());
    }
    let Some(repo) = Repo::of(&night.project)? else {
        return Ok(());
    };
    let changes = night.changes(&end.tree, &good.tree)?;
    if changes.is_empty() {
        return Ok(());
    }
    let kept = git::kept_ref(&run.id, "last-good");
    repo.set_aside(&kept, &end.commit, &repo.paths_of(&changes), &good.commit)?;
    night.note(Event::WayBackKept { kept })
}

/// The warning, with its command, if the checkout still has the failing work that `run` ended on.
pub fn warning_of_failing_work(project: &Project, run: &Run) -> Result<Option<String>> {
    let (Some(kept), Some(repo)) = (&run.checkout.way_back, Repo::of(project)?) else {
        return Ok(None);
    };
    if !repo.is_still_to_bring_back(kept)? {
        return Ok(None);
    }
    Ok(Some(format!(
        "the last night ended on work that fails its checks, and that work is still in the files. \
         A new night would excuse those failures. This goes back to the last good tree:\n    {}",
        tree::bring_back_command(kept)
    )))
}
