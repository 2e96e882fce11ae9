//! What a run has used up.

use serde::{Deserialize, Serialize};

use super::episode::{Conversation, Spend};
use super::event::Event;
use crate::base::units::Money;

const CONVERSATIONS_KEPT: usize = 20;

/// The counts of all workers together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// The spend, without that of running episodes.
    pub spent: Spend,
    /// Why that may be too low.
    pub cost_unknown: Option<String>,
    /// How many times the guard has said yes.
    pub iterations: u64,
    /// How many of those count toward no limit, because the provider turned their episode away.
    pub uncounted_iterations: u64,
    /// How many episodes have begun.
    pub episodes: u64,
    /// The totals of the latest conversations, the newest first.
    pub conversations: Vec<Conversation>,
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

    /// The iterations that count toward the limits.
    pub fn counted_iterations(&self) -> u64 {
        self.iterations.saturating_sub(self.uncounted_iterations)
    }

    /// Whether there has been neither an iteration nor an episode.
    pub fn is_untouched(&self) -> bool {
        self.iterations == 0 && self.episodes == 0
    }
}
