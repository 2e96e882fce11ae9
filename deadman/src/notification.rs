//! What a page says, whichever channel carries it.

use nightkit_core::decisions::Decision;
use nightkit_core::{clock, text};
use serde::Serialize;

use crate::judge::{self, when};
use crate::memory::{Incident, News};
use crate::sight::Sight;

/// The most bytes of a page's body. Some channels take fewer.
const BODY_LIMIT: usize = 15_000;
const QUOTE_LIMIT: usize = 500;
const DECISIONS_SHOWN: usize = 20;

/// Why a page is sent.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Alarm,
    Reminder,
    Recovery,
    Decision,
    Message,
}

impl Tone {
    /// Whether it is worth waking someone for.
    pub fn is_urgent(self) -> bool {
        matches!(self, Self::Alarm | Self::Reminder | Self::Decision)
    }
}

/// A page. Its title is one line, and neither title nor body holds a control character or a known secret.
#[derive(Clone)]
pub struct Page {
    pub tone: Tone,
    pub project: String,
    pub host: String,
    pub title: String,
    pub body: String,
}

impl Page {
    pub fn new(project: &str, tone: Tone, body: &str) -> Self {
        let host = quote(&nix::unistd::gethostname().unwrap_or_default().to_string_lossy());
        let project = quote(project);
        let what = match tone {
            Tone::Alarm => "ALARM",
            Tone::Reminder => "STILL IN ALARM",
            Tone::Recovery => "Recovered",
            Tone::Decision => "Decision needed",
            Tone::Message => "Message",
        };
        Self { tone, title: format!("{what}: {project} on {host}"), project, host, body: clean(body, BODY_LIMIT) }
    }

    /// The page that tells `news`. `incident` is the one that is open now.
    pub fn of(project: &str, news: &News, incident: Option<&Incident>, sight: &Sight) -> Self {
        let open = || incident.map(|it| format!("{}\nFirst seen {}.", sentence(&it.text), when(it.since, sight.now)));
        let (tone, body) = match news {
            News::Alarm => (Tone::Alarm, open().unwrap_or_default()),
            News::Reminder => (Tone::Reminder, open().unwrap_or_default()),
            News::Recovery(past) => {
                let (now, since) = (judge::all_clear(sight), clock::local(past.since, sight.now));
                (Tone::Recovery, format!("{now}.\nThe alarm of {since} was: {}", sentence(&past.text)))
            }
            News::Decisions(new) => {
                let asked = new.iter().map(|decision| decision.at).min().unwrap_or(sight.now);
                let how =
                    format!("Open since {}. Answer with: nightlog resolve ID ANSWER", clock::local(asked, sight.now));
                (Tone::Decision, format!("{}\n{how}", list(new)))
            }
        };
        Self::new(project, tone, &format!("{body}\n{}", last_checkpoint(sight)))
    }

    /// The title and the body as one text.
    pub fn text(&self) -> String {
        format!("{}\n{}", self.title, self.body)
    }
}

/// Someone else's words, as one short line.
pub fn quote(words: &str) -> String {
    clean(&text::one_line(words), QUOTE_LIMIT)
}

/// Secrets go before the cut, which could leave half of one that no pattern knows.
fn clean(words: &str, most: usize) -> String {
    text::clip(&text::printable(&text::without_secrets(words)), most).into()
}

fn sentence(words: &str) -> String {
    format!("{}.", words.trim_end_matches('.'))
}

/// One line for each decision, up to a screenful.
pub fn list(decisions: &[Decision]) -> String {
    let shown = decisions.iter().take(DECISIONS_SHOWN).map(|it| format!("decision {}: {}", it.id, quote(&it.text)));
    let more = decisions.len().saturating_sub(DECISIONS_SHOWN);
    shown.chain((more > 0).then(|| format!("and {more} more; see morning-brief --all"))).collect::<Vec<_>>().join("\n")
}

fn last_checkpoint(sight: &Sight) -> String {
    let logged = sight.tail.checkpoints.last();
    let mut line = logged.map_or_else(
        || "No checkpoint in the log.".into(),
        |checkpoint| format!("Last checkpoint {}: {}", when(checkpoint.at, sight.now), quote(&checkpoint.text)),
    );
    if let Some(rewritten) = sight.handoff.filter(|&at| logged.is_none_or(|checkpoint| checkpoint.at < at)) {
        line += &format!("\nThe handoff was rewritten {}.", when(rewritten, sight.now));
    }
    line
}
