//! The one fold of an agent's events, which gives its usage, its limits and its result.

use std::path::Path;

use nightkit_core::base::clock::Time;
use nightkit_core::model::run::{Conversation, Outcome, RefusedCall, Spend};
use nightkit_core::sys::agents::{
    self, Agent, AgentEvent, OutputEvents, PlainLine, ReadText, ToolCall, Transcript,
    TranscriptContext,
};
use nightkit_core::sys::process::Stream;
use serde_json::Value;

use crate::plain_output::{PlainOutput, is_phrase, looks_like_result};
use crate::prices::Prices;
use crate::progress::{AgentResult, Setback, WorkProgress};
use crate::refusals::Refusals;
use crate::sessions::{Session, Sessions};
use crate::subscription::Subscription;

const MOST_ERRANDS: usize = 20;

/// An agent that prints only text, and the reader of that.
struct TextAgent {
    agent: Agent,
    reader: Box<dyn ReadText>,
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
            self.plain.set_last_line(stream, words);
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
            self.progress.note_missing_login(line, self.now);
        }
        if !is_phrase(line, PlainLine::SignOff) {
            self.plain.set_last_line(stream, line);
        }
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
        let may_be_call = |mark: &str| line.contains(mark) || mark.starts_with(line);
        if agent.call_mark().is_some_and(may_be_call) {
            self.apply(agent, session, AgentEvent::UncountedCall);
        }
    }

    fn apply(&mut self, agent: Agent, id: &str, event: AgentEvent) {
        let now = self.now;
        match event {
            AgentEvent::Working => self.progress.resume_work(),
            AgentEvent::BackgroundTasks(count) => self.progress.background_tasks = count,
            AgentEvent::ReplyError(outcome) => self.progress.reply_error = outcome,
            AgentEvent::Error(words) => self.progress.last_error = Some(words),
            AgentEvent::Setback(failure) => self.progress.set_back(failure, now),
            AgentEvent::RetriesIn(wait) => self.progress.expect_retry(wait, now),
            AgentEvent::Finished => self.finish(agent, id),
            AgentEvent::Succeeded => self.progress.succeed(),
            AgentEvent::Failed(failure) => self.progress.fail(failure),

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
                self.progress.note_answered_call(call.at);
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

    fn finish(&mut self, agent: Agent, id: &str) {
        if let Some(setback) = self.progress.setback.take() {
            self.progress.fail(setback.failure);
        } else {
            self.session(agent, id).mark_answered();
            self.progress.succeed();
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
        self.plain.last_lines()
    }

    /// The last line of stdout, if it is what an agent says when it is interrupted.
    pub fn interruption(&self) -> Option<&str> {
        let last = self.plain.last_line_of(Stream::Out)?;
        is_phrase(last, PlainLine::Interrupted).then_some(last)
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
