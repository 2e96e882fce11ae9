//! What a page says, whichever channel carries it.

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::text;
use nightkit_core::model::decisions::{Decision, DecisionKind};
use serde::Serialize;

use crate::observation::Observation;
use crate::state::{Incident, News};
use crate::wording::{self, quote, when};

/// The most bytes of a body. Some channels take fewer.
const BODY_LIMIT: usize = 15_000;
/// The most bytes of a decision and of its task, which together fit into any phone's message.
const MATTER_LIMIT: usize = 2100;
const TASK_LIMIT: usize = 1400;

/// Why a page is sent.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NotificationKind {
    Alarm,
    Reminder,
    Recovery,
    Decision,
    Message,
}

impl NotificationKind {
    /// Whether it is worth waking someone for.
    pub fn is_urgent(self) -> bool {
        matches!(self, Self::Alarm | Self::Reminder | Self::Decision)
    }

    fn heading(self) -> &'static str {
        match self {
            Self::Alarm => "ALARM",
            Self::Reminder => "STILL IN ALARM",
            Self::Recovery => "Recovered",
            Self::Decision => "Decision needed",
            Self::Message => "Message",
        }
    }
}

/// One page. Its title is one line, and no part holds a control character or a known secret.
#[derive(Clone)]
pub struct Notification {
    pub kind: NotificationKind,
    pub project: String,
    pub host: String,
    pub title: String,
    pub body: String,
}

impl Notification {
    pub fn new(project: &str, kind: NotificationKind, body: &str) -> Self {
        let host = quote(
            &nix::unistd::gethostname()
                .unwrap_or_default()
                .to_string_lossy(),
        );
        let project = quote(project);
        Self {
            kind,
            title: format!("{}: {project} on {host}", kind.heading()),
            project,
            host,
            body: wording::clean(body, BODY_LIMIT),
        }
    }

    /// The page that tells `news`.
    pub fn of_news(project: &str, news: &News, seen: &Observation) -> Self {
        let (kind, body) = match news {
            News::Alarm(incident) => (
                NotificationKind::Alarm,
                describe_incident(incident, seen.now),
            ),
            News::Reminder(incident) => (
                NotificationKind::Reminder,
                describe_incident(incident, seen.now),
            ),
            News::Recovery(incident) => (
                NotificationKind::Recovery,
                describe_recovery(incident, seen),
            ),
            News::Decisions(decisions) => (
                NotificationKind::Decision,
                describe_decisions(decisions, seen.now),
            ),
        };
        Self::new(project, kind, &format!("{body}\n{}", last_checkpoint(seen)))
    }

    /// The page of one decision, for a channel that takes replies. `task` is what its task says.
    pub fn to_be_answered(project: &str, decision: &Decision, task: Option<&str>) -> Self {
        let matter = wording::clean_with_a_note(&text::one_line(&decision.text), MATTER_LIMIT);
        let mut body = format!("decision {}: {matter}\n", decision.id);
        if let Some(task) = task {
            body += "\nIts task:\n";
            let lines: Vec<String> = task.lines().map(|line| format!("> {line}")).collect();
            body += &wording::clean_with_a_note(&lines.join("\n"), TASK_LIMIT);
            body += "\n";
        }
        if matches!(
            decision.kind,
            DecisionKind::Review | DecisionKind::Tampering
        ) {
            body += "\nmorning-brief says what to do.";
        } else {
            body += &format!(
                "\nReply with your answer, or send: answer {} TEXT",
                decision.id
            );
        }
        Self::new(project, NotificationKind::Decision, &body)
    }

    /// The title and the body as one text.
    pub fn text(&self) -> String {
        format!("{}\n{}", self.title, self.body)
    }
}

fn describe_incident(incident: &Incident, now: Time) -> String {
    format!(
        "{}\nFirst seen {}.",
        sentence(&incident.text),
        when(incident.since, now)
    )
}

fn describe_recovery(incident: &Incident, seen: &Observation) -> String {
    let state = if let Some(stop) = &seen.run.stop {
        format!("The run has ended ({})", stop.reason)
    } else if let Some(wait) = seen.run.current_wait {
        format!("The run is waiting for {}", wait.in_words(seen.now))
    } else {
        "All is well again".to_owned()
    };
    let began = clock::local(incident.since, seen.now);
    format!(
        "{state}.\nThe alarm of {began} was: {}",
        sentence(&incident.text)
    )
}

fn describe_decisions(decisions: &[Decision], now: Time) -> String {
    let oldest = decisions.iter().map(|decision| decision.at).min();
    let is_question = |decision: &Decision| decision.kind == DecisionKind::Blocked;
    let what_to_do = if decisions.iter().any(is_question) {
        "Answer with: nightlog resolve ID ANSWER"
    } else {
        "morning-brief says what to do."
    };
    format!(
        "{}\nOpen since {}. {what_to_do}",
        wording::list_decisions(decisions),
        clock::local(oldest.unwrap_or(now), now)
    )
}

fn last_checkpoint(seen: &Observation) -> String {
    let logged = seen.log.checkpoints.last();
    let mut text = match logged {
        Some(checkpoint) => format!(
            "Last checkpoint {}: {}",
            when(checkpoint.at, seen.now),
            quote(&checkpoint.text)
        ),
        None => "No checkpoint in the log.".to_owned(),
    };
    if let Some(rewritten) = seen.handoff_written
        && logged.is_none_or(|checkpoint| checkpoint.at < rewritten)
    {
        text += &format!("\nThe handoff was rewritten {}.", when(rewritten, seen.now));
    }
    text
}

fn sentence(words: &str) -> String {
    format!("{}.", words.trim_end_matches('.'))
}
