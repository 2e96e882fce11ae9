//! Whether what was seen is an alarm: plain functions of an observation.

use std::time::Duration;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::text;
use nightkit_core::base::units::Span;

use crate::alarm::{Alarm, AlarmCause};
use crate::observation::Observation;
use crate::run_view::RunFacts;
use crate::watch::Watch;
use crate::wording::{quote, when};

/// A file server's clock may run this far ahead of ours.
const CLOCK_SKEW: Duration = Duration::from_mins(1);

/// What the judge needs to know of earlier looks.
#[derive(Clone, Copy, Default)]
pub struct EarlierLooks {
    /// When the output of `--progress` last changed, if it is watched.
    pub progress_changed: Option<Time>,
    /// Whether the last look found the job stalled.
    pub was_stalled: bool,
}

/// All that is wrong.
pub fn alarms(watch: &Watch, seen: &Observation, earlier: EarlierLooks) -> Vec<Alarm> {
    if let Some(stop) = &seen.run.stop {
        if !stop.reason.is_bad() {
            return Vec::new();
        }
        return vec![Alarm {
            cause: AlarmCause::Stopped(seen.run.id.clone()),
            text: format!(
                "the run stopped {} ({}): {}",
                when(stop.at, seen.now),
                stop.reason,
                quote(&stop.detail)
            ),
        }];
    }

    // A wait begins no incident. Nor does it end one, or a loop with a cooldown would page twice
    // on every turn.
    let is_waiting = end_of_any_wait(&seen.run).is_some_and(|end| end > seen.now);
    if is_waiting && !earlier.was_stalled {
        return Vec::new();
    }
    let mut signs = Vec::new();
    if !is_waiting {
        match silent_file(watch, seen).or_else(|| silent_speaker(watch, seen)) {
            Some(silence) => signs.push(silence),
            None => signs.extend(silent_workers(watch, seen)),
        }
    }
    signs.extend(no_checkpoint(watch, seen));
    signs.extend(repeated_checkpoints(watch, seen));
    signs.extend(no_progress(watch, seen, earlier));
    signs
        .into_iter()
        .map(|text| Alarm {
            cause: AlarmCause::Stalled,
            text,
        })
        .collect()
}

fn silent_file(watch: &Watch, seen: &Observation) -> Option<String> {
    let name = &seen.file_name;
    let Some(written) = seen.file_written else {
        return Some(format!("{name} is missing"));
    };
    if let Some(sign) = dated_in_future(name, written, seen.now) {
        return Some(sign);
    }
    let how_long = overdue(written, watch.max_age, end_of_any_wait(&seen.run), seen.now)?;
    Some(format!("{name} has been silent {how_long}"))
}

/// `--from` narrows the rules about checkpoints. With none of those, it narrows `--max-age`.
fn silent_speaker(watch: &Watch, seen: &Observation) -> Option<String> {
    let name = watch.from.as_ref()?;
    if watch.checkpoint_age.is_some() || watch.repeats.is_some() {
        return None;
    }
    let last_entry = seen.log.last_entry.or(beginning(seen))?;
    let how_long = overdue(
        last_entry,
        watch.max_age,
        end_of_any_wait(&seen.run),
        seen.now,
    )?;
    Some(format!("{name} has been silent {how_long}"))
}

/// Busy workers keep the log alive, whatever has become of another.
fn silent_workers(watch: &Watch, seen: &Observation) -> Vec<String> {
    let mut signs = Vec::new();
    for worker in &seen.run.workers {
        let end_of_wait = worker.end_of_wait();
        if let Some(how_long) = overdue(worker.heard_at, watch.max_age, end_of_wait, seen.now) {
            signs.push(format!("worker {} has been silent {how_long}", worker.id));
        }
    }
    signs
}

fn no_checkpoint(watch: &Watch, seen: &Observation) -> Option<String> {
    let limit = watch.checkpoint_age?;
    let logged = seen.log.checkpoints.last().map(|checkpoint| checkpoint.at);
    let last = logged.or(beginning(seen)).max(seen.handoff_written)?;
    if let Some(sign) = dated_in_future("the last checkpoint", last, seen.now) {
        return Some(sign);
    }
    let how_long = overdue(last, limit, end_of_long_wait(&seen.run), seen.now)?;
    Some(format!("no checkpoint{} {how_long}", from_whom(watch)))
}

fn repeated_checkpoints(watch: &Watch, seen: &Observation) -> Option<String> {
    let count = usize::from(watch.repeats?);
    if seen.log.checkpoints.len() != count {
        return None;
    }
    let (first, later) = seen.log.checkpoints.split_first()?;
    let gist = text::gist(&first.text);
    if later
        .iter()
        .any(|checkpoint| text::gist(&checkpoint.text) != gist)
    {
        return None;
    }
    Some(format!(
        "the last {count} checkpoints{} say the same, since {}",
        from_whom(watch),
        clock::local(first.at, seen.now)
    ))
}

fn no_progress(watch: &Watch, seen: &Observation, earlier: EarlierLooks) -> Option<String> {
    let mut last_change = earlier.progress_changed?;
    if let Some(began) = seen.run.began {
        // Last night's standstill is not held against a new run.
        last_change = last_change.max(began);
    }
    let how_long = overdue(
        last_change,
        watch.stuck_for(),
        end_of_long_wait(&seen.run),
        seen.now,
    )?;
    let symptom = match seen.progress_digest {
        Some(_) => "prints the same",
        None => "fails, hangs or prints nothing",
    };
    Some(format!(
        "no progress {how_long}: the --progress command {symptom}"
    ))
}

/// The end of the latest wait, past or to come. Any wait explains silence.
fn end_of_any_wait(run: &RunFacts) -> Option<Time> {
    let latest = run.waits.iter().map(|wait| wait.until).max();
    latest.max(run.woke_at)
}

/// The same of the waits that are long enough to explain a lack of progress. If a short one did,
/// a loop with a cooldown could stand still all night.
fn end_of_long_wait(run: &RunFacts) -> Option<Time> {
    let long_waits = run.waits.iter().filter(|wait| wait.is_long());
    let latest = long_waits.map(|wait| wait.until).max();
    latest.max(run.woke_from_long_wait_at)
}

/// Says how long ago `last` was, if that is past `limit` even when counted from `end_of_wait`.
fn overdue(last: Time, limit: Span, end_of_wait: Option<Time>, now: Time) -> Option<String> {
    let counted_from = match end_of_wait {
        Some(end) => end.max(last),
        None => last,
    };
    if clock::between(counted_from, now) <= limit.0 {
        return None;
    }
    let age = clock::length(clock::between(last, now));
    Some(format!(
        "for {age}, since {} (limit {limit})",
        clock::local(last, now)
    ))
}

fn dated_in_future(what: &str, time: Time, now: Time) -> Option<String> {
    let lead = clock::between(now, time);
    if lead <= CLOCK_SKEW {
        return None;
    }
    Some(format!(
        "{what} is dated {} in the future, so its age is unknown",
        clock::length(lead)
    ))
}

/// What an age counts from when there is nothing yet to count from.
fn beginning(seen: &Observation) -> Option<Time> {
    seen.run
        .began
        .or(seen.log.first_entry)
        .or(seen.file_written)
}

fn from_whom(watch: &Watch) -> String {
    match &watch.from {
        Some(name) => format!(" from {name}"),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};
    use nightkit_core::model::ids::WorkerId;
    use nightkit_core::model::run::{Checkpoint, StopReason, Stopped, Wait, WaitCause};

    use super::*;
    use crate::run_view::WorkerFacts;

    fn minute(number: u64) -> Time {
        clock::after(Time::UNIX_EPOCH, Duration::from_mins(number))
    }

    fn watch(flags: &str) -> Watch {
        let command = Watch::augment_args(clap::Command::new("deadman").no_binary_name(true));
        Watch::from_arg_matches(&command.get_matches_from(flags.split_whitespace())).unwrap()
    }

    /// A look at minute `now`, of a log that was last written at minute `written`.
    fn observe(written: u64, now: u64) -> Observation {
        Observation {
            now: minute(now),
            file_name: "the log".into(),
            file_written: Some(minute(written)),
            ..Observation::default()
        }
    }

    fn wait(from: u64, until: u64) -> Wait {
        Wait {
            cause: WaitCause::Cooldown,
            from: minute(from),
            until: minute(until),
        }
    }

    fn checkpoint(at: u64, text: &str) -> Checkpoint {
        Checkpoint {
            at: minute(at),
            text: text.into(),
        }
    }

    /// The alarms of a first look, as one text.
    fn judge(flags: &str, seen: &Observation) -> String {
        let found = alarms(&watch(flags), seen, EarlierLooks::default());
        let texts: Vec<String> = found.into_iter().map(|alarm| alarm.text).collect();
        texts.join("; ")
    }

    #[test]
    fn silence_is_an_alarm_only_past_the_limit() {
        assert_eq!(judge("", &observe(0, 45)), "");
        assert!(judge("", &observe(0, 46)).starts_with("the log has been silent for 46m"));
    }

    #[test]
    fn one_silent_worker_is_an_alarm_unless_it_waits() {
        let worker = |number, heard_at, waits| WorkerFacts {
            id: WorkerId(number),
            heard_at: minute(heard_at),
            waits,
        };
        let mut seen = observe(60, 60);
        seen.run.workers = vec![worker(1, 60, vec![]), worker(2, 0, vec![wait(0, 30)])];
        assert_eq!(judge("", &seen), "");
        seen.run.workers.push(worker(3, 10, vec![]));
        assert!(judge("", &seen).starts_with("worker 3 has been silent for 50m"));
    }

    #[test]
    fn a_file_that_is_missing_or_from_the_future_is_an_alarm() {
        let mut missing = observe(0, 0);
        missing.file_written = None;
        assert_eq!(judge("", &missing), "the log is missing");
        assert_eq!(judge("", &observe(1, 0)), "");
        assert!(judge("", &observe(2, 0)).contains("2m in the future"));
    }

    #[test]
    fn a_stopped_run_is_an_alarm_only_if_it_went_wrong() {
        let stopped_for = |reason| {
            let mut seen = observe(0, 900);
            seen.run.stop = Some(Stopped {
                at: minute(0),
                reason,
                detail: "why".into(),
                tree: None,
            });
            judge("", &seen)
        };
        assert_eq!(stopped_for(StopReason::Complete), "");
        assert!(stopped_for(StopReason::Stuck).ends_with("(stuck): why"));
    }

    #[test]
    fn ages_count_from_the_end_of_a_long_wait() {
        let watch = watch("--checkpoint-age 90m --progress x");
        let earlier = EarlierLooks {
            progress_changed: Some(minute(0)),
            was_stalled: false,
        };
        let waiting = RunFacts {
            waits: vec![wait(10, 200)],
            ..RunFacts::default()
        };
        let woken = RunFacts {
            woke_at: Some(minute(200)),
            woke_from_long_wait_at: Some(minute(200)),
            ..RunFacts::default()
        };
        for run in [waiting, woken] {
            for (now, count) in [(199, 0), (245, 0), (246, 1), (290, 1), (291, 3)] {
                let mut seen = observe(0, now);
                seen.run = run.clone();
                assert_eq!(alarms(&watch, &seen, earlier).len(), count, "at {now}");
            }
        }
    }

    #[test]
    fn a_short_wait_explains_silence_but_no_lack_of_checkpoints() {
        let mut seen = observe(0, 100);
        seen.run.waits = vec![wait(95, 99)];
        assert!(judge("--checkpoint-age 90m", &seen).starts_with("no checkpoint for 1h 40m"));
    }

    #[test]
    fn a_wait_neither_begins_nor_ends_an_incident() {
        let flags = "--checkpoint-age 90m";
        let mut seen = observe(0, 100);
        seen.run.waits = vec![wait(99, 101)];
        assert_eq!(judge(flags, &seen), "");
        let stalled = EarlierLooks {
            was_stalled: true,
            ..EarlierLooks::default()
        };
        assert_eq!(alarms(&watch(flags), &seen, stalled).len(), 1);
    }

    #[test]
    fn a_rewritten_handoff_counts_as_a_checkpoint() {
        let mut seen = observe(100, 100);
        seen.log.checkpoints = vec![checkpoint(5, "begun")];
        assert!(judge("--checkpoint-age 90m", &seen).starts_with("no checkpoint"));
        seen.handoff_written = Some(minute(10));
        assert_eq!(judge("--checkpoint-age 90m", &seen), "");
    }

    #[test]
    fn repeats_need_that_many_checkpoints_that_say_the_same() {
        let mut seen = observe(9, 9);
        seen.log.checkpoints = vec![checkpoint(1, "Row 5."), checkpoint(2, "row 5")];
        assert!(judge("--repeats 2", &seen).starts_with("the last 2 checkpoints say the same"));
        assert_eq!(judge("--repeats 3", &seen), "");
        seen.log.checkpoints[1].text = "row 6".into();
        assert_eq!(judge("--repeats 2", &seen), "");
    }

    #[test]
    fn from_narrows_max_age_only_where_it_has_nothing_else_to_narrow() {
        let mut seen = observe(60, 60);
        seen.log.last_entry = Some(minute(0));
        assert!(judge("--from loader", &seen).starts_with("loader has been silent"));
        assert_eq!(judge("--from loader --repeats 2", &seen), "");
        assert_eq!(judge("--from loader --checkpoint-age 90m", &seen), "");
    }

    #[test]
    fn a_standstill_before_the_run_is_not_held_against_it() {
        let earlier = EarlierLooks {
            progress_changed: Some(minute(0)),
            was_stalled: false,
        };
        let mut seen = observe(100, 100);
        assert_eq!(alarms(&watch("--progress x"), &seen, earlier).len(), 1);
        seen.run.began = Some(minute(10));
        assert!(alarms(&watch("--progress x"), &seen, earlier).is_empty());
    }
}
