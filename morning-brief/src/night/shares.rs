//! Each agent's share of the night: what it finished, and what it cost.

use std::collections::BTreeMap;

use nightkit_core::base::units::Money;
use nightkit_core::model::ids::TaskId;
use nightkit_core::model::run::{EpisodeEnd, Run};

use super::history::{Certainty, RunHistory};

#[derive(Default)]
pub struct AgentShare<'a> {
    pub name: &'a str,
    pub episodes: u64,
    /// How many of them the provider turned away.
    pub turned_away: u64,
    /// The tasks that are still finished, in the order of the list.
    pub finished: Vec<&'a TaskId>,
    pub usd: Money,
    pub tokens: u64,
    pub certainty: Certainty,
}

/// The share of each `[[agent]]`, in the order of the config. There are none if the loop named its
/// own agent all night.
pub fn all<'a>(history: &'a RunHistory, run: &'a Run) -> Vec<AgentShare<'a>> {
    let mut by_name = BTreeMap::<&str, AgentShare>::new();
    for ending in history.endings() {
        if let Some(name) = &ending.listed_as {
            by_name.entry(name).or_default().add_episode(ending);
        }
    }
    if by_name.is_empty() {
        return Vec::new();
    }
    for task in run.tasks.all() {
        if task.state.is_finished()
            && let Some(name) = history.finished_by.get(&task.id)
        {
            by_name.entry(name).or_default().finished.push(&task.id);
        }
    }

    let mut shares = Vec::new();
    for agent in run.roster.agents() {
        let name = agent.name();
        let share = by_name.remove(name).unwrap_or_default();
        shares.push(AgentShare { name, ..share });
    }
    // These were taken out of the config during the run.
    for (name, share) in by_name {
        shares.push(AgentShare { name, ..share });
    }
    shares
}

impl AgentShare<'_> {
    fn add_episode(&mut self, ending: &EpisodeEnd) {
        self.episodes += 1;
        self.turned_away += u64::from(ending.was_turned_away());
        self.usd = self.usd + ending.spend.usd;
        self.tokens = self.tokens.saturating_add(ending.spend.tokens);
        self.certainty = self.certainty.max(Certainty::of(ending));
    }
}
