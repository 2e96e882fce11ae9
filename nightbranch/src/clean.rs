//! `clean`: remove the work tree, merged branches and old kept work. Unmerged work stays.

use std::collections::BTreeMap;
use std::path::Path;

use nightkit_core::base::units::Size;
use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::ids;
use nightkit_core::model::ids::WorkerId;
use nightkit_core::model::run::Branch;
use nightkit_core::store::night::Night;
use nightkit_core::store::tracing::Survey;
use nightkit_core::store::vault::Vault;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::work_tree;
use nightkit_core::{Exit, Result};
use walkdir::WalkDir;

use crate::merge;
use crate::morning::Morning;

pub fn clean(home: &Project) -> Result<Exit> {
    let morning = Morning::take_over(home, "`nightbranch clean`")?;
    // Once a merged branch is gone, less is left to show that it was merged.
    if !morning.repo.is_on(&morning.branch)? {
        merge::record_merged_work(&morning)?;
    }

    let night = morning.night()?;
    let vault = night.vault.clone();
    let branches = branches_of_all_runs(&night)?;
    drop(night);

    let mut report = Vec::new();
    report.extend(remove_work_trees(home, &vault)?);
    for branch in branches {
        report.extend(delete_if_merged(&morning.repo, &branch)?);
    }
    let pruned = morning
        .repo
        .prune_all_but(0, &morning.run.id, clock::now())?;
    if pruned > 0 {
        report.push(format!(
            "let go of {} of old kept work, which `git gc` will free",
            text::count(pruned, "ref")
        ));
    }
    if report.is_empty() {
        report.push("there is nothing to remove".into());
    }
    for line in report {
        cli::say(line);
    }
    Ok(Exit::Yes)
}

fn remove_work_trees(home: &Project, vault: &Vault) -> Result<Option<String>> {
    let mut removed: u64 = 0;
    let mut freed = 0;
    let of_workers = WorkerId::all().map(|worker| vault.tree_of(home, worker));
    for work_tree in of_workers.chain([vault.trial_tree(home)]) {
        if let Some(top) = &work_tree.git_top
            && top.exists()
        {
            freed += size_of(top).0;
            removed += 1;
            work_tree::remove(&work_tree)?;
        }
    }
    let size = Size(freed).rounded();
    Ok(match removed {
        0 => None,
        1 => Some(format!("removed the work tree, which frees {size}")),
        many => Some(format!("removed {many} work trees, which frees {size}")),
    })
}

fn size_of(folder: &Path) -> Size {
    let entries = WalkDir::new(folder).into_iter().flatten();
    Size(
        entries
            .filter_map(|entry| entry.metadata().ok())
            .map(|file| file.len())
            .sum(),
    )
}

/// A name that was used again stands for its newest branch.
fn branches_of_all_runs(night: &Night) -> Result<Vec<Branch>> {
    let mut by_name = BTreeMap::new();
    for folder in night.vault.runs()? {
        // A run whose record cannot be read keeps its branch.
        if let Ok(run) = folder.state()
            && let Some(branch) = run.branch
        {
            by_name.insert(branch.name.clone(), branch);
        }
    }
    Ok(by_name.into_values().collect())
}

/// Says what became of the branch, if it still exists.
fn delete_if_merged(repo: &Repo, branch: &Branch) -> Result<Option<String>> {
    let name = &branch.name;
    let (Some(tip), Some(head)) = (repo.branch_tip(name)?, repo.commit("HEAD")?) else {
        return Ok(None);
    };
    if repo.is_checked_out(name)? {
        return Ok(Some(format!("kept {name}, which is checked out")));
    }
    if !repo.contains(&head, &tip)? {
        let unmerged = Survey::take(repo, branch, &head)?.unmerged().len();
        if unmerged > 0 {
            return Ok(Some(format!(
                "kept {name}, with {} that you have not merged",
                text::count(unmerged, "commit")
            )));
        }
        // It may be the only branch to have the commits that it began on, or some that were merged
        // into it.
        if repo.has_merges(&head, &tip)? || !repo.contains(&head, &branch.base)? {
            return Ok(Some(format!(
                "kept {name}, which has commits that your branch lacks"
            )));
        }
    }
    repo.delete_branch(name, &tip)?;
    Ok(Some(format!(
        "deleted the merged branch {name}, which was at {}",
        ids::short(&tip)
    )))
}
