//! A last look at the seal and the tree, and the gate as it will be recorded.

use std::path::PathBuf;

use nightkit_core::Result;
use nightkit_core::base::cli;
use nightkit_core::base::files::{self, Durability};
use nightkit_core::model::config::Charter;
use nightkit_core::model::ids::WorkId;
use nightkit_core::model::run::Gate;
use nightkit_core::model::tasks::TaskState;
use nightkit_core::store::inspection;
use nightkit_core::store::night::Night;
use nightkit_core::sys::git::Repo;

use crate::before::Before;
use crate::findings::Findings;
use crate::judge::{self, TaskFacts};
use crate::old_tests::OldTestsJudge;
use crate::request::AfterFailure;
use crate::tally::KnownResults;
use crate::work::Trees;
use crate::{charter, inline_tests, inner_repositories, plan};

/// How many of the files that the baseline's checks wrote go into the record.
const WRITTEN_LIMIT: usize = 1000;

/// Gathers the last facts, has `judge` say what they mean, and keeps the tree if it is good.
pub fn conclude(night: &mut Night, before: &Before, findings: Findings) -> Result<Gate> {
    let Findings {
        mut gate,
        runs,
        own_checks,
        old_tests,
    } = findings;
    if !gate.tampered {
        // The checks run the agent's code, which could have changed the protected files.
        inspection::inspect(night)?;
        gate.tampered = night.run().is_tampered_with();
    }

    let work = before.run.work_id(before.tree_id());
    let trees = Trees::after_the_checks(night, before.tree.as_ref())?;
    if let Some(trees) = &trees {
        note_breaches(&mut gate, night, &before.config.charter, trees)?;
        note_what_the_checks_left(&mut gate, night, trees);
        gate.idle = is_idle(night, trees)?;
        if night.run().own_branch().is_some() {
            gate.litter = trees.litter(night)?;
            gate.with_markers = files_with_markers(night, trees)?;
            inner_repositories::refuse_work_in_them(&mut gate, night, trees)?;
        }
    } else {
        gate.work_without_git = Some(work.clone());
    }

    let has_own_work = has_own_work(night, trees.as_ref(), &work)?;
    let facts = TaskFacts {
        own_checks: &own_checks,
        work: &work,
        has_own_work,
    };
    let mut run = before.run.clone();
    run.follow_the_person(night.run());
    judge::decide_tasks(&mut gate, &run, &facts);
    gate.verdict = judge::verdict(&gate);

    if night.run().is_going() && night.run().is_good(&gate) {
        if let Some(trees) = &trees {
            keep_good_tree(&mut gate, night, before, trees)?;
        }
        if let Some(old_tests) = &old_tests {
            note_the_tests(
                &mut gate,
                night,
                before,
                old_tests,
                &before.plan.known_results(&runs),
            )?;
        }
    }

    let hidden_output = plan::hidden_output(&runs);
    if !hidden_output.is_empty() {
        files::replace(
            &night.folder().hidden_output(),
            hidden_output,
            Durability::Lazy,
        )?;
    }
    Ok(gate)
}

fn note_breaches(gate: &mut Gate, night: &Night, charter: &Charter, trees: &Trees) -> Result<()> {
    let run = night.run();
    if !run.is_going() || charter.tier().is_none() {
        return Ok(());
    }
    let (Some(base), Some(good)) = (run.protection.base(), &run.evidence().good) else {
        return Ok(());
    };
    let since_start = night.changes(&base.tree, &trees.found.id)?;
    let since_good = night.changes(&good.tree, &trees.found.id)?;
    gate.tier = charter.tier();
    gate.breaches = charter::breaches(charter, &since_start, &since_good);
    Ok(())
}

fn note_what_the_checks_left(gate: &mut Gate, night: &Night, trees: &Trees) {
    gate.left = Some(trees.left.id.clone());
    if !trees.left_is_as_judged() {
        cli::say(
            "files changed while the checks ran, so the evidence is for the tree as it was \
             before them",
        );
    } else if trees.left.id != trees.found.id {
        gate.trees.push(trees.left.id.clone());
    }
    if night.run().is_before_work() {
        for change in trees.written.iter().take(WRITTEN_LIMIT) {
            // The record is JSON, which holds only names that are text.
            if change.path.to_str().is_some() {
                gate.written_by_checks.push(change.path.clone());
            }
        }
    }
}

fn files_with_markers(night: &Night, trees: &Trees) -> Result<Vec<PathBuf>> {
    let last_finished = night.run().evidence().last_finished.work.tree();
    match (Repo::of(&night.project)?, last_finished) {
        (Some(repo), Some(from)) => repo.files_with_markers(from, &trees.found.id),
        _ => Ok(Vec::new()),
    }
}

/// Whether the iteration has changed nothing.
fn is_idle(night: &Night, trees: &Trees) -> Result<bool> {
    let run = night.run();
    let Some(begun) = &run.life.begun else {
        return Ok(false);
    };
    match run
        .worker()
        .tree_before_iteration
        .as_ref()
        .or(begun.work.tree())
    {
        Some(began_on) if run.is_going() => Ok(!trees.has_moved_since(night, began_on)?),
        _ => Ok(false),
    }
}

/// Whether there is work since a task was last finished, and since the held task began.
fn has_own_work(night: &Night, trees: Option<&Trees>, work: &WorkId) -> Result<bool> {
    let run = night.run();
    if !run.has_begun() || run.tasks.in_state(TaskState::Claimed).next().is_none() {
        return Ok(false);
    }
    let has_work_since = |earlier: &WorkId| match (trees, earlier.tree()) {
        (Some(trees), Some(earlier)) => trees.has_work_since(night, earlier),
        _ => Ok(earlier != work),
    };
    let last_finished = &run.evidence().last_finished.work;
    if !has_work_since(last_finished)? {
        return Ok(false);
    }
    match &run.worker().assignment {
        Some(assignment) if assignment.work != *last_finished => has_work_since(&assignment.work),
        _ => Ok(true),
    }
}

/// Keeps the tree that a rollback would go back to.
fn keep_good_tree(gate: &mut Gate, night: &Night, before: &Before, trees: &Trees) -> Result<()> {
    if !before.speaks_for_tasks() && before.request.after_failure != AfterFailure::RollBack {
        return Ok(());
    }
    let Some(repo) = Repo::of(&night.project)? else {
        return Ok(());
    };
    let run = night.run();
    let tree = if trees.left_is_as_judged() || run.is_before_work() {
        trees.left.clone()
    } else {
        trees
            .found
            .clone()
            .with_later_changes(repo.paths_of(&trees.written))
    };
    let name = if run.is_before_work() {
        "baseline"
    } else {
        "good"
    };
    let earlier = run.evidence().good.as_ref();
    gate.good = Some(repo.keep(&night.kept_ref(name), &tree, earlier)?);
    Ok(())
}

/// Notes what later gates hold the work to, now that its tree is good.
fn note_the_tests(
    gate: &mut Gate,
    night: &Night,
    before: &Before,
    old_tests: &OldTestsJudge,
    results: &KnownResults,
) -> Result<()> {
    let run = night.run();
    if !run.finishes_work(gate) {
        gate.old_tests = Some(old_tests.after_a_good_tree(results)?);
        return Ok(());
    }
    gate.old_tests = Some(old_tests.after_finished_work(&before.plan, results, gate)?);
    if !run.is_before_work()
        && let Some(from) = run.evidence().last_finished.work.tree()
        && let Some(tree) = before.tree_id()
        && let Some(repo) = Repo::of(&night.project)?
    {
        gate.edited_inline_tests = inline_tests::edited(&repo, &before.config.gate, from, tree)?;
    }
    Ok(())
}
