//! Whether what was seen is an alarm: plain functions of a sight.

use std::time::Duration;

use nightkit_core::clock::{self, Time};
use nightkit_core::run::{Outcome, Run, Wait};
use nightkit_core::text;
use nightkit_core::units::Span;
use serde::{Deserialize, Serialize};

use crate::page::quote;
use crate::sight::Sight;
use crate::watch::Watch;

/// A file server's clock may run this far ahead of ours.
const SKEW: Duration = Duration::from_mins(1);

/// What an alarm is about. A second sign of the same cause is not worth a second page, and a new cause is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// The job is silent, or does not move.
    Stalled,
    /// The run with this id ended badly.
    Stopped(String),
    /// The look could not tell.
    Blind,
}

/// One thing that is wrong.
pub struct Alarm {
    pub cause: Cause,
    pub text: String,
}

impl Alarm {
    pub fn blind(trouble: &str) -> Self {
        Self { cause: Cause::Blind, text: format!("deadman cannot tell: {}", text::one_line(trouble)) }
    }
}

/// All that is wrong. `moved` is when the output of `--progress` last changed, and `was_stalled` is the verdict of
/// the look before.
pub fn alarms(watch: &Watch, sight: &Sight, moved: Option<Time>, was_stalled: bool) -> Vec<Alarm> {
    if let Some((at, stop)) = &sight.run.stop {
        let text = format!("the run stopped {} ({}): {}", when(*at, sight.now), stop.reason, quote(&stop.detail));
        return Vec::from_iter(
            stop.reason.is_bad().then(|| Alarm { cause: Cause::Stopped(sight.run.id.clone()), text }),
        );
    }
    let signs = if rested_until(&sight.run, Rest::Any).is_some_and(|until| until > sight.now) {
        // A wait begins no incident. But if it ended this one, a loop with a cooldown would page twice on every turn.
        let standing = [no_checkpoint(watch, sight), repeats(watch, sight), stuck(watch, sight, moved)];
        standing.into_iter().filter(|_| was_stalled).collect()
    } else {
        vec![silence(watch, sight), no_checkpoint(watch, sight), repeats(watch, sight), stuck(watch, sight, moved)]
    };
    signs.into_iter().flatten().map(|text| Alarm { cause: Cause::Stalled, text }).collect()
}

/// Why there is no alarm.
pub fn all_clear(sight: &Sight) -> String {
    match (&sight.run.stop, sight.run.wait(sight.now)) {
        (Some((_, stop)), _) => format!("The run has ended ({})", stop.reason),
        (_, Some(wait)) => {
            format!("The run is waiting for {}, until {}", wait.cause.words(), clock::local(wait.until, sight.now))
        }
        _ => "All is well again".into(),
    }
}

/// `at Fri 03:04, 2h 5m ago`.
pub fn when(time: Time, now: Time) -> String {
    format!("at {}, {}", clock::local(time, now), clock::ago(time, now))
}

/// The waits that restart an age. Any wait explains silence, but if a short one restarted the age of the last
/// progress, a loop with a cooldown could stand still all night.
#[derive(Clone, Copy, PartialEq)]
enum Rest {
    Any,
    Long,
}

/// The end of the latest wait, past or to come.
fn rested_until(run: &Run, rest: Rest) -> Option<Time> {
    // A crash earns a back-off too, but until a guard declares it there may be no loop left to wait.
    let crashed = run.last_episode.as_ref().is_some_and(|episode| episode.outcome == Outcome::Crashed);
    // Nor would a guard sit out one that is too long: it would stop the run.
    let too_long = |wait: &Wait| {
        wait.cause.is_imposed()
            && (wait.length() > run.limits.wait_cap() || run.deadline().is_some_and(|end| wait.until > end))
    };
    let waits = run.waits().into_iter().filter(|wait| !crashed && !too_long(wait)).chain(run.declared);
    let woke_at = if rest == Rest::Any { run.woke_at } else { run.woke_from_long_wait_at };
    waits.filter(|wait| rest == Rest::Any || wait.is_long()).map(|wait| wait.until).chain(woke_at).max()
}

/// How long `last` has gone unrenewed, if that is past `limit` even when counted from the end of the latest wait.
fn overdue(last: Time, limit: Span, rest: Rest, sight: &Sight) -> Option<String> {
    let counted_from = rested_until(&sight.run, rest).map_or(last, |until| until.max(last));
    (clock::between(counted_from, sight.now) > limit.0).then(|| {
        let age = clock::length(clock::between(last, sight.now));
        format!("for {age}, since {} (limit {limit})", clock::local(last, sight.now))
    })
}

fn ahead(what: &str, time: Time, now: Time) -> Option<String> {
    let lead = clock::between(now, time);
    (lead > SKEW).then(|| format!("{what} is dated {} in the future, so its age is unknown", clock::length(lead)))
}

/// What an age counts from when there is nothing yet to count from.
fn beginning(sight: &Sight) -> Option<Time> {
    sight.run.begun.as_ref().map(|begun| begun.at).or(sight.tail.began).or(sight.written)
}

fn silence(watch: &Watch, sight: &Sight) -> Option<String> {
    let Some(written) = sight.written else { return Some(format!("{} is missing", sight.name)) };
    let of_file = ahead(&sight.name, written, sight.now).or_else(|| {
        Some(format!("{} has been silent {}", sight.name, overdue(written, watch.max_age, Rest::Any, sight)?))
    });
    of_file.or_else(|| {
        // With no rule about checkpoints to narrow, `--from` narrows this one.
        let name = watch.from.as_ref().filter(|_| watch.checkpoint_age.is_none() && watch.repeats.is_none())?;
        let spoke = sight.tail.spoke.or_else(|| beginning(sight))?;
        Some(format!("{name} has been silent {}", overdue(spoke, watch.max_age, Rest::Any, sight)?))
    })
}

fn no_checkpoint(watch: &Watch, sight: &Sight) -> Option<String> {
    let limit = watch.checkpoint_age?;
    let logged = sight.tail.checkpoints.last().map(|checkpoint| checkpoint.at);
    let last = logged.or_else(|| beginning(sight)).max(sight.handoff)?;
    ahead("the last checkpoint", last, sight.now)
        .or_else(|| Some(format!("no checkpoint{} {}", whose(watch), overdue(last, limit, Rest::Long, sight)?)))
}

fn repeats(watch: &Watch, sight: &Sight) -> Option<String> {
    let (count, checkpoints) = (usize::from(watch.repeats?), &sight.tail.checkpoints);
    let (first, rest) = checkpoints.split_first().filter(|_| checkpoints.len() == count)?;
    let gist = text::gist(&first.text);
    rest.iter().all(|checkpoint| text::gist(&checkpoint.text) == gist).then(|| {
        format!(
            "the last {count} checkpoints{} say the same, since {}",
            whose(watch),
            clock::local(first.at, sight.now)
        )
    })
}

fn stuck(watch: &Watch, sight: &Sight, moved: Option<Time>) -> Option<String> {
    // Last night's standstill is not held against a new run.
    let moved = sight.run.begun.iter().map(|begun| begun.at).fold(moved?, Ord::max);
    let how = if sight.probed.is_some() { "prints the same" } else { "fails, hangs or prints nothing" };
    Some(format!("no progress {}: the --progress command {how}", overdue(moved, watch.stuck_for(), Rest::Long, sight)?))
}

fn whose(watch: &Watch) -> String {
    watch.from.as_ref().map(|name| format!(" from {name}")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use nightkit_core::run::{Wait, WaitCause};

    use super::*;

    fn minute(number: u64) -> Time {
        clock::after(Time::UNIX_EPOCH, Duration::from_mins(number))
    }

    #[test]
    fn ages_count_from_the_end_of_a_wait() {
        let watch = crate::Cli::parse_from(["deadman", "--checkpoint-age", "90m", "--progress", "x"]).watch;
        let (mut waiting, mut woken) = (Run::default(), Run::default());
        waiting.declared = Some(Wait { cause: WaitCause::UsageLimit, from: minute(10), until: minute(200) });
        (woken.woke_at, woken.woke_from_long_wait_at) = (Some(minute(200)), Some(minute(200)));
        for run in [waiting, woken] {
            let count = |now| {
                let sight = Sight { now: minute(now), written: Some(minute(0)), run: run.clone(), ..Sight::default() };
                alarms(&watch, &sight, Some(minute(0)), false).len()
            };
            assert_eq!([199, 245, 246, 290, 291].map(count), [0, 0, 1, 1, 3]);
        }
    }
}
