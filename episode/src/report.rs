//! What the readers make of an agent's output: usage, limits and an outcome.

use nightkit_core::clock::Time;
use nightkit_core::process::Stream;
use nightkit_core::run::{CacheUse, Conversation, Outcome, Spend, Window};
use nightkit_core::text;
use nightkit_core::units::Percent;

use crate::agents;
use crate::ledger::{Call, Ledger};
use crate::prices::Prices;
use crate::refusals::Refusals;
use crate::split::Piece;

const SESSION_LIMIT: usize = 200;
/// One of these is near the start of every agent's result.
const RESULT_MARKS: [&str; 4] =
    [r#""type":"result""#, r#""type":"turn.failed""#, r#""is_error":"#, r#""total_cost_usd":"#];

/// One conversation. A command may hold several, one after the other.
#[derive(Default)]
pub struct Session {
    pub agent: &'static str,
    pub id: String,
    /// Whether the stream named it. Otherwise only a transcript in this folder suggests that it is ours.
    pub named: bool,
    pub model: Option<String>,
    pub ledger: Ledger,
    /// Whether a model has answered, so that having no counts does not mean that it was free.
    pub worked: bool,
    /// Its running totals before this episode, as the transcript has them.
    pub before: Option<Conversation>,
    /// Its running totals now.
    pub totals: Conversation,
    /// The sum of the agent's own figures for this episode.
    pub figured: Conversation,
}

/// An error in the agent's own fields.
#[derive(Clone, Debug, Default)]
pub struct Failure {
    /// What its kind alone settles.
    pub outcome: Option<Outcome>,
    pub status: Option<u64>,
    pub words: String,
}

#[derive(Default)]
pub struct Report {
    pub prices: Prices,
    /// The totals of conversations that earlier episodes ended with.
    pub earlier: Vec<Conversation>,
    pub began: Time,
    pub now: Time,
    pub sessions: Vec<Session>,

    /// Whether events come as they happen, so that silence means something.
    pub streams: bool,
    /// The agent's last word on how it went, unless it has gone back to work since.
    pub result: Option<Result<(), Failure>>,
    /// What the last error event of this turn said about its kind.
    pub error_kind: Option<Outcome>,
    /// The words of an error event that nothing has followed.
    pub last_error: Option<String>,
    /// Whether stdout has had a result that cannot be read, and no event since.
    pub torn: bool,
    /// Whether the output has had anything in the form of an event.
    pub has_events: bool,
    /// Whether stdout has had a line of plain text.
    pub has_text: bool,
    /// Whether a tool call has run an agent, whose conversation no stream names.
    pub nests: bool,
    pub background_tasks: usize,
    pub denied_calls: usize,
    pub refusals: Refusals,
    pub broken_events: u64,
    pub last_tool: Option<String>,
    /// The last line of stdout and of stderr that was not an event, the later one last.
    pub last_lines: Vec<(Stream, String)>,

    /// When the limit that the agent reported lifts.
    pub resets_at: Option<Time>,
    pub on_overage: bool,
    pub windows: Vec<Window>,
}

impl Report {
    /// The session with this id. Past the limit, later ones share the last.
    pub fn session(&mut self, agent: &'static str, id: &str) -> &mut Session {
        let id = text::clip(id, 200);
        let found = self.sessions.iter().position(|session| session.agent == agent && session.id == id);
        if found.is_none() && self.sessions.len() < SESSION_LIMIT {
            self.sessions.push(Session { agent, id: id.into(), ..Session::default() });
        }
        let index = found.unwrap_or(self.sessions.len() - 1);
        &mut self.sessions[index]
    }

    /// The id for an event of the stream, which may leave it to the events before.
    pub fn named(&mut self, agent: &'static str, id: Option<&str>) -> String {
        let latest = self.sessions.iter().rfind(|session| session.agent == agent && session.named);
        let id = id.map(String::from).or(latest.map(|session| session.id.clone())).unwrap_or_default();
        self.session(agent, &id).named = true;
        id
    }

    pub fn count(&mut self, agent: &'static str, id: &str, mut call: Call) {
        let (prices, now) = (std::mem::take(&mut self.prices), self.now);
        let session = self.session(agent, id);
        call.model = call.model.or(session.model.clone());
        session.ledger.count(call, &prices, now);
        self.prices = prices;
    }

    /// What a resumed conversation had run up before this episode.
    pub fn before(&mut self, agent: &'static str, id: &str) -> Conversation {
        let recorded = self.earlier.iter().find(|earlier| earlier.id == id && !id.is_empty()).cloned();
        self.session(agent, id).before.clone().or(recorded).unwrap_or_default()
    }

    pub fn window(&mut self, name: &str, percent: Option<f64>, resets_at: Option<Time>) {
        let Some((percent, resets_at)) = percent.zip(resets_at) else { return };
        self.windows.retain(|window| window.name != name);
        self.windows.truncate(10);
        // The nudge keeps 0.29 × 100 from reading as 28.
        let used = Percent((percent + 1e-6).clamp(0.0, 100.0) as u8);
        self.windows.push(Window { name: text::clip(name, 40).into(), used, resets_at });
    }

    pub fn tool(&mut self, name: &str, input: &serde_json::Value) {
        let what = ["command", "file_path", "path", "pattern", "description", "url"]
            .iter()
            .find_map(|key| input[key].as_str());
        self.nests |= input["command"].as_str().is_some_and(text::calls_agent);
        self.last_tool = Some(format!("{name} {}", what.unwrap_or_default()).trim().into());
    }

    /// Takes in a piece of the output. An event goes to the first reader that knows it.
    pub fn hear(&mut self, piece: Piece, stream: Stream) {
        match piece {
            Piece::Event(event) if self.is_quoted(event) => {}
            Piece::Event(event) => {
                self.torn &= !agents::ALL.iter().any(|agent| agent.event(event, self));
                if self.has_named_session() {
                    self.refusals.read(event);
                }
            }
            Piece::Broken => self.broken_events += u64::from(stream == Stream::Out),
            Piece::Line(line) => self.hear_line(stream, line),
        }
    }

    fn hear_line(&mut self, stream: Stream, line: &str) {
        if stream == Stream::Out {
            let is_result =
                line.starts_with(['{', '\u{feff}', '\x1b']) && RESULT_MARKS.iter().any(|it| line.contains(it));
            self.torn |= is_result && (self.has_named_session() || !self.has_text);
            self.has_text = true;
        }
        // Codex signs off with its count of tokens, after any error.
        if line != "tokens used" && !line.bytes().all(|byte| byte.is_ascii_digit() || byte == b',') {
            self.last_lines.retain(|(from, _)| *from != stream);
            self.last_lines.push((stream, line.into()));
        }
    }

    /// The sessions that are this episode's: those that the stream named, and those found if it may have left some out.
    pub fn own_sessions(&self) -> impl DoubleEndedIterator<Item = &Session> {
        let takes_found = self.may_have_unnamed_sessions();
        self.sessions.iter().filter(move |session| session.named || (takes_found && session.ledger.has_counts()))
    }

    /// The conversation that the command itself held.
    pub fn main_session(&self) -> Option<&Session> {
        self.own_sessions().max_by_key(|session| session.named)
    }

    pub fn may_have_unnamed_sessions(&self) -> bool {
        self.nests || !self.has_named_session()
    }

    /// Whether `event` is a line of a model's prose: the transcripts show an agent at work that has sent no event, and
    /// this is not of its session.
    fn is_quoted(&self, event: &serde_json::Value) -> bool {
        let id = event["session_id"].as_str().or(event["thread_id"].as_str());
        let could_be_first = id.is_some() && !self.has_text;
        !self.has_named_session()
            && !could_be_first
            && self.own_sessions().next().is_some()
            && !self.sessions.iter().any(|session| Some(session.id.as_str()) == id)
    }

    /// Whether the stream has had an event of this agent.
    pub fn has_begun(&self, agent: &str) -> bool {
        self.sessions.iter().any(|session| session.agent == agent && session.named)
    }

    pub fn has_named_session(&self) -> bool {
        self.sessions.iter().any(|session| session.named)
    }

    /// Whether the agent has given its result and has nothing running that would wake it.
    pub fn is_finished(&self) -> bool {
        self.result.is_some() && self.background_tasks == 0
    }

    /// A known agent that made no model call cost nothing. For any other command the cost is unknown.
    pub fn spend(&self) -> Spend {
        let spends = self.own_sessions().map(|session| {
            let (spend, counted) = (session.ledger.spend(&self.prices), session.ledger.has_counts());
            Spend { priced: spend.priced && (counted || !(session.worked || self.broken_events > 0)), ..spend }
        });
        spends.reduce(Spend::and).unwrap_or_default()
    }

    /// Only Claude Code says how long its cache lives.
    pub fn cache(&self) -> Option<CacheUse> {
        let uses = self
            .own_sessions()
            .filter(|session| session.agent == "claude")
            .map(|session| session.ledger.cache().clone());
        uses.reduce(|sum, more| CacheUse {
            tokens: sum.tokens.zip(more.tokens, u64::saturating_add),
            long_gaps: [sum.long_gaps, more.long_gaps].concat(),
        })
    }
}
