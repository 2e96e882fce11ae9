//! Taking finished work through the queue: merge it onto the work ahead, have the gate run on that,
//! and land it or send it back. The vault is locked only to look and to record.

use std::process::Stdio;
use std::time::{Duration, Instant};

use super::night::Night;
use super::places;
use super::vault::{RunFolder, Vault};
use super::{landing, open};
use crate::base::{cli, clock};
use crate::model::ids::{TreeId, WorkerId};
use crate::model::run::{Event, MergeVerdict, Place, QueuedMerge, Run, SentBack, Turn};
use crate::sys::git::MarkedTree;
use crate::sys::project::Project;
use crate::sys::{process, work_tree};
use crate::{Context, Error, Exit, Result};

const CALL: &str = "landing";
/// Each merge after the first follows a failure ahead, or a lost place.
const MOST_MERGES: u32 = 4 * WorkerId::MOST;
/// How often a waiting worker looks whether the one ahead has finished, and how often at the record.
const GLANCE: Duration = Duration::from_millis(10);
const LOOK: Duration = Duration::from_millis(500);
/// A worker that is first for this long goes to the back, so that it holds nobody up.
const LONGEST_TURN: Duration = Duration::from_hours(2);

/// What became of the worker's finished work.
#[derive(PartialEq)]
pub enum Landing {
    /// It has landed, or there was none.
    Done,
    /// It is unfinished again.
    SentBack,
}

/// Lands the selected worker's finished work, if it has any.
pub fn land(mut night: Night) -> Result<Landing> {
    places::enter(&mut night)?;
    landing::land(&mut night)?;
    if night.run().worker().unlanded.is_none() {
        night.save()?;
        return Ok(Landing::Done);
    }
    let work_tree = night.project.clone();
    let worker = night.run().worker_id();
    let vault = night.vault.clone();
    night.save()?;
    drop(night);

    let _alive = vault.show_life(worker)?;
    let _in_the_queue = vault.lock_landing(worker)?;
    for _ in 0..MOST_MERGES {
        if let Some(landing) = take_a_turn(&work_tree)? {
            return Ok(landing);
        }
    }
    Err(Error::refused(format!(
        "the work was merged {MOST_MERGES} times, and never had its turn; run `nightbranch land` again"
    )))
}

/// Merges and gates the work once, unless it is clear by now what becomes of it.
fn take_a_turn(work_tree: &Project) -> Result<Option<Landing>> {
    let mut night = open::for_the_loop(work_tree, CALL)?;
    if let Some(landing) = settle(&mut night)? {
        return Ok(Some(landing));
    }
    let (mut night, turn) = await_turn(night)?;
    let place = night.run().queue.place_of(night.run().worker_id());
    let onto = match (turn, place.and_then(|place| place.merge.clone())) {
        (Turn::MergeOnto(tree), _) => tree,
        (Turn::First, Some(merge)) if merge.is_clean() => merge.onto,
        (Turn::First, Some(merge)) => {
            send_back(&mut night, &merge.tree, SentBack::Conflict(merge.conflicts))?;
            return Ok(Some(Landing::SentBack));
        }
        _ => return Ok(None),
    };
    let merge = merge_onto(&mut night, onto)?;
    let left_out = night.run().left_out();
    drop(night);
    // A conflict with work that has yet to land may not be one in the end.
    if merge.is_clean() {
        work_tree::repo_of(work_tree)?.move_files_to(&merge.tree, &left_out)?;
        run_the_gate(work_tree)?;
    }
    Ok(None)
}

/// Acts on what the gate has said. If it has said nothing, sees that the work is in the queue.
fn settle(night: &mut Night) -> Result<Option<Landing>> {
    landing::land(night)?;
    let run = night.run();
    let Some(work) = run.worker().unlanded.clone() else {
        night.save()?;
        let was_given_up = night.run().has_stopped();
        return Ok(Some(if was_given_up {
            Landing::SentBack
        } else {
            Landing::Done
        }));
    };
    if run.has_stopped() || !night.project.is_work_tree() {
        landing::land_or_give_up(night)?;
        return Ok(Some(Landing::SentBack));
    }
    let place = run.queue.place_of(run.worker_id());
    let is_first = turn_of(run, &night.project)? == Turn::First;
    match (place.and_then(|place| place.merge.clone()), work.merged) {
        (
            Some(merge),
            Some(MergeVerdict {
                gate,
                objection: Some(objection),
                ..
            }),
        ) if is_first => {
            let mut failed = gate.checks;
            failed.retain(|check| !check.hidden && !check.is_accepted());
            send_back(night, &merge.tree, SentBack::Red { objection, failed })?;
            return Ok(Some(Landing::SentBack));
        }
        _ if place.is_some() => return Ok(None),
        _ => {}
    }
    let Some(commit) = landing::own_commit(night)? else {
        night.record(Event::Landed { commit: None })?;
        return Ok(Some(Landing::Done));
    };
    night.record(Event::Queued { commit })?;
    Ok(None)
}

fn merge_onto(night: &mut Night, onto: TreeId) -> Result<QueuedMerge> {
    let commit = landing::own_commit(night)?.unwrap_or_default();
    let repo = work_tree::repo_of(&night.project)?;
    let MarkedTree { tree, conflicts } = repo.merge_onto(&commit, &onto)?;
    // The record is JSON, which holds only names that are text.
    let names = conflicts.iter().map(|path| path.to_string_lossy());
    let merge = QueuedMerge {
        onto,
        tree,
        conflicts: names.map(|name| name.into_owned().into()).collect(),
    };
    night.record(Event::Merged(merge.clone()))?;
    Ok(merge)
}

/// The gate records what it makes of the merge, once that is first in the queue.
fn run_the_gate(work_tree: &Project) -> Result<()> {
    let mut gate = process::sibling("verify-gate");
    gate.arg("--merged").current_dir(&work_tree.root);
    let status = gate
        .stdin(Stdio::null())
        .status()
        .context("run", "verify-gate")?;
    let answers = [Exit::Yes, Exit::No, Exit::Later].map(|exit| Some(exit as i32));
    if answers.contains(&status.code()) {
        return Ok(());
    }
    Err(Error::refused(
        "the gate could not run on the merged work, so it has not landed. `nightbranch land` tries \
         again",
    ))
}

/// Leaves `merged` in the files, as unfinished work on top of the tip.
fn send_back(night: &mut Night, merged: &TreeId, why: SentBack) -> Result<()> {
    let run = night.run();
    let tip = run.tip();
    let repo = work_tree::repo_of(&night.project)?;
    repo.move_files_to(merged, &run.left_out())?;
    work_tree::stand_on(&night.project, &tip)?;

    let tip_tree = repo.tree_of(&tip, &run.left_out())?;
    let work = repo.changes(&tip_tree.id, &repo.tree(&run.left_out())?.id)?;
    let tip_tree = tip_tree.with_later_changes(repo.paths_of(&work));
    let saved = repo.keep(&night.kept_ref("task"), &tip_tree, None)?;
    cli::say(format!(
        "the work goes back to its agent: {}",
        why.in_words()
    ));
    night.forget_tree();
    night.record(Event::SentBack {
        saved: saved.into(),
        why,
    })
}

/// Waits until the worker has something to do in the queue. The lock is let go meanwhile.
pub fn await_turn(mut night: Night) -> Result<(Night, Turn)> {
    // It ends, since each worker ahead either moves on or is put out of the queue.
    loop {
        let worker = night.run().worker_id();
        for dead in stalled_ahead(&night.vault, night.run())? {
            night.note_for(dead, &Event::LeftQueue)?;
        }
        night.save()?;
        let turn = turn_of(night.run(), &night.project)?;
        if turn != Turn::Wait {
            return Ok((night, turn));
        }
        let next = night.run().queue.ahead_of(worker).last();
        let lookout = Lookout {
            project: night.project.clone(),
            vault: night.vault.clone(),
            folder: night.folder().clone(),
            next_ahead: next.map_or(worker, |place| place.worker),
        };
        drop(night);
        lookout.sleep_until_the_queue_moves()?;
        night = open::for_the_loop(&lookout.project, CALL)?;
    }
}

fn turn_of(run: &Run, project: &Project) -> Result<Turn> {
    let (Some(branch), Some(_)) = (run.own_branch(), run.queue.place_of(run.worker_id())) else {
        return Ok(Turn::NotQueued);
    };
    let tip = work_tree::repo_of(project)?.whole_tree_of(&branch.tip)?;
    Ok(run.queue.turn_of(run.worker_id(), &tip))
}

/// The workers ahead whose `land` has died, and the first if it has been that for too long.
fn stalled_ahead(vault: &Vault, run: &Run) -> Result<Vec<WorkerId>> {
    let mut stalled = Vec::new();
    for (index, Place { worker, since, .. }) in
        run.queue.ahead_of(run.worker_id()).iter().enumerate()
    {
        let is_overdue = index == 0 && clock::between(*since, clock::now()) > LONGEST_TURN;
        if is_overdue || !vault.is_landing(*worker)? {
            stalled.push(*worker);
        }
    }
    Ok(stalled)
}

/// What a waiting worker keeps an eye on, with no lock.
struct Lookout {
    project: Project,
    vault: Vault,
    folder: RunFolder,
    next_ahead: WorkerId,
}

impl Lookout {
    fn sleep_until_the_queue_moves(&self) -> Result<()> {
        let mut looked = Instant::now();
        while self.vault.is_landing(self.next_ahead)? {
            std::thread::sleep(GLANCE);
            if looked.elapsed() < LOOK {
                continue;
            }
            let mut run = self.folder.state()?;
            run.select_worker(self.project.worker());
            let is_stalled = !stalled_ahead(&self.vault, &run)?.is_empty();
            if is_stalled || turn_of(&run, &self.project)? != Turn::Wait {
                break;
            }
            looked = Instant::now();
        }
        Ok(())
    }
}
