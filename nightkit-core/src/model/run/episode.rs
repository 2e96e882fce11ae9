//! What the record keeps of an episode.

use serde::{Deserialize, Serialize};

use crate::base::clock::Time;
use crate::base::units::{Money, Percent};
use crate::model::ids::{ProcessId, TreeId, WorkId};

/// How an episode ended. `docs/episode.md` has the table.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Outcome {
    Ok,
    #[default]
    Failed,
    Fatal,
    RateLimited,
    Overloaded,
    Timeout,
    Stalled,
    Budget,
    Stopped,
    Crashed,
}

impl Outcome {
    /// Whether the provider turned it away, which is no fault of the work.
    pub fn is_limited(self) -> bool {
        matches!(self, Self::RateLimited | Self::Overloaded)
    }

    /// Whether it was ended from outside, in the middle of its work.
    pub(crate) fn is_cut(self) -> bool {
        matches!(
            self,
            Self::Timeout | Self::Stalled | Self::Budget | Self::Stopped | Self::Crashed
        )
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// Dollars and tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    /// What goes into the ledger. Unless `priced`, it is a guess on the high side, or nothing.
    pub usd: Money,
    /// Input, cache and output tokens together.
    pub tokens: u64,
    /// Whether `usd` is the whole cost.
    pub priced: bool,
    /// Whether some calls are in neither figure, since their counts could not be read.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_uncounted_calls: bool,
    /// The most dollars for a single model call.
    #[serde(rename = "dearest_usd")]
    pub largest_call_usd: Money,
    /// The most tokens in a single model call.
    #[serde(rename = "dearest_tokens")]
    pub largest_call_tokens: u64,
}

impl Spend {
    /// Both spends together.
    pub fn and(self, other: Self) -> Self {
        Self {
            usd: self.usd + other.usd,
            tokens: self.tokens.saturating_add(other.tokens),
            priced: self.priced && other.priced,
            has_uncounted_calls: self.has_uncounted_calls || other.has_uncounted_calls,
            largest_call_usd: self.largest_call_usd.max(other.largest_call_usd),
            largest_call_tokens: self.largest_call_tokens.max(other.largest_call_tokens),
        }
    }

    /// This spend, and more calls whose counts could not be read.
    pub fn with_uncounted_calls(self) -> Self {
        Self {
            priced: false,
            has_uncounted_calls: true,
            ..self
        }
    }

    /// Whether `tokens` is the whole count. None at all is that only for what is known to be free.
    pub(super) fn is_counted(self) -> bool {
        !self.has_uncounted_calls && (self.tokens > 0 || self.cost() == Some(Money::ZERO))
    }

    /// Its dearest call alone, or all of it if its calls were not seen one by one.
    pub(super) fn one_call(self) -> Self {
        if self.largest_call_tokens == 0 {
            return self;
        }
        Self {
            usd: self.largest_call_usd,
            tokens: self.largest_call_tokens,
            ..self
        }
    }

    /// The cost, if it is known.
    pub fn cost(self) -> Option<Money> {
        self.priced.then_some(self.usd)
    }

    /// Why so many more model `calls` may not be made under these caps, if they may not.
    pub fn exhausts(
        self,
        dollars: Option<Money>,
        tokens: Option<u64>,
        calls: u64,
    ) -> Option<String> {
        let no_room = |largest: String| {
            let more = match calls {
                1 => "another call".to_owned(),
                many => format!("{many} more calls"),
            };
            format!(", and {more} as dear as the dearest ({largest}) would not fit")
        };
        if let Some(cap) = dollars {
            let spent = || format!("{} of {cap} spent", self.usd);
            if self.usd >= cap {
                return Some(spent());
            }
            let needed = (0..calls).fold(self.usd, |sum, _| sum + self.largest_call_usd);
            if needed > cap {
                return Some(spent() + &no_room(self.largest_call_usd.to_string()));
            }
        }
        if let Some(cap) = tokens {
            let used = || format!("{} of {cap} tokens used", self.tokens);
            if self.tokens >= cap {
                return Some(used());
            }
            let room = self.largest_call_tokens.saturating_mul(calls);
            if self.tokens.saturating_add(room) > cap {
                return Some(used() + &no_room(self.largest_call_tokens.to_string()));
            }
        }
        None
    }
}

/// Tokens by how they are priced. No token is in two fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
}

impl Tokens {
    /// All of them.
    pub fn total(self) -> u64 {
        self.all_input().saturating_add(self.output)
    }

    /// All but the output.
    pub fn all_input(self) -> u64 {
        [self.cache_read, self.cache_write_5m, self.cache_write_1h]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }

    /// Both counts together.
    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    /// What this has beyond `other`, in each field.
    pub fn minus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }

    /// The larger of the two counts, in each field.
    pub fn larger_of_each(self, other: Self) -> Self {
        self.combine(other, u64::max)
    }

    fn combine(self, other: Self, with: fn(u64, u64) -> u64) -> Self {
        Self {
            input: with(self.input, other.input),
            output: with(self.output, other.output),
            cache_read: with(self.cache_read, other.cache_read),
            cache_write_5m: with(self.cache_write_5m, other.cache_write_5m),
            cache_write_1h: with(self.cache_write_1h, other.cache_write_1h),
        }
    }
}

/// The running totals of a conversation, which an agent reports again when the conversation is
/// resumed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Conversation {
    pub id: String,
    pub usd: Money,
    pub tokens: Tokens,
}

/// One window of a subscription.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Window {
    pub name: String,
    pub used: Percent,
    pub resets_at: Time,
}

/// How Claude Code's calls used the prompt cache.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CacheUse {
    /// The tokens of the calls that were seen one by one.
    pub tokens: Tokens,
    /// The gaps between two calls of one conversation that were longer than five minutes, in
    /// seconds.
    pub long_gaps: Vec<u64>,
}

/// What the agent's hook did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HookUse {
    /// Whether it answered at all.
    pub fired: bool,
    /// How often it asked for a checkpoint.
    pub nudges: u64,
    /// How many tool calls it denied.
    pub denials: u64,
}

/// A tool call that the agent's own CLI refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RefusedCall {
    /// What the agent wanted to run, without secrets.
    pub call: String,
    /// The words to add to the agent's command line so that it is allowed, if there are any.
    pub allow_with: Option<String>,
}

/// The beginning of an episode.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EpisodeStart {
    /// From 1 in each run.
    pub number: u64,
    /// The value of `NIGHTSHIFT_EPISODE`, by which its leftovers are known.
    pub marker: String,
    /// The process of `episode`.
    pub supervisor: Option<ProcessId>,
    /// The loop whose iteration it belongs to.
    pub shell: Option<ProcessId>,
    /// The command's first word. Its arguments may hold secrets.
    pub program: String,
    /// The name of its `[[agent]]`, unless the command line named the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listed_as: Option<String>,
    /// Where the work stood.
    #[serde(rename = "place")]
    pub work: WorkId,
    /// The tree from the top of the repository.
    pub whole_tree: Option<TreeId>,
}

/// The end of an episode.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EpisodeEnd {
    /// From 1 in each run.
    pub number: u64,
    /// How it ended.
    pub outcome: Outcome,
    /// Why, in a line.
    pub detail: String,
    /// `claude`, `codex` or `gemini`, if the output was one of theirs.
    pub agent: Option<String>,
    /// The name of its `[[agent]]`, unless the command line named the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listed_as: Option<String>,
    /// What it cost.
    pub spend: Spend,
    /// Whether it died before it had any figure, so that `spend` is taken from other episodes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub spend_is_borrowed: bool,
    /// The agent's conversation, with its totals if the agent gave them.
    pub conversation: Option<Conversation>,
    /// Whether it was refused in a way that a gateway in front of the provider may be behind.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub blames_gateway: bool,
    /// When the limit that ended it lifts.
    pub resets_at: Option<Time>,
    /// The subscription's windows, as last reported.
    pub windows: Vec<Window>,
    /// Its use of the prompt cache.
    pub cache: Option<CacheUse>,
    /// What the hook did.
    pub hook: HookUse,
    /// Whether the hook was installed for this agent, which worked, and yet it never fired.
    pub hook_skipped: bool,
    /// The tool calls that the agent's own CLI refused.
    pub refused: Vec<RefusedCall>,
    /// When it was last known to be running, if that was before it was recorded.
    pub last_seen: Option<Time>,
    /// How many checkpoints it left.
    pub checkpoints: u64,
    /// Whether it changed the tree.
    pub moved: bool,
    /// The ref that keeps its tree.
    pub kept: Option<String>,
    /// The file that keeps its output, from the project's folder.
    pub output: Option<String>,
}

impl EpisodeEnd {
    /// The agent's name in the config, or else that of its CLI.
    pub fn agent_name(&self) -> Option<&str> {
        self.listed_as.as_deref().or(self.agent.as_deref())
    }

    /// Whether the end was the provider's doing, and the night goes on with no limit used up.
    pub fn was_turned_away(&self) -> bool {
        self.outcome.is_limited() || (self.outcome == Outcome::Fatal && self.listed_as.is_some())
    }

    /// Whether its spend is borrowed, or some of its tokens have no price, and the dearest known rate
    /// stands in for one. That is good enough only for an `[[agent]]`, which may have taken over with
    /// nobody there to ask.
    pub fn is_estimated(&self) -> bool {
        let lacks_a_price = !self.spend.priced && self.spend.is_counted();
        self.spend_is_borrowed || (self.listed_as.is_some() && lacks_a_price)
    }

    /// Whether an `[[agent]]` was turned away with no sign of any work, and so cost nothing even if
    /// it reports no usage.
    pub fn never_got_through(&self) -> bool {
        let left_a_sign =
            self.agent.is_some() || self.spend.tokens > 0 || self.moved || self.checkpoints > 0;
        self.listed_as.is_some() && self.was_turned_away() && !left_a_sign
    }
}
