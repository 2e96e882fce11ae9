//! Asking the agent for a plan, and making its tasks the run's.

use std::collections::{HashMap, HashSet};

use super::night::Night;
use crate::base::{cli, text};
use crate::model::ids::TaskId;
use crate::model::run::{Draft, Event, Outcome, Run};
use crate::model::tasks::{Author, NewTask, Task};
use crate::{Error, Result};

/// How often a plan is asked for, where `max_tries` does not say.
const DEFAULT_TRIES: u64 = 3;

/// Asks the selected worker for a plan of up to `most` tasks, if the run needs one. A mission whose
/// plans keep failing is worked on without.
pub fn ask_if_due(night: &mut Night, most: u64) -> Result<()> {
    let run = night.run();
    let has_tries_left = run.planning.failures < run.max_tries().unwrap_or(DEFAULT_TRIES);
    if most > 0 && run.tasks.is_open_ended() && run.planning.draft.is_none() && has_tries_left {
        night.note(Event::PlanAsked { most })?;
    }
    Ok(())
}

/// Ends the selected worker's planning, if it is at that. `failing` has the `verify:` commands that
/// were seen to fail before any work, which are the only ones that can prove a task.
pub fn conclude(night: &mut Night, failing: &HashSet<&str>) -> Result<()> {
    let Some(draft) = night.run().own_draft().cloned() else {
        return Ok(());
    };
    if let Some(refusal) = refusal(night.run(), &draft) {
        return refuse(night, refusal);
    }
    let mut list = night.run().tasks.list.clone().unwrap_or_default();
    let mut ids = HashMap::<&TaskId, String>::new();
    let mut tasks: Vec<Task> = Vec::new();
    for drafted in &draft.list.tasks {
        let earlier = drafted.after.iter().filter_map(|id| ids.get(id));
        let new = NewTask {
            description: drafted.description.clone(),
            verify: drafted.verify.clone(),
            after: earlier.cloned().collect(),
        };
        let mut task = list
            .make_task(&new, Author::Agent)
            .map_err(Error::refused)?;
        task.idle_verify = task
            .verify
            .take_if(|command| !failing.contains(command.as_str()));
        ids.insert(&drafted.id, task.id.to_string());
        list.tasks.push(task.clone());
        tasks.push(task);
    }
    let mut message = format!("the agent's plan has {}:", text::count(tasks.len(), "task"));
    for task in &tasks {
        message += &format!("\n{}. {}", task.id, text::clip(&task.description, 100));
    }
    night.record(Event::Planned { tasks })?;
    cli::say(message);
    Ok(())
}

enum Refusal {
    /// The provider or a person cut its episode, so it uses up no try.
    HadNoChance,
    Because(String),
}

/// Half a plan would let the run end as complete with half the mission done.
fn refusal(run: &Run, draft: &Draft) -> Option<Refusal> {
    let worker = run.worker();
    if let Some(episode) = &worker.last_episode
        && episode.outcome != Outcome::Ok
    {
        if episode.was_turned_away() || episode.outcome == Outcome::Stopped {
            return Some(Refusal::HadNoChance);
        }
        let outcome = episode.outcome;
        return Some(Refusal::Because(format!(
            "its episode ended early ({outcome})"
        )));
    }
    if !draft.list.tasks.is_empty() {
        return None;
    }
    Some(Refusal::Because(match &draft.last_refusal {
        Some(why) => format!("it was empty, since {why}"),
        None => "it was empty: only `handoff add` puts a task into it".into(),
    }))
}

fn refuse(night: &mut Night, refusal: Refusal) -> Result<()> {
    let why = match refusal {
        Refusal::HadNoChance => None,
        Refusal::Because(why) => Some(why),
    };
    if let Some(why) = &why {
        cli::say(format!("the plan goes back to the agent: {why}"));
    }
    night.record(Event::PlanRefused { why })
}
