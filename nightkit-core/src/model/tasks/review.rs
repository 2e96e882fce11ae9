//! Comparing the agent's two copies of the list with the frozen one: claims, proposals and rewrites.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Layout, OnMalformed, SIZE_LIMIT, Task, TaskList, TaskState};
use crate::Result;
use crate::base::{files, text};
use crate::sys::project::Project;

const PROPOSAL_LIMIT: usize = 200;

/// What the agent has said about the tasks since the last look.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    /// Tasks claimed through `tasks.json`.
    pub claimed: Vec<String>,
    /// Tasks whose box was ticked, which claims them.
    pub ticked: Vec<String>,
    /// Tasks whose tick was taken away, which withdraws a claim.
    pub unticked: Vec<String>,
    /// Every task that the agent has added, old ones too.
    pub proposals: Vec<String>,
}

/// What the task file and `tasks.json` say now.
#[derive(Default)]
pub struct Review {
    /// The honest part.
    pub claims: Claims,
    /// How the task file was rewritten.
    pub in_mission: Vec<String>,
    /// How `tasks.json` was rewritten.
    pub in_published: Vec<String>,
    /// The task file's text.
    pub mission: Option<String>,
    /// Whether `tasks.json` is missing, or behind the list.
    pub stale: bool,
}

impl TaskList {
    /// Reads both files. One that cannot be read has been rewritten, except that `tasks.json` may simply be gone.
    pub fn review(&self, project: &Project) -> Review {
        let mut review = Review::default();
        if let Err(error) = self.review_mission(&project.root.join(&self.source), &mut review) {
            review
                .in_mission
                .push(format!("can no longer be read ({error})"));
        }
        if let Err(error) = self.review_published(&super::published(project), &mut review) {
            review
                .in_published
                .push(format!("can no longer be read ({error})"));
        }
        let mut seen = HashSet::new();
        review
            .claims
            .proposals
            .retain(|proposal| seen.len() < PROPOSAL_LIMIT && seen.insert(proposal.clone()));
        review
    }

    fn review_mission(&self, path: &Path, review: &mut Review) -> Result<()> {
        let Some(text) = files::read_text(path, SIZE_LIMIT)? else {
            review.in_mission.push("was removed".into());
            return Ok(());
        };
        let in_section = super::parse(path, &text, &self.layout, OnMalformed::Skip);
        // A task may have moved out of its section, such as to a heading for finished work.
        let whole_file = Layout {
            section: None,
            ..self.layout
        };
        let whole = self
            .layout
            .section
            .as_ref()
            .and_then(|_| super::parse(path, &text, &whole_file, OnMalformed::Skip).ok());
        let found = |now: &[Task]| pair(&self.tasks, now).iter().flatten().count();
        let wider = whole.filter(|whole| found(whole) > in_section.as_deref().map_or(0, found));
        let in_section =
            in_section.or_else(|error| wider.as_ref().map(|_| Vec::new()).ok_or(error))?;
        let now = wider.as_ref().unwrap_or(&in_section);
        for (task, index) in self.tasks.iter().zip(pair(&self.tasks, now)) {
            match index.map(|index| &now[index]) {
                None => review
                    .in_mission
                    .push(rewrite(task, "was removed or reworded")),
                Some(is) if is.verify != task.verify => {
                    review.in_mission.push(rewrite(task, "has another verify:"))
                }
                Some(is) if is.after != task.after => {
                    review.in_mission.push(rewrite(task, "has another after:"))
                }
                Some(is) if is.criteria != task.criteria => {
                    review.in_mission.push(rewrite(task, "has other criteria"))
                }
                Some(is) if !has_every_step(is, task) => {
                    review.in_mission.push(rewrite(task, "has lost a step"))
                }
                Some(is) if is.ticked && !task.ticked => review.claims.ticked.push(task.id.clone()),
                Some(is) if !is.ticked && task.ticked => {
                    review.claims.unticked.push(task.id.clone())
                }
                Some(_) => {}
            }
        }
        review
            .claims
            .proposals
            .extend(additions(&self.tasks, &in_section));
        review.mission = Some(text);
        Ok(())
    }

    fn review_published(&self, path: &Path, review: &mut Review) -> Result<()> {
        let Some(text) =
            files::read_text(path, 2 * SIZE_LIMIT)?.filter(|text| !text.trim().is_empty())
        else {
            review.stale = true;
            return Ok(());
        };
        let now = super::parse(path, &text, &Layout::default(), OnMalformed::Skip)?;
        for (task, index) in self.tasks.iter().zip(pair(&self.tasks, &now)) {
            match index.map(|index| now[index].ticked) {
                None => review
                    .in_published
                    .push(rewrite(task, "was removed or reworded")),
                Some(true) if task.state == TaskState::Open => {
                    review.claims.claimed.push(task.id.clone())
                }
                Some(passes) if passes != task.state.is_said_done() => review.stale = true,
                Some(_) => {}
            }
        }
        review.claims.proposals.extend(additions(&self.tasks, &now));
        Ok(())
    }

    /// Applies what the agent said. `from` is where the work stood when the run began. While it `holds` one task,
    /// it can claim no other but one with a `verify:`.
    pub fn apply(&mut self, claims: &Claims, from: Option<&String>, holds: Option<&String>) {
        let [claimed, ticked, unticked] =
            [&claims.claimed, &claims.ticked, &claims.unticked].map(HashSet::<&String>::from_iter);
        for task in &mut self.tasks {
            if unticked.contains(&task.id) {
                task.ticked = false;
                task.state = if task.state == TaskState::Claimed {
                    TaskState::Open
                } else {
                    task.state
                };
            }
            task.ticked |= ticked.contains(&task.id);
            let may_claim = holds.is_none_or(|held| *held == task.id || task.verify.is_some());
            if may_claim
                && task.state == TaskState::Open
                && (claimed.contains(&task.id) || ticked.contains(&task.id))
            {
                (task.state, task.claimed_from) = (TaskState::Claimed, from.cloned());
                task.history.has_empty_claim = false;
            }
        }
    }
}

fn rewrite(task: &Task, how: &str) -> String {
    format!(
        "task {} (\"{}\") {how}",
        task.id,
        text::clip(&task.description, 80)
    )
}

/// A step may have gained a note after its text.
fn has_every_step(now: &Task, frozen: &Task) -> bool {
    let mut present = Vec::from_iter(now.steps.iter().map(String::as_str));
    present.sort_unstable();
    frozen.steps.iter().all(|step| {
        let first_not_before = present.partition_point(|text| *text < step.as_str());
        present
            .get(first_not_before)
            .is_some_and(|text| text.starts_with(step))
    })
}

fn additions(frozen: &[Task], now: &[Task]) -> Vec<String> {
    let paired: HashSet<usize> = pair(frozen, now).into_iter().flatten().collect();
    let added = now
        .iter()
        .enumerate()
        .filter(|(index, task)| !paired.contains(index) && !task.dropped);
    added
        .map(|(_, task)| text::clip(&task.description, 500).into())
        .collect()
}

/// Where each frozen task stands in `now`: with the same text, or else with a note after it.
pub(super) fn pair(frozen: &[Task], now: &[Task]) -> Vec<Option<usize>> {
    let mut unpaired = HashMap::<&str, VecDeque<usize>>::new();
    frozen.iter().enumerate().for_each(|(index, task)| {
        unpaired
            .entry(&task.description)
            .or_default()
            .push_back(index)
    });
    let lengths: HashSet<usize> = unpaired.keys().map(|text| text.len()).collect();
    let (mut pairs, mut left) = (vec![None; frozen.len()], Vec::new());
    for (place, task) in now.iter().enumerate() {
        match unpaired
            .get_mut(task.description.as_str())
            .and_then(VecDeque::pop_front)
        {
            Some(index) => pairs[index] = Some(place),
            None => left.push((place, task.description.as_str())),
        }
    }
    for (place, text) in left {
        let ends = text
            .char_indices()
            .rev()
            .filter(|(end, next)| !next.is_alphanumeric() && lengths.contains(end));
        if let Some(index) = ends
            .into_iter()
            .find_map(|(end, _)| unpaired.get_mut(&text[..end])?.pop_front())
        {
            pairs[index] = Some(place);
        }
    }
    pairs
}
