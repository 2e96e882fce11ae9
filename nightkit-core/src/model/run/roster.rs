//! The agents of `[[agent]]`: which of them rest, which are out, and whose turn it is.
//!
//! A limit or a dead login is the provider's and not one loop's, so this belongs to the run.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::backoff;
use super::episode::{EpisodeEnd, Outcome};
use super::event::{AgentListing, Event};
use super::schedule::ClockJump;
use super::stop::Wait;
use crate::base::clock::{self, Time};
use crate::model::config::Limits;

#[cfg(test)]
mod tests;

/// The run's agents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Roster {
    agents: Vec<ListedAgent>,
    /// When one of their episodes last ended, until an iteration follows it.
    last_ended: Option<Time>,
}

/// One agent, and what has befallen it in this run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedAgent {
    listing: AgentListing,
    out: Option<Dismissal>,
    /// Its latest rest, over or not.
    rest: Option<Wait>,
    /// How many of its episodes in a row were turned away. Each doubles the back-off.
    refusals: u64,
    /// Whether it was turned away with no reset named, and no agent has got through since. The
    /// others go first then, or a back-off that is shorter than a gate would never let them.
    is_in_doubt: bool,
}

/// Why an agent is out for the rest of the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dismissal {
    /// Since when.
    pub at: Time,
    /// Why, in a line.
    pub why: String,
    /// The file with the output of its last episode, from the project's folder.
    pub output: Option<String>,
}

/// Whether an agent can work at some moment.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Standing<'a> {
    Ready,
    Resting(Wait),
    Out(&'a Dismissal),
}

/// How much a try wants an agent, the most wanted first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Preference {
    /// Its `from_try` has come. The highest was meant for the hardest task.
    Due(Reverse<u64>),
    Plain,
    /// Its `from_try` is still to come, so it only stands in.
    NotYetDue,
}

impl Roster {
    /// The agents, in the order of the config.
    pub fn agents(&self) -> &[ListedAgent] {
        &self.agents
    }

    /// The agent for `this_try` of a task, unless all rest or are out at `now`.
    pub(super) fn choose(&self, this_try: u64, now: Time) -> Option<&ListedAgent> {
        let agents = self.agents.iter();
        let ready = agents.filter(|agent| agent.standing(now) == Standing::Ready);
        // Of equals, this gives the first in the config.
        ready.min_by_key(|agent| (agent.in_doubt_since(), agent.preference(this_try)))
    }

    /// Whether it has these agents and no others.
    pub(crate) fn lists(&self, listings: &[AgentListing]) -> bool {
        self.agents.iter().map(|agent| &agent.listing).eq(listings)
    }

    /// Why each agent is out, if all of them are.
    pub(crate) fn why_all_are_out(&self) -> Option<String> {
        let mut reasons = Vec::new();
        for agent in &self.agents {
            reasons.push(format!("{}: {}", agent.name(), agent.out.as_ref()?.why));
        }
        Some(format!("every agent is out. {}", reasons.join(". ")))
    }

    /// The wait until the first agent is back, over or not, if the last episode left none to turn
    /// to.
    pub(super) fn wait(&self) -> Option<Wait> {
        let from = self.last_ended?;
        let mut rests = Vec::new();
        for agent in self.agents.iter().filter(|agent| agent.out.is_none()) {
            // A back-off of no length counts too, so that `max_wait` ends an outage of them all.
            let rest = agent
                .rest
                .filter(|rest| rest.until > from || agent.is_in_doubt);
            rests.push(rest?);
        }
        let first_over = rests.into_iter().min_by_key(|rest| rest.until)?;
        Some(Wait {
            cause: first_over.cause,
            from,
            until: first_over.until.max(from),
        })
    }

    pub(super) fn apply(&mut self, at: Time, event: &Event, limits: &Limits) {
        match event {
            Event::AgentsListed { agents } => self.relist(agents),
            Event::AgentOut { name, why } => {
                if let Some(agent) = self.named(name) {
                    agent.dismiss(at, why, None);
                }
            }
            Event::EpisodeEnded(end) => self.end_episode(end.last_seen.unwrap_or(at), end, limits),
            Event::IterationBegan(_) => self.last_ended = None,
            // The iteration that found nobody has to wait like one that was turned away.
            Event::NoAgentFit => self.last_ended = Some(at),
            _ => {}
        }
    }

    pub(super) fn follow(&mut self, jump: ClockJump) {
        jump.shift(&mut self.last_ended);
        for agent in &mut self.agents {
            if let Some(rest) = &mut agent.rest {
                rest.from = jump.shifted(rest.from);
                rest.until = jump.shifted(rest.until);
            }
        }
    }

    fn named(&mut self, name: &str) -> Option<&mut ListedAgent> {
        self.agents.iter_mut().find(|agent| agent.name() == name)
    }

    fn relist(&mut self, listings: &[AgentListing]) {
        let mut agents = Vec::new();
        for listing in listings {
            agents.push(match self.named(&listing.name) {
                Some(known) if known.listing.command == listing.command => ListedAgent {
                    listing: listing.clone(),
                    ..known.clone()
                },
                _ => ListedAgent::new(listing.clone()),
            });
        }
        self.agents = agents;
    }

    fn end_episode(&mut self, at: Time, end: &EpisodeEnd, limits: &Limits) {
        let Some(name) = &end.listed_as else {
            return;
        };
        self.last_ended = Some(at);
        if !end.was_turned_away() {
            for agent in &mut self.agents {
                agent.is_in_doubt = false;
            }
        }
        if let Some(agent) = self.named(name) {
            agent.end_episode(at, end, limits);
        }
    }
}

impl ListedAgent {
    fn new(listing: AgentListing) -> Self {
        Self {
            listing,
            out: None,
            rest: None,
            refusals: 0,
            is_in_doubt: false,
        }
    }

    /// Its name in the config.
    pub fn name(&self) -> &str {
        &self.listing.name
    }

    /// Why it is out, if it is.
    pub fn dismissal(&self) -> Option<&Dismissal> {
        self.out.as_ref()
    }

    /// Whether it can work at `now`.
    pub fn standing(&self, now: Time) -> Standing<'_> {
        match (&self.out, self.rest) {
            (Some(dismissal), _) => Standing::Out(dismissal),
            (None, Some(rest)) if rest.until > now => Standing::Resting(rest),
            (None, _) => Standing::Ready,
        }
    }

    /// The same, as a sentence.
    pub fn standing_in_words(&self, now: Time) -> String {
        let name = self.name();
        match self.standing(now) {
            Standing::Ready => format!("{name} is ready"),
            Standing::Resting(rest) => format!(
                "{name} rests until {}, waiting for {}",
                clock::local(rest.until, now),
                rest.cause.words()
            ),
            Standing::Out(dismissal) => format!("{name} is out for this run: {}", dismissal.why),
        }
    }

    fn in_doubt_since(&self) -> Option<Time> {
        let rest = self.rest?;
        self.is_in_doubt.then_some(rest.from)
    }

    fn preference(&self, this_try: u64) -> Preference {
        match self.listing.from_try {
            Some(from) if from <= this_try => Preference::Due(Reverse(from)),
            Some(_) => Preference::NotYetDue,
            None => Preference::Plain,
        }
    }

    fn dismiss(&mut self, at: Time, why: &str, output: Option<String>) {
        let why = why.to_owned();
        self.out.get_or_insert(Dismissal { at, why, output });
    }

    fn end_episode(&mut self, at: Time, end: &EpisodeEnd, limits: &Limits) {
        if end.outcome == Outcome::Fatal {
            self.dismiss(at, &end.detail, end.output.clone());
        }
        let mut rests = backoff::for_quota(limits, end, at);
        if end.outcome.is_limited() {
            self.refusals += 1;
            self.is_in_doubt = end.resets_at.is_none_or(|reset| reset <= at);
            rests.extend(backoff::after_failure(limits, end, at, self.refusals));
        } else {
            self.refusals = 0;
        }
        // Another worker's episode may have begun a longer rest while this one ran.
        rests.extend(self.rest);
        self.rest = rests.into_iter().max_by_key(|rest| rest.until);
    }
}
