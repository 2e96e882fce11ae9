//! The conversations of an episode, and how much of each one's running totals is new.

use nightkit_core::base::clock::Time;
use nightkit_core::base::text;
use nightkit_core::base::units::Money;
use nightkit_core::model::run::{CacheUse, Conversation, Spend, Tokens};
use nightkit_core::sys::agents::{
    Agent, DollarTotals, KnownSession, ModelCall, ModelTokens, Usage,
};

use crate::ledger::CallLedger;
use crate::prices::Prices;

const MOST_SESSIONS: usize = 200;
const LONGEST_ID: usize = 200;

/// One conversation. A command may hold several, one after the other.
pub struct Session {
    agent: Agent,
    id: String,
    /// Whether the output named it. Otherwise only a transcript in this folder suggests that it is
    /// ours.
    is_named: bool,
    model: Option<String>,
    has_answered: bool,
    has_uncounted_call: bool,
    ledger: CallLedger,
    /// Its running totals before this episode, as its transcript has them and as the record does.
    earlier_in_transcript: Option<Usage>,
    earlier_in_record: Usage,
    /// Its running totals now.
    totals: Usage,
    /// What the agent's own bills come to for this episode.
    billed: Usage,
}

impl Session {
    pub fn agent(&self) -> Agent {
        self.agent
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether a model has answered, so that having no counts does not mean that it was free.
    pub fn has_answered(&self) -> bool {
        self.has_answered
    }

    pub fn has_counts(&self) -> bool {
        self.ledger.has_counts()
    }

    pub fn spend(&self, prices: &Prices) -> Spend {
        let spend = self.ledger.spend(prices);
        if self.has_uncounted_call {
            return spend.with_uncounted_calls();
        }
        spend
    }

    /// What the record keeps, so that an episode that resumes it is billed only for what is new.
    pub fn conversation(&self) -> Option<Conversation> {
        if self.id.is_empty() {
            return None;
        }
        Some(Conversation {
            id: self.id.clone(),
            usd: self.totals.usd,
            tokens: self.totals.tokens,
        })
    }

    pub fn set_model(&mut self, model: Option<String>) {
        self.model = model;
    }

    pub fn mark_answered(&mut self) {
        self.has_answered = true;
    }

    pub fn mark_uncounted_call(&mut self) {
        self.has_uncounted_call = true;
    }

    pub fn set_earlier_usage(&mut self, usage: Option<Usage>) {
        self.earlier_in_transcript = usage;
    }

    fn earlier_usage(&self) -> Usage {
        self.earlier_in_transcript.unwrap_or(self.earlier_in_record)
    }

    pub fn add_call(&mut self, mut call: ModelCall, prices: &Prices, now: Time) {
        if call.model.is_none() {
            call.model.clone_from(&self.model);
        }
        self.ledger.add_call(call, prices, now);
    }

    pub fn set_dollar_totals(&mut self, totals: &DollarTotals, now: Time) {
        let is_first_bill = self.billed.usd == Money::ZERO;
        match totals.since_last_result {
            // A first bill with nothing new in it, though a call was made, has not been filled in.
            Some(new) if new.usd > Money::ZERO || totals.made_no_call || !is_first_bill => {
                self.billed.usd = self.billed.usd + new.usd;
                self.billed.tokens = self.billed.tokens.plus(new.tokens);
            }
            _ => self.billed = self.growth_in_this_episode(totals),
        }
        let tokens = totals.tokens_apart.unwrap_or(self.billed.tokens);
        self.ledger.set_bill(self.billed.usd, tokens.total(), now);
        self.totals = totals.conversation;
        if self.billed.usd > Money::ZERO {
            // The bill covers every call, whether or not its own counts could be read.
            self.has_uncounted_call = false;
        }
    }

    fn growth_in_this_episode(&self, totals: &DollarTotals) -> Usage {
        let earlier = self.earlier_usage();
        let total = totals.conversation;
        // A total that has not grown, though a call was made, is not the same conversation's.
        let is_resumed =
            total.usd > earlier.usd || (total.usd == earlier.usd && totals.made_no_call);
        if !is_resumed {
            return total;
        }
        Usage {
            usd: total.usd - earlier.usd,
            tokens: total.tokens.minus(earlier.tokens),
        }
    }

    pub fn set_conversation_tokens(&mut self, total: Tokens) {
        let earlier = self.earlier_usage().tokens;
        // A total that has not grown is not the same conversation's.
        let tokens = if total.total() > earlier.total() {
            total.minus(earlier)
        } else {
            total
        };
        self.totals.tokens = total;
        self.set_episode_tokens(vec![ModelTokens {
            model: None,
            tokens,
        }]);
    }

    pub fn raise_conversation_tokens(&mut self, total: Tokens) {
        self.totals.tokens = self.totals.tokens.larger_of_each(total);
    }

    pub fn add_episode_tokens(&mut self, tokens: Tokens) {
        let model = self.model.clone();
        self.ledger
            .add_to_token_total(ModelTokens { model, tokens });
    }

    pub fn set_episode_tokens(&mut self, mut totals: Vec<ModelTokens>) {
        for total in &mut totals {
            if total.model.is_none() {
                total.model.clone_from(&self.model);
            }
        }
        self.ledger.set_token_totals(totals);
    }
}

/// How many sessions there are. When that changes, there may be more transcripts to find.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct SessionCounts {
    pub known: usize,
    pub named: usize,
}

pub struct Sessions {
    all: Vec<Session>,
    /// The totals that the conversations of earlier episodes ended with.
    earlier: Vec<Conversation>,
    /// Whether a tool call has run an agent, whose conversation no output names.
    has_nested_agent: bool,
}

impl Sessions {
    pub fn new(earlier: Vec<Conversation>) -> Self {
        Self {
            all: Vec::new(),
            earlier,
            has_nested_agent: false,
        }
    }

    /// The session with this id, which is added if it is new. Past the limit, later ones share the
    /// last.
    pub fn entry(&mut self, agent: Agent, id: &str) -> &mut Session {
        let id = text::clip(id, LONGEST_ID);
        let found = self
            .all
            .iter()
            .position(|session| session.agent == agent && session.id == id);
        if found.is_none() && self.all.len() < MOST_SESSIONS {
            self.all.push(self.new_session(agent, id.into()));
        }
        let index = found.unwrap_or(self.all.len() - 1);
        &mut self.all[index]
    }

    fn new_session(&self, agent: Agent, id: String) -> Session {
        let earlier_in_record = match self.earlier.iter().find(|earlier| earlier.id == id) {
            Some(earlier) if !id.is_empty() => Usage {
                usd: earlier.usd,
                tokens: earlier.tokens,
            },
            _ => Usage::default(),
        };
        Session {
            agent,
            id,
            is_named: false,
            model: None,
            has_answered: false,
            has_uncounted_call: false,
            ledger: CallLedger::default(),
            earlier_in_transcript: None,
            earlier_in_record,
            totals: Usage::default(),
            billed: Usage::default(),
        }
    }

    /// Notes that the output has named a session, and gives its id. With no `id` it means the
    /// agent's latest.
    pub fn name(&mut self, agent: Agent, id: Option<String>) -> String {
        let id = id.unwrap_or_else(|| {
            let latest = self
                .all
                .iter()
                .rfind(|session| session.agent == agent && session.is_named);
            latest.map(|session| session.id.clone()).unwrap_or_default()
        });
        self.entry(agent, &id).is_named = true;
        id
    }

    pub fn expect_nested_agent(&mut self) {
        self.has_nested_agent = true;
    }

    pub fn any_is_named(&self) -> bool {
        self.all.iter().any(|session| session.is_named)
    }

    /// Whether the output has had an event of this agent.
    pub fn has_named(&self, agent: Agent) -> bool {
        self.all
            .iter()
            .any(|session| session.is_named && session.agent == agent)
    }

    /// The agent of the session that the output has named last.
    pub fn latest_named(&self) -> Option<Agent> {
        let latest = self.all.iter().rfind(|session| session.is_named)?;
        Some(latest.agent)
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.all.iter().any(|session| session.id == id)
    }

    pub fn counts(&self) -> SessionCounts {
        SessionCounts {
            known: self.all.len(),
            named: self.all.iter().filter(|session| session.is_named).count(),
        }
    }

    pub fn known_to(&self, agent: Agent) -> Vec<KnownSession<'_>> {
        let of_agent = self.all.iter().filter(|session| session.agent == agent);
        of_agent
            .map(|session| KnownSession {
                id: &session.id,
                is_named: session.is_named,
            })
            .collect()
    }

    /// Whether the episode may have a session that its output does not name.
    pub fn may_have_unnamed(&self) -> bool {
        self.has_nested_agent || !self.any_is_named()
    }

    /// The sessions that are this episode's: those that the output named, and those found if it may
    /// have left some out.
    pub fn own(&self) -> impl Iterator<Item = &Session> {
        let takes_unnamed = self.may_have_unnamed();
        self.all
            .iter()
            .filter(move |session| session.is_named || (takes_unnamed && session.has_counts()))
    }

    /// The conversation that the command itself held: the last that was named, or else the last
    /// that was found.
    pub fn main(&self) -> Option<&Session> {
        self.all
            .iter()
            .rfind(|session| session.is_named)
            .or_else(|| self.own().last())
    }

    /// The use of the prompt cache, by the agents that say how long theirs lives.
    pub fn cache_use(&self) -> Option<CacheUse> {
        let mut sum: Option<CacheUse> = None;
        for session in self
            .own()
            .filter(|session| session.agent.reports_cache_life())
        {
            let used = session.ledger.cache_use();
            let sum = sum.get_or_insert_default();
            sum.tokens = sum.tokens.plus(used.tokens);
            sum.long_gaps.extend(used.long_gaps);
        }
        sum
    }
}
