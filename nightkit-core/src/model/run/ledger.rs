//! What a run has used up.

use std::cmp;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::episode::{Conversation, EpisodeEnd, Outcome, Spend};
use super::event::Event;
use crate::base::units::Money;

const CONVERSATIONS_KEPT: usize = 20;

/// The counts of all workers together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// The spend, without that of running episodes.
    pub spent: Spend,
    /// Why its dollars may be too few.
    pub cost_unknown: Option<String>,
    /// Why its tokens may be too few.
    pub tokens_unknown: Option<String>,
    /// How many times the guard has said yes.
    pub iterations: u64,
    /// How many of those count toward no limit, because the provider turned their episode away.
    pub uncounted_iterations: u64,
    /// How many episodes have begun.
    pub episodes: u64,
    /// The totals of the latest conversations, the newest first.
    pub conversations: Vec<Conversation>,
    /// By the name of each `[[agent]]`. The agent of a command line has the empty name.
    contacts: BTreeMap<String, Contact>,
    /// By the same names, what [`Spend::one_call`] has come to at most.
    pub(super) dearest_calls: BTreeMap<String, Spend>,
}

/// How one agent has fared in reaching its model.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Contact {
    /// Whether it ever has.
    pub has_got_through: bool,
    /// How often since then it was refused by what may have been a gateway.
    pub gateway_refusals: u64,
}

impl Contact {
    const MADE: Self = Self {
        has_got_through: true,
        gateway_refusals: 0,
    };

    /// An episode that has used tokens has got through, however it ends.
    pub fn after_using(self, spend: Spend) -> Self {
        if spend.tokens > 0 { Self::MADE } else { self }
    }

    fn after(self, end: &EpisodeEnd) -> Self {
        if end.outcome == Outcome::Ok {
            return Self::MADE;
        }
        let mut contact = self.after_using(end.spend);
        contact.gateway_refusals += u64::from(end.blames_gateway);
        contact
    }
}

impl Ledger {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Opened(opening) => self.conversations.clone_from(&opening.conversations),
            Event::LogRead(read) => {
                let logged = Spend {
                    usd: read.usd.unwrap_or_default(),
                    tokens: read.tokens,
                    ..Spend::default()
                };
                self.spent = self.spent.and(logged);
            }
            Event::IterationBegan(_) => self.iterations += 1,
            Event::EpisodeBegan(start) => self.episodes = start.number,
            Event::EpisodeEnded(end) => {
                self.spent = self.spent.and(end.spend);
                let name = end.listed_as.clone().unwrap_or_default();
                if end.spend.priced || end.is_estimated() {
                    let call = end.spend.one_call();
                    let dearest = self.dearest_calls.entry(name.clone()).or_insert(call);
                    *dearest = cmp::max_by_key(*dearest, call, |call| call.usd);
                }
                let contact = self.contacts.entry(name).or_default();
                *contact = contact.after(end);
                if let Some(conversation) = &end.conversation {
                    self.remember(conversation);
                }
            }
            _ => {}
        }
    }

    fn remember(&mut self, conversation: &Conversation) {
        if conversation.tokens.total() == 0 && conversation.usd == Money::ZERO {
            return;
        }
        self.conversations
            .retain(|known| known.id != conversation.id);
        self.conversations.insert(0, conversation.clone());
        self.conversations.truncate(CONVERSATIONS_KEPT);
    }

    /// How the `[[agent]]` with this name has fared, or else the agent of the command line.
    pub fn contact(&self, listed_as: Option<&str>) -> Contact {
        let contact = self.contacts.get(listed_as.unwrap_or_default());
        contact.copied().unwrap_or_default()
    }

    /// The iterations that count toward the limits.
    pub fn counted_iterations(&self) -> u64 {
        self.iterations.saturating_sub(self.uncounted_iterations)
    }

    /// Whether there has been neither an iteration nor an episode.
    pub fn is_untouched(&self) -> bool {
        self.iterations == 0 && self.episodes == 0
    }
}
