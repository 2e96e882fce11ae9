//! What one watch remembers between looks, and so what each channel has yet to hear.
//!
//! Users keep this on their disks: add fields with defaults, and never change one's meaning.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::decisions::{Decision, DecisionKind};
use serde::{Deserialize, Serialize};

use crate::alarm::{Alarm, AlarmCause};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WatchState {
    pub incident: Option<Incident>,
    progress: Option<ProgressOutput>,
    /// The keys of the open decisions that a look has printed.
    #[serde(rename = "printed")]
    printed_decisions: BTreeSet<String>,
    /// By each recipient's key.
    channels: BTreeMap<String, ChannelState>,
}

/// A stretch of looks that all found an alarm.
#[derive(Clone, Serialize, Deserialize)]
pub struct Incident {
    pub since: Time,
    /// What was wrong at the last look.
    pub text: String,
    causes: BTreeSet<AlarmCause>,
}

/// What `--progress` last printed, and since when.
#[derive(Serialize, Deserialize)]
struct ProgressOutput {
    digest: Option<String>,
    since: Time,
}

/// What has reached one channel.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ChannelState {
    /// The present causes that it knows of.
    causes: BTreeSet<AlarmCause>,
    /// When it last heard of them.
    #[serde(rename = "at")]
    paged_at: Time,
    /// The incident whose end it has yet to hear of, even if the beginning never got through.
    unfinished: Option<Incident>,
    /// The keys of the open decisions that it knows of.
    decisions: BTreeSet<String>,
}

/// Something that a channel has yet to hear.
pub enum News {
    Alarm(Incident),
    Reminder(Incident),
    Recovery(Incident),
    Decisions(Vec<Decision>),
}

impl WatchState {
    /// Takes in the digest of what `--progress` printed, and says when that last changed. A command
    /// that failed has no digest, and changes nothing.
    pub fn update_progress(&mut self, digest: Option<&str>, now: Time) -> Time {
        let progress = self.progress.get_or_insert(ProgressOutput {
            digest: None,
            since: now,
        });
        if let Some(digest) = digest
            && progress.digest.as_deref() != Some(digest)
        {
            progress.digest = Some(digest.to_owned());
            progress.since = now;
        }
        // The clock may have been set back.
        progress.since = progress.since.min(now);
        progress.since
    }

    /// Whether the open incident is of a job that does not move.
    pub fn is_stalled(&self) -> bool {
        self.incident
            .as_ref()
            .is_some_and(|incident| incident.causes.contains(&AlarmCause::Stalled))
    }

    /// Takes in a look's alarms, and says whether they begin an incident. An incident goes on for
    /// as long as one of its causes does.
    pub fn update_incident(&mut self, alarms: &[Alarm], now: Time) -> bool {
        let causes: BTreeSet<AlarmCause> = alarms.iter().map(|alarm| alarm.cause.clone()).collect();
        for channel in self.channels.values_mut() {
            channel.causes.retain(|cause| causes.contains(cause));
        }
        let previous = self.incident.take();
        if alarms.is_empty() {
            return false;
        }
        let continued = previous.filter(|previous| !previous.causes.is_disjoint(&causes));
        let texts: Vec<&str> = alarms.iter().map(|alarm| alarm.text.as_str()).collect();
        self.incident = Some(Incident {
            since: continued.as_ref().map_or(now, |incident| incident.since),
            text: texts.join("; "),
            causes,
        });
        continued.is_none()
    }

    /// Takes in the open decisions, and gives the new ones. Closed ones are forgotten, so they page
    /// if they are asked again.
    pub fn update_decisions(&mut self, open: &[Decision]) -> Vec<Decision> {
        let keys: BTreeSet<String> = open.iter().map(decision_key).collect();
        for channel in self.channels.values_mut() {
            channel.decisions.retain(|key| keys.contains(key));
        }
        let new = decisions_not_in(&self.printed_decisions, open);
        self.printed_decisions = keys;
        new
    }

    /// What the channel with this key has yet to hear.
    pub fn news_for(
        &mut self,
        key: &str,
        open: &[Decision],
        remind_every: Option<Duration>,
        now: Time,
    ) -> Vec<News> {
        let channel = self.channels.entry(key.into()).or_default();
        // The clock may have been set back.
        channel.paged_at = channel.paged_at.min(now);

        let mut news = Vec::new();
        if let Some(incident) = &self.incident {
            channel.unfinished = Some(incident.clone());
            let since_paged = clock::between(channel.paged_at, now);
            if incident.causes != channel.causes {
                news.push(News::Alarm(incident.clone()));
            } else if remind_every.is_some_and(|every| since_paged >= every) {
                news.push(News::Reminder(incident.clone()));
            }
        } else if let Some(past) = &channel.unfinished {
            news.push(News::Recovery(past.clone()));
        }
        let decisions = decisions_not_in(&channel.decisions, open);
        if !decisions.is_empty() {
            news.push(News::Decisions(decisions));
        }
        news
    }

    /// Notes that `news` has reached the channel with this key.
    pub fn mark_delivered(&mut self, key: &str, news: News, now: Time) {
        let channel = self.channels.entry(key.into()).or_default();
        match news {
            News::Alarm(incident) | News::Reminder(incident) => {
                channel.causes = incident.causes;
                channel.paged_at = now;
            }
            News::Recovery(_) => channel.unfinished = None,
            News::Decisions(decisions) => {
                channel.decisions.extend(decisions.iter().map(decision_key))
            }
        }
    }
}

fn decisions_not_in(known: &BTreeSet<String>, open: &[Decision]) -> Vec<Decision> {
    open.iter()
        .filter(|decision| !known.contains(&decision_key(decision)))
        .cloned()
        .collect()
}

/// A question that is answered and asked again between two looks is a new one.
fn decision_key(decision: &Decision) -> String {
    if decision.kind == DecisionKind::Blocked {
        format!("{} {}", decision.id, decision.at.timestamp())
    } else {
        decision.id.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use AlarmCause::{CannotTell, Stalled};

    fn minute(number: u64) -> Time {
        clock::after(Time::UNIX_EPOCH, Duration::from_mins(number))
    }

    /// The news, with an hourly reminder, of a look that finds alarms of these causes.
    fn look(state: &mut WatchState, causes: &[AlarmCause], now: u64) -> Vec<News> {
        let alarm = |cause: &AlarmCause| Alarm {
            cause: cause.clone(),
            text: String::new(),
        };
        let alarms: Vec<Alarm> = causes.iter().map(alarm).collect();
        state.update_incident(&alarms, minute(now));
        state.news_for("channel", &[], Some(Duration::from_hours(1)), minute(now))
    }

    /// The same look, whose pages get through. It gives their kinds.
    fn pages(state: &mut WatchState, causes: &[AlarmCause], now: u64) -> Vec<&'static str> {
        let mut kinds = Vec::new();
        for news in look(state, causes, now) {
            kinds.push(match news {
                News::Alarm(_) => "alarm",
                News::Reminder(_) => "reminder",
                News::Recovery(_) => "recovery",
                News::Decisions(_) => "decisions",
            });
            state.mark_delivered("channel", news, minute(now));
        }
        kinds
    }

    #[test]
    fn a_channel_hears_of_each_new_cause_each_reminder_and_the_end_once() {
        let state = &mut WatchState::default();
        assert!(pages(state, &[], 0).is_empty());
        assert_eq!(pages(state, &[Stalled], 1), ["alarm"]);
        assert!(pages(state, &[Stalled], 60).is_empty());
        assert_eq!(pages(state, &[Stalled], 61), ["reminder"]);
        assert_eq!(pages(state, &[Stalled, CannotTell], 62), ["alarm"]);
        assert!(pages(state, &[CannotTell], 63).is_empty());
        assert_eq!(state.incident.as_ref().unwrap().since, minute(1));
        assert_eq!(pages(state, &[], 64), ["recovery"]);
        assert!(pages(state, &[], 65).is_empty());
    }

    #[test]
    fn a_page_that_failed_is_sent_again_or_followed_by_the_recovery() {
        let state = &mut WatchState::default();
        assert!(matches!(look(state, &[Stalled], 0)[..], [News::Alarm(_)]));
        assert!(matches!(look(state, &[Stalled], 1)[..], [News::Alarm(_)]));
        assert_eq!(pages(state, &[], 2), ["recovery"]);
    }

    #[test]
    fn only_new_output_is_progress() {
        let mut state = WatchState::default();
        assert_eq!(state.update_progress(Some("a"), minute(1)), minute(1));
        assert_eq!(state.update_progress(None, minute(2)), minute(1));
        assert_eq!(state.update_progress(Some("a"), minute(3)), minute(1));
        assert_eq!(state.update_progress(Some("b"), minute(4)), minute(4));
    }

    #[test]
    fn the_stored_names_are_those_of_format_1() {
        let at = "2026-01-01T00:00:00Z";
        let incident = serde_json::json!({"since": at, "text": "", "causes": ["stalled", {"stopped": "run"}, "blind"]});
        let stored = serde_json::json!({
            "incident": incident,
            "progress": {"digest": "a", "since": at},
            "printed": ["1"],
            "channels": {"key": {"causes": ["blind"], "at": at, "unfinished": incident, "decisions": ["1"]}},
        });
        let state: WatchState = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(serde_json::to_value(state).unwrap(), stored);
    }
}
