//! The one fold of an agent's events, which gives its usage, its limits and its result.

use std::path::Path;
use std::time::Duration;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::run::{Conversation, Outcome, RefusedCall, Spend};
use nightkit_core::sys::agents::{
    self, Agent, AgentEvent, AgentFailure, OutputEvents, PlainLine, ReadText, ToolCall, Transcript,
    TranscriptContext,
};
use nightkit_core::sys::process::Stream;
use serde_json::Value;

use crate::prices::Prices;
use crate::refusals::Refusals;
use crate::sessions::{Session, Sessions};
use crate::subscription::Subscription;

const MOST_ERRANDS: usize = 20;

/// A model call that failed, with no work since.
pub struct Setback {
    pub failure: AgentFailure,
    at: Time,
    /// When the agent will make it again, if it has said.
    pub retry_at: Option<Time>,
}

/// An agent that prints only text, and the reader of that.
struct TextAgent {
    agent: Agent,
    reader: Box<dyn ReadText>,
}

/// The agent's last word on how it went.
pub enum AgentResult {
    Success,
    Failure(AgentFailure),
}

/// An object of the output, as the agent that recognized it reads it.
pub struct Recognized {
    agent: Agent,
    output: OutputEvents,
}

impl Recognized {
    /// Whether it has totals, which are to be set against the calls that the transcripts show.
    pub fn has_totals(&self) -> bool {
        self.output.events.iter().any(|event| {
            matches!(
                event,
                AgentEvent::DollarTotals(_)
                    | AgentEvent::ConversationTokens(_)
                    | AgentEvent::EpisodeTokens(_)
            )
        })
    }
}

struct LastLine {
    stream: Stream,
    text: String,
}

/// What the output has had beside events.
#[derive(Default)]
struct PlainOutput {
    /// Whether stdout has had a line of plain text.
    has_text: bool,
    /// Whether stdout has had something that began as an event and cannot be read.
    has_broken_event: bool,
    /// Whether stdout has had a result that cannot be read, and no event since.
    has_unreadable_result: bool,
    /// At most one for each stream, the later one last.
    last_lines: Vec<LastLine>,
}

/// How far the agent has come.
#[derive(Default)]
struct WorkProgress {
    is_streamed: bool,
    /// None again when it goes back to work.
    result: Option<AgentResult>,
    setback: Option<Setback>,
    reply_error: Option<Outcome>,
    last_error: Option<String>,
    background_tasks: usize,
    last_tool: Option<String>,
    sandbox_failure: Option<String>,
}

pub struct EpisodeReport {
    prices: Prices,
    began: Time,
    now: Time,
    sessions: Sessions,
    progress: WorkProgress,
    plain: PlainOutput,
    subscription: Subscription,
    refusals: Refusals,
    text_agent: Option<TextAgent>,
    errands: Vec<String>,
}

/// Taking in what happens.
impl EpisodeReport {
    /// `earlier` are the totals that the conversations of earlier episodes ended with.
    pub fn new(prices: Prices, earlier: Vec<Conversation>, began: Time) -> Self {
        Self {
            prices,
            began,
            now: began,
            sessions: Sessions::new(earlier),
            progress: WorkProgress::default(),
            plain: PlainOutput::default(),
            subscription: Subscription::default(),
            refusals: Refusals::default(),
            text_agent: None,
            errands: Vec::new(),
        }
    }

    /// Sets the time of all that is taken in from here on.
    pub fn set_time(&mut self, now: Time) {
        self.now = now;
    }

    /// Has `object` read by the agent that spoke last, if that can go on so, or else by any that
    /// knows it.
    pub fn recognize(&self, object: &Value) -> Option<Recognized> {
        let continues =
            |agent: &Agent| self.sessions.has_named(*agent) && agent.continues_own_output(object);
        let agent = self.sessions.latest_named().filter(continues).or_else(|| {
            let mut all = agents::ALL.iter().copied();
            all.rfind(|agent| agent.is_own_output(object) || continues(agent))
        })?;
        Some(Recognized {
            agent,
            output: agent.read_output(object),
        })
    }

    pub fn add_output(&mut self, Recognized { agent, output }: Recognized) {
        if self.text_agent.is_some() {
            // It is the model's prose, or else an agent whose transcripts show what it cost.
            return self.sessions.expect_nested_agent();
        }
        if self.is_quoted(output.session.as_deref()) {
            return;
        }
        let session = self.sessions.name(agent, output.session);
        self.plain.has_unreadable_result = false;
        self.progress.is_streamed |= output.is_streamed;
        self.progress.last_error = None;
        for event in output.events {
            self.apply(agent, &session, event);
        }
    }

    /// Whether an object is only a line of a model's prose: the transcripts show an agent at work
    /// that has sent no event, and this one is not of its session.
    fn is_quoted(&self, session: Option<&str>) -> bool {
        if self.sessions.any_is_named() || self.sessions.own().next().is_none() {
            return false;
        }
        let Some(session) = session else {
            return true;
        };
        // Before any text, it may be the first event of another agent in the same folder.
        self.plain.has_text && !self.sessions.has_id(session)
    }

    pub fn add_transcript_line(
        &mut self,
        agent: Agent,
        transcript: &mut Transcript,
        cwd: &Path,
        line: &Value,
    ) {
        let context = TranscriptContext {
            cwd,
            began: self.began,
            sessions: self.sessions.known_to(agent),
        };
        let Some(read) = agent.read_transcript(line, transcript, &context) else {
            return;
        };
        for event in read.events {
            self.apply(agent, &read.session, event);
        }
    }

    /// An error's message counts as a line, even in the JSON of a command that is not known.
    pub fn add_unknown_object(&mut self, stream: Stream, object: &Value) {
        let error = if object["type"] == "error" && object["error"].is_null() {
            object
        } else {
            &object["error"]
        };
        if let Some(words) = error["message"].as_str().or(error.as_str()) {
            self.set_last_line(stream, words);
        }
    }

    pub fn add_broken_event(&mut self, stream: Stream) {
        self.plain.has_broken_event |= stream == Stream::Out;
    }

    pub fn add_line(&mut self, stream: Stream, line: &str) {
        if stream == Stream::Out {
            self.read_as_text(line);
            if self.text_agent.is_none() {
                self.note_if_torn_event(line);
            }
            self.plain.has_text = true;
        }
        if stream == Stream::Err && is_phrase(line, PlainLine::NotLoggedIn) {
            self.set_back(AgentFailure {
                outcome: Some(Outcome::Fatal),
                status: None,
                words: line.into(),
            });
        }
        if !is_phrase(line, PlainLine::SignOff) {
            self.set_last_line(stream, line);
        }
    }

    fn set_last_line(&mut self, stream: Stream, line: &str) {
        self.plain.last_lines.retain(|last| last.stream != stream);
        self.plain.last_lines.push(LastLine {
            stream,
            text: line.into(),
        });
    }

    fn read_as_text(&mut self, line: &str) {
        if self.text_agent.is_none() && self.sessions.own().next().is_none() {
            self.text_agent = agents::ALL.iter().find_map(|&agent| {
                let reader = agent.text_reader(line)?;
                Some(TextAgent { agent, reader })
            });
        }
        self.add_text_events(|reader| reader.read_line(line));
    }

    /// Takes in what a reader of text has held back.
    pub fn end_output(&mut self) {
        self.add_text_events(|reader| reader.finish());
    }

    fn add_text_events(&mut self, read: impl FnOnce(&mut dyn ReadText) -> Vec<AgentEvent>) {
        let Some(TextAgent { agent, reader }) = &mut self.text_agent else {
            return;
        };
        let (agent, events) = (*agent, read(reader.as_mut()));
        let session = self.sessions.name(agent, None);
        for event in events {
            self.apply(agent, &session, event);
        }
    }

    fn note_if_torn_event(&mut self, line: &str) {
        let could_be_event = self.sessions.any_is_named() || !self.plain.has_text;
        self.plain.has_unreadable_result |= could_be_event && looks_like_result(line);
        if let Some(agent) = self.sessions.latest_named() {
            let session = self.sessions.name(agent, None);
            self.add_torn_line(agent, &session, line);
        }
    }

    /// Takes a line of a session's output or transcript that is no JSON, and may have had a call's
    /// counts.
    pub fn add_torn_line(&mut self, agent: Agent, session: &str, line: &str) {
        if agent.call_mark().is_some_and(|mark| line.contains(mark)) {
            self.apply(agent, session, AgentEvent::UncountedCall);
        }
    }

    fn apply(&mut self, agent: Agent, id: &str, event: AgentEvent) {
        let now = self.now;
        match event {
            AgentEvent::Working => {
                self.progress.result = None;
                self.progress.setback = None;
            }
            AgentEvent::BackgroundTasks(count) => self.progress.background_tasks = count,
            AgentEvent::ReplyError(outcome) => self.progress.reply_error = outcome,
            AgentEvent::Error(words) => self.progress.last_error = Some(words),
            AgentEvent::Setback(failure) => self.set_back(failure),
            AgentEvent::RetriesIn(wait) => self.expect_retry(wait),
            AgentEvent::Finished => self.finish(agent, id),
            AgentEvent::Succeeded => {
                self.progress.reply_error = None;
                self.progress.result = Some(AgentResult::Success);
            }
            AgentEvent::Failed(mut failure) => {
                if failure.words.is_empty() {
                    failure = self.failure_behind(failure);
                }
                failure.outcome = failure.outcome.or(self.progress.reply_error.take());
                self.progress.result = Some(AgentResult::Failure(failure));
            }

            AgentEvent::ToolCalled(call) => self.add_tool_call(call),
            AgentEvent::ToolBlocked { id: call_id, by } => {
                self.refusals.add_blocked(agent, call_id, by)
            }
            AgentEvent::ToolsDenied(calls) => self.refusals.add_denied(agent, &calls),
            AgentEvent::SandboxFailed(words) => self.progress.sandbox_failure = Some(words),
            AgentEvent::Errand(line) => {
                if self.errands.len() < MOST_ERRANDS && !self.errands.contains(&line) {
                    self.errands.push(line);
                }
            }

            AgentEvent::Model(model) => self.session(agent, id).set_model(model),
            AgentEvent::Answered => self.session(agent, id).mark_answered(),
            AgentEvent::UncountedCall => self.session(agent, id).mark_uncounted_call(),
            AgentEvent::ModelCalled(call) => {
                // A transcript may show a call only after the setback that followed it.
                let is_past = |setback: &mut Setback| call.at.is_none_or(|at| at > setback.at);
                self.progress.setback.take_if(is_past);
                self.sessions
                    .entry(agent, id)
                    .add_call(call, &self.prices, now)
            }
            AgentEvent::DollarTotals(totals) => {
                self.session(agent, id).set_dollar_totals(&totals, now)
            }
            AgentEvent::ConversationTokens(total) => {
                self.session(agent, id).set_conversation_tokens(total)
            }
            AgentEvent::ConversationTokensSoFar(total) => {
                self.session(agent, id).raise_conversation_tokens(total)
            }
            AgentEvent::EpisodeTokens(totals) => self.session(agent, id).set_episode_tokens(totals),
            AgentEvent::MoreEpisodeTokens(more) => self.session(agent, id).add_episode_tokens(more),
            AgentEvent::EarlierUsage(usage) => self.session(agent, id).set_earlier_usage(usage),

            AgentEvent::Overage => self.subscription.begin_overage(),
            AgentEvent::LimitReached { resets_at } => self.subscription.reach_limit(resets_at),
            AgentEvent::WithinLimits => self.subscription.lift_limit(),
            AgentEvent::Window(window) => self.subscription.set_window(window),
        }
    }

    fn session(&mut self, agent: Agent, id: &str) -> &mut Session {
        self.sessions.entry(agent, id)
    }

    fn set_back(&mut self, failure: AgentFailure) {
        self.progress.setback = Some(Setback {
            failure,
            at: self.now,
            retry_at: None,
        });
    }

    /// What a result with no words of its own stands for.
    fn failure_behind(&mut self, bare: AgentFailure) -> AgentFailure {
        match self.progress.setback.take() {
            Some(setback) => setback.failure,
            None => AgentFailure {
                words: "it ended with an error".into(),
                ..bare
            },
        }
    }

    /// A wait whose cause has not been given is taken to be for a rate limit.
    fn expect_retry(&mut self, wait: Duration) {
        let failure = match self.progress.setback.take() {
            Some(setback) => setback.failure,
            None => AgentFailure {
                outcome: Some(Outcome::RateLimited),
                status: None,
                words: "the provider has turned it away".into(),
            },
        };
        self.progress.setback = Some(Setback {
            failure,
            at: self.now,
            retry_at: Some(clock::after(self.now, wait)),
        });
    }

    fn finish(&mut self, agent: Agent, id: &str) {
        if let Some(setback) = self.progress.setback.take() {
            self.progress.result = Some(AgentResult::Failure(setback.failure));
        } else {
            self.session(agent, id).mark_answered();
            self.progress.result = Some(AgentResult::Success);
        }
    }

    fn add_tool_call(&mut self, call: ToolCall) {
        if call.command.as_deref().is_some_and(agents::is_called_in) {
            self.sessions.expect_nested_agent();
        }
        let subject = call
            .command
            .as_deref()
            .or(call.target.as_deref())
            .unwrap_or_default();
        self.progress.last_tool = Some(format!("{} {subject}", call.tool).trim().into());
        self.refusals.remember(call);
    }
}

/// What has happened so far.
impl EpisodeReport {
    pub fn began(&self) -> Time {
        self.began
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn sessions(&self) -> &Sessions {
        &self.sessions
    }

    pub fn subscription(&self) -> &Subscription {
        &self.subscription
    }

    /// Whether events come as they happen, so that silence means something.
    pub fn is_streamed(&self) -> bool {
        self.progress.is_streamed
    }

    pub fn result(&self) -> Option<&AgentResult> {
        self.progress.result.as_ref()
    }

    /// The failed call that the agent has not got past, if it has given no result.
    pub fn setback(&self) -> Option<&Setback> {
        if self.result().is_some() {
            return None;
        }
        self.progress.setback.as_ref()
    }

    /// The command lines that an agent with no shell has asked for, each once.
    #[expect(dead_code)]
    pub fn errands(&self) -> &[String] {
        &self.errands
    }

    pub fn has_unreadable_result(&self) -> bool {
        self.plain.has_unreadable_result
    }

    pub fn has_background_work(&self) -> bool {
        self.progress.background_tasks > 0
    }

    /// Whether the agent has given its result and has nothing running that would wake it.
    pub fn is_finished(&self) -> bool {
        self.result().is_some() && !self.has_background_work()
    }

    /// The kind of error that the latest reply was.
    pub fn reply_error(&self) -> Option<Outcome> {
        self.progress.reply_error
    }

    /// The words of an error event that nothing has followed.
    pub fn last_error(&self) -> Option<&str> {
        self.progress.last_error.as_deref()
    }

    pub fn last_tool(&self) -> Option<&str> {
        self.progress.last_tool.as_deref()
    }

    /// Why the agent's own sandbox could not start, if no tool call has been seen to run.
    pub fn sandbox_failure(&self) -> Option<&str> {
        let words = self.progress.sandbox_failure.as_deref()?;
        self.last_tool().is_none().then_some(words)
    }

    /// The last line of stdout and of stderr that was not an event, the later one first.
    pub fn last_lines(&self) -> impl Iterator<Item = &str> {
        self.plain
            .last_lines
            .iter()
            .rev()
            .map(|last| last.text.as_str())
    }

    /// The last line of stdout, if it is what an agent says when it is interrupted.
    pub fn interruption(&self) -> Option<&str> {
        let last = self
            .plain
            .last_lines
            .iter()
            .find(|last| last.stream == Stream::Out)?;
        is_phrase(&last.text, PlainLine::Interrupted).then_some(&last.text)
    }

    /// How many calls were denied, as far as the output shows.
    pub fn denied_calls(&self) -> u64 {
        self.refusals.denied_count()
    }

    pub fn refused_calls(&self) -> &[RefusedCall] {
        self.refusals.calls()
    }

    /// A known agent that made no model call cost nothing. For any other command the cost is
    /// unknown.
    pub fn spend(&self) -> Spend {
        let spends = self.sessions.own().map(|session| {
            let spend = session.spend(&self.prices);
            let may_have_called = session.has_answered() || self.plain.has_broken_event;
            if may_have_called && !session.has_counts() {
                return spend.with_uncounted_calls();
            }
            spend
        });
        spends.reduce(Spend::and).unwrap_or_default()
    }
}

fn looks_like_result(line: &str) -> bool {
    let mut marks = agents::ALL.iter().flat_map(|agent| agent.result_marks());
    line.starts_with(['{', '\u{feff}', '\x1b']) && marks.any(|mark| line.contains(mark))
}

fn is_phrase(line: &str, meaning: PlainLine) -> bool {
    agents::ALL
        .iter()
        .any(|agent| agent.read_plain_line(line) == Some(meaning))
}

#[cfg(test)]
impl EpisodeReport {
    /// The report of a command that printed these lines.
    pub fn of_lines(lines: &[&str]) -> Self {
        let mut report = Self::new(Prices::default(), Vec::new(), Time::default());
        for line in lines {
            report.add_line(Stream::Out, line);
        }
        report
    }

    /// The report of Claude Code when it has streamed these events.
    pub fn of_events(events: Vec<AgentEvent>) -> Self {
        let mut report = Self::of_lines(&[]);
        let output = OutputEvents {
            session: Some("s1".into()),
            is_streamed: true,
            events,
        };
        report.add_output(Recognized {
            agent: Agent::named("claude").unwrap(),
            output,
        });
        report
    }
}
