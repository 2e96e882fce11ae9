//! A run's life: it begins, its iterations end, it stops, and it is archived.

use chrono::Local;

use super::night::Night;
use super::places;
use super::vault::Mirror;
use super::{checkout, inspection, landing, outputs, recovery, rotation};
use crate::base::{cli, clock, secrets, text};
use crate::model::config::{AgentConfig, Limits};
use crate::model::ids::{ProcessId, TreeId};
use crate::model::run::{AgentListing, BegunBy, Event, Stop, StopReason, StopRequest};
use crate::model::stop_rules::StopCause;
use crate::sys::git::{self, Repo};
use crate::{Error, Result};

/// The most bytes of a stop's detail or a tool's error that are recorded.
pub(super) const TEXT_LIMIT: usize = 1000;

/// Notes that the run begins, on the tree as it stands.
pub fn begin(night: &mut Night, by: BegunBy) -> Result<()> {
    if by != BegunBy::Episode {
        outputs::note_all(night)?;
    }
    let mut project = None;
    if let Some(repo) = Repo::of(&night.project)? {
        project = git::give_identity(&repo)?;
        // A tree's stand-ins depend on the identity.
        night.forget_tree();
        repo.prune(&night.run().id, clock::now())?;
    }
    let saved = night.keep_tree("start")?;
    let work = night.work_id()?;
    night.note(Event::Begun {
        by,
        work,
        saved,
        project,
    })
}

/// Notes `limits` as the run's, if they are not already.
pub fn set_limits(night: &mut Night, limits: Limits) -> Result<()> {
    if limits == night.run().limits {
        return Ok(());
    }
    let mut until = None;
    if let (Some(time), Some(begun)) = (limits.until, &night.run().life.begun) {
        until = clock::next_time_of_day(begun.at, time.0, &Local);
    }
    night.note(Event::Limited {
        limits: limits.into(),
        until,
    })
}

/// Notes `agents` as the run's, if they are not already.
pub fn set_agents(night: &mut Night, agents: &[AgentConfig]) -> Result<()> {
    let agents: Vec<AgentListing> = agents.iter().map(AgentListing::of).collect();
    if night.run().roster.lists(&agents) {
        return Ok(());
    }
    night.note(Event::AgentsListed { agents })
}

/// Notes the end of the iteration of `caller`, and of any whose shell is gone. Those of other
/// living loops go on. `state` is what the `stuck` rule compares.
pub fn end_iterations(
    night: &mut Night,
    caller: Option<ProcessId>,
    state: Option<&str>,
) -> Result<()> {
    let tree = night.tree_id()?;
    for iteration in night.run().worker().open_iterations.clone() {
        let cooldown_from = match iteration.shell {
            Some(shell) if Some(shell) == caller || shell.is_ancestor() => clock::now(),
            Some(shell) if shell.is_alive() => continue,
            _ => {
                note_a_death_before_the_episode(night)?;
                // Under cron the work ended long before this call, and the cooldown counts from then.
                night.run().schedule.worked_at.min(clock::now())
            }
        };
        night.note(Event::IterationEnded {
            shell: iteration.shell,
            tree: tree.clone(),
            state: state.map(String::from),
            cooldown_from,
        })?;
    }
    Ok(())
}

/// Where the workers run `episode`, one whose loop has died before its own had started no agent. Its
/// lack of a bill must not stop the others.
pub(super) fn note_a_death_before_the_episode(night: &mut Night) -> Result<()> {
    let run = night.run();
    if run.has_several_workers() && run.worker().is_before_its_episode() && run.ledger.episodes > 0
    {
        night.note(Event::NoEpisode)?;
    }
    Ok(())
}

/// Records that a tool could not do its job, if a run is going.
pub fn record_tool_error(night: &mut Night, words: &str) -> Result<()> {
    if !night.run().is_going() {
        return night.save();
    }
    let text = text::clip(&secrets::mask(words), TEXT_LIMIT).into();
    night.record(Event::ToolError { text })
}

/// Stops the run at a person's word, when no loop is left to ask the guard. The seal gets its last
/// look first.
pub fn interrupt(night: &mut Night, why: &str) -> Result<()> {
    night.record(Event::StopRequested(StopRequest {
        text: why.into(),
        now: true,
    }))?;
    // Other workers' episodes end on that request, and the last loop records the stop.
    if night.run().has_stopped() || night.run().caps().other_episodes > 0 {
        return Ok(());
    }
    match inspection::inspect(night) {
        Err(Error::Stuck(why)) => cli::say(why),
        inspected => inspected?,
    }
    let cause = match night.run().tampering().first() {
        Some(finding) => StopCause::new(StopReason::Tampered, finding.in_words()),
        None => StopCause::new(StopReason::Requested, why),
    };
    stop(night, &cause)
}

/// Records that the run has stopped. The caller has just had the night inspected.
pub fn stop(night: &mut Night, cause: &StopCause) -> Result<()> {
    let tree = match &night.run().life.stopped {
        Some(earlier) if earlier.reason == cause.reason => return night.save(),
        Some(earlier) => earlier.tree.clone(),
        None => match keep_the_end(night) {
            // A run must be able to stop whatever is stuck.
            Err(Error::Stuck(why)) => {
                cli::say(format!("the run's last tree is not kept, since it {why}"));
                None
            }
            kept => kept?,
        },
    };
    let detail = text::clip(&cause.detail, TEXT_LIMIT).into();
    night.record(Event::Stopped(Stop {
        reason: cause.reason,
        detail,
        tree,
    }))
}

/// Keeps the tree that the run ends on, with the ways to undo its harm to the checkout.
fn keep_the_end(night: &mut Night) -> Result<Option<TreeId>> {
    if night.run().has_several_workers() {
        places::with_each(night, landing::land_or_give_up)?;
        return places::tree_of_the_tip(night).map(Some);
    }
    let Some(end) = night.keep_tree("end")? else {
        return Ok(None);
    };
    checkout::note_wiped_work(night)?;
    checkout::keep_the_way_back(night, &end)?;
    Ok(Some(end.tree))
}

/// Archives the run and opens the record of the next, with an empty log. That run has not begun
/// yet.
pub fn archive(night: &mut Night) -> Result<()> {
    let log_length = Mirror::open(&night.project, &night.folder().log())?.catch_up()?;
    rotation::rotate(night, night.run().tasks.list.clone(), log_length)?;
    recovery::catch_up(night)
}
