//! What one watch remembers between looks, and so which page each channel is owed. Users keep this: add fields with
//! defaults, and never change one's meaning.

use std::collections::{BTreeMap, BTreeSet};

use nightkit_core::clock::{self, Time};
use nightkit_core::decisions::{Decision, Kind};
use nightkit_core::units::Span;
use serde::{Deserialize, Serialize};

use crate::judge::{Alarm, Cause};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub incident: Option<Incident>,
    progress: Option<Progress>,
    /// The open decisions that a look has printed.
    printed: BTreeSet<String>,
    /// By each channel's key.
    channels: BTreeMap<String, Told>,
}

/// A stretch of looks that all found an alarm.
#[derive(Clone, Serialize, Deserialize)]
pub struct Incident {
    pub since: Time,
    /// What was wrong at the last look.
    pub text: String,
    causes: BTreeSet<Cause>,
}

#[derive(Serialize, Deserialize)]
struct Progress {
    digest: Option<String>,
    since: Time,
}

/// What has reached one channel.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Told {
    /// The present causes that it knows of, and when it last heard of them.
    causes: BTreeSet<Cause>,
    at: Time,
    /// The incident whose end it has yet to hear of, even if the beginning never got through.
    unfinished: Option<Incident>,
    decisions: BTreeSet<String>,
}

/// A page that a channel is owed.
#[derive(Clone)]
pub enum News {
    Alarm,
    Reminder,
    Recovery(Incident),
    Decisions(Vec<Decision>),
}

impl Memory {
    /// Takes in what the probe printed, and says when that last changed. A probe that failed changes nothing.
    pub fn moved(&mut self, probed: Option<&String>, now: Time) -> Time {
        let progress = self.progress.get_or_insert(Progress { digest: None, since: now });
        if probed.is_some() && probed != progress.digest.as_ref() {
            *progress = Progress { digest: probed.cloned(), since: now };
        }
        progress.since = progress.since.min(now);
        progress.since
    }

    /// Whether the open incident is of a job that does not move.
    pub fn is_stalled(&self) -> bool {
        self.incident.as_ref().is_some_and(|incident| incident.causes.contains(&Cause::Stalled))
    }

    /// Takes in a look's alarms, and says whether they begin an incident.
    pub fn hear(&mut self, alarms: &[Alarm], now: Time) -> bool {
        let causes: BTreeSet<Cause> = alarms.iter().map(|alarm| alarm.cause.clone()).collect();
        self.channels.values_mut().for_each(|told| told.causes.retain(|cause| causes.contains(cause)));
        let since = self.incident.take().filter(|old| !old.causes.is_disjoint(&causes)).map(|old| old.since);
        let text = alarms.iter().map(|alarm| alarm.text.as_str()).collect::<Vec<_>>().join("; ");
        self.incident = (!alarms.is_empty()).then(|| Incident { since: since.unwrap_or(now), text, causes });
        self.incident.is_some() && since.is_none()
    }

    /// Takes in the open decisions, and gives the new ones. Closed ones are forgotten, so they page if asked again.
    pub fn hear_decisions(&mut self, open: &[Decision]) -> Vec<Decision> {
        let ids: BTreeSet<String> = open.iter().map(key).collect();
        self.channels.values_mut().for_each(|told| told.decisions.retain(|id| ids.contains(id)));
        unknown(open, &std::mem::replace(&mut self.printed, ids))
    }

    /// What a channel has yet to be told.
    pub fn owed(&mut self, channel: &str, open: &[Decision], remind: Option<Span>, now: Time) -> Vec<News> {
        let told = self.channels.entry(channel.into()).or_default();
        told.at = told.at.min(now);
        told.unfinished = self.incident.clone().or(told.unfinished.take());
        let of_incident = match &self.incident {
            None => told.unfinished.clone().map(News::Recovery),
            Some(incident) if incident.causes != told.causes => Some(News::Alarm),
            Some(_) => remind.filter(|every| clock::between(told.at, now) >= every.0).map(|_| News::Reminder),
        };
        let decisions = Some(unknown(open, &told.decisions)).filter(|new| !new.is_empty());
        of_incident.into_iter().chain(decisions.map(News::Decisions)).collect()
    }

    /// Notes that a page got through.
    pub fn delivered(&mut self, channel: &str, news: News, now: Time) {
        let told = self.channels.entry(channel.into()).or_default();
        match news {
            News::Alarm | News::Reminder => {
                told.causes = self.incident.iter().flat_map(|incident| incident.causes.clone()).collect();
                told.at = now;
            }
            News::Recovery(_) => told.unfinished = None,
            News::Decisions(decisions) => told.decisions.extend(decisions.iter().map(key)),
        }
    }
}

fn unknown(open: &[Decision], known: &BTreeSet<String>) -> Vec<Decision> {
    open.iter().filter(|decision| !known.contains(&key(decision))).cloned().collect()
}

/// A question that is answered and asked again between two looks is a new one.
fn key(decision: &Decision) -> String {
    if decision.kind == Kind::Blocked {
        format!("{} {}", decision.id, decision.at.timestamp())
    } else {
        decision.id.clone()
    }
}
