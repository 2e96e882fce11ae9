//! Why a run must stop. Each reason is a plain function of the state, of what was observed, and of the time.

use std::path::PathBuf;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::text::{self, count};
use nightkit_core::base::units::Size;
use nightkit_core::model::config::on;
use nightkit_core::model::run::{Outcome, Run, StopReason, WaitCause};
use nightkit_core::model::tasks::TaskState;

/// What the guard observed that the record does not hold.
#[derive(Default)]
pub struct Facts {
    pub now: Time,
    pub stop_file: Option<String>,
    pub tree: Option<String>,
    /// The digest of the checks that bind the run, if there are tasks for them to verify.
    pub suite: Option<String>,
    /// The fullest disk, if there is a limit for it.
    pub disk: Option<(Size, PathBuf)>,
}

/// Gives the detail if its reason holds.
type Rule = fn(&Run, &Facts) -> Option<String>;

const RULES: [(StopReason, Rule); 17] = [
    (StopReason::StopFile, stop_file),
    (StopReason::Tampered, tampered),
    (StopReason::Fatal, fatal),
    (StopReason::Complete, complete),
    (StopReason::Requested, requested),
    (StopReason::NoBaseline, no_baseline),
    (StopReason::Blocked, blocked),
    (StopReason::MaxIters, max_iters),
    (StopReason::Deadline, deadline),
    (StopReason::UsageLimit, usage_limit),
    (StopReason::Budget, budget),
    (StopReason::CostUnknown, cost_unknown),
    (StopReason::Errors, errors),
    (StopReason::GateFailures, gate_failures),
    (StopReason::Stuck, stuck),
    (StopReason::DiminishingReturns, diminishing_returns),
    (StopReason::Disk, disk),
];

/// The first reason that holds, with its detail.
pub fn first(run: &Run, facts: &Facts) -> Option<(StopReason, String)> {
    RULES
        .iter()
        .find_map(|(reason, rule)| Some((*reason, rule(run, facts)?)))
}

fn stop_file(_: &Run, facts: &Facts) -> Option<String> {
    facts.stop_file.clone()
}

fn tampered(run: &Run, _: &Facts) -> Option<String> {
    let (first, others) = run.tampering.split_first()?;
    let more = if others.is_empty() {
        String::new()
    } else {
        format!(", and {} more", others.len())
    };
    Some(format!("{} {}{more}", first.path, first.what))
}

fn fatal(run: &Run, _: &Facts) -> Option<String> {
    run.last_episode
        .as_ref()
        .filter(|last| last.outcome == Outcome::Fatal)
        .map(|last| last.detail.clone())
}

fn complete(run: &Run, facts: &Facts) -> Option<String> {
    let (list, proof) = run
        .tasks
        .as_ref()
        .filter(|list| list.is_done())
        .zip(run.proof.as_ref())?;
    let for_this_tree = facts
        .tree
        .as_ref()
        .map_or(proof.trees.is_empty(), |tree| proof.trees.contains(tree));
    let holds = for_this_tree && facts.suite.as_ref() == Some(&proof.suite);
    let (verified, all) = (list.count(TaskState::Verified), list.tasks.len());
    holds.then(|| format!("{verified} of {all} tasks verified, and the checks pass"))
}

fn requested(run: &Run, _: &Facts) -> Option<String> {
    run.request.as_ref().map(|request| request.text.clone())
}

/// Checks that cannot run would turn down every task, after its tries had been paid for.
fn no_baseline(run: &Run, _: &Facts) -> Option<String> {
    if run.max_tries().is_none() || run.iterations + run.episodes > 0 {
        return None;
    }
    let baseline = run.last_gate.as_ref()?;
    if baseline.checks.is_empty() {
        return Some("before any work, the gate could not run".into());
    }
    for check in &baseline.checks {
        let Some(obstacle) = check.obstacle() else {
            continue;
        };
        let name = if check.hidden {
            check.name.clone()
        } else {
            format!("the check \"{}\"", check.name)
        };
        return Some(format!(
            "before any work, {name} could not tell{}",
            text::in_brackets(&obstacle)
        ));
    }
    None
}

fn blocked(run: &Run, facts: &Facts) -> Option<String> {
    let list = run.tasks.as_ref()?;
    if list.is_done() || list.next().is_some() || errors(run, facts).is_some() {
        return None;
    }
    let mut parts = Vec::new();
    if list.count(TaskState::Parked) > 0 {
        parts.push(format!(
            "{} parked",
            count(list.count(TaskState::Parked), "task")
        ));
    }
    if list.count(TaskState::Open) > 0 {
        parts.push(format!(
            "{} waiting for another",
            count(list.count(TaskState::Open), "task")
        ));
    }
    Some(format!("no task is ready, with {}", parts.join(" and ")))
}

fn max_iters(run: &Run, _: &Facts) -> Option<String> {
    let cap = on(run.limits.max_iters).filter(|&cap| run.counted_iterations() >= cap)?;
    Some(format!(
        "{} of {cap} iterations done",
        run.counted_iterations()
    ))
}

fn deadline(run: &Run, facts: &Facts) -> Option<String> {
    let deadline = run.deadline().filter(|&deadline| facts.now >= deadline)?;
    Some(format!(
        "its time was up at {}",
        clock::local(deadline, facts.now)
    ))
}

fn usage_limit(run: &Run, facts: &Facts) -> Option<String> {
    let imposed = run
        .waits()
        .into_iter()
        .filter(|wait| wait.cause.is_imposed());
    let wait = imposed.max_by_key(|wait| wait.until)?;
    let most = run.limits.wait_cap();
    // An outage has no known end, so it may yet be over before the deadline.
    let too_late = wait.cause != WaitCause::Outage
        && run.deadline().is_some_and(|deadline| wait.until > deadline);
    let too_long = run.held_up.saturating_add(wait.length()) > most
        && (wait.until > facts.now || run.held_up > most);
    let why = match (too_late, too_long) {
        (true, _) => "after the deadline".into(),
        (_, true) => format!(
            "more than the {} that the run may wait in all",
            clock::length(most)
        ),
        _ => return None,
    };
    Some(format!(
        "waiting for {} would take until {}, {why}",
        wait.cause.words(),
        clock::local(wait.until, facts.now)
    ))
}

fn budget(run: &Run, _: &Facts) -> Option<String> {
    run.spend()
        .exhausts(run.limits.dollar_cap(), on(run.limits.max_tokens))
}

fn cost_unknown(run: &Run, _: &Facts) -> Option<String> {
    let (cap, why) = run.limits.dollar_cap().zip(run.cost_unknown.as_ref())?;
    Some(format!("{why}, so the cap of {cap} cannot be held"))
}

fn errors(run: &Run, _: &Facts) -> Option<String> {
    if run.streaks.errors_are_answered {
        return None;
    }
    on(run.limits.max_errors).filter(|&most| run.streaks.errors >= most)?;
    let last = run
        .last_episode
        .as_ref()
        .map(|last| format!("; the last: {}", last.detail))
        .unwrap_or_default();
    Some(format!(
        "{} in a row went wrong and changed nothing{last}",
        count(run.streaks.errors, "episode")
    ))
}

fn gate_failures(run: &Run, _: &Facts) -> Option<String> {
    on(run.limits.max_gate_failures).filter(|&most| run.streaks.gate_failures >= most)?;
    Some(format!(
        "{} in a row ended with the gate closed",
        count(run.streaks.gate_failures, "iteration")
    ))
}

fn stuck(run: &Run, _: &Facts) -> Option<String> {
    on(run.limits.stuck_after).filter(|&most| run.streaks.stuck >= most)?;
    Some(format!(
        "{} in a row ended in a state already seen",
        count(run.streaks.stuck, "iteration")
    ))
}

fn diminishing_returns(run: &Run, _: &Facts) -> Option<String> {
    let window = on(run.limits.pace_window)?;
    let before = run.counted_iterations().checked_sub(window)?;
    let tasks = run.tasks.iter().flat_map(|list| &list.tasks);
    let verified = tasks
        .filter(|task| task.state.is_finished() && task.verified_in > Some(before))
        .count() as u64;
    let hint = if run.tasks.is_none() {
        "; there is no task list"
    } else {
        ""
    };
    (2 * verified < window).then(|| {
        format!(
            "{} verified in the last {}{hint}",
            count(verified, "task"),
            count(window, "iteration")
        )
    })
}

fn disk(run: &Run, facts: &Facts) -> Option<String> {
    let ((free, path), least) = facts.disk.as_ref().zip(run.limits.min_free_disk)?;
    (*free < least).then(|| {
        format!(
            "the disk of {} has {} free, less than {least}",
            path.display(),
            free.rounded()
        )
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use nightkit_core::base::units::Span;
    use nightkit_core::model::config::Limits;
    use nightkit_core::model::run::{Ending, Event, Opener};

    use super::*;

    fn minute(minutes: i64) -> Time {
        Time::from_timestamp(minutes * 60, 0).unwrap()
    }

    fn eight_hours() -> Run {
        let mut run = Run::default();
        run.apply(
            minute(1000),
            &Event::Begun {
                by: Opener::Guard,
                place: String::new(),
                point: None,
            },
        );
        let limits = Limits {
            max_time: Some(Span(Duration::from_hours(8))),
            ..Limits::default()
        };
        run.apply(
            minute(1000),
            &Event::Limited {
                limits: limits.into(),
                until: None,
            },
        );
        run
    }

    fn reason_at(run: &Run, minutes: i64) -> Option<StopReason> {
        first(
            run,
            &Facts {
                now: minute(minutes),
                ..Facts::default()
            },
        )
        .map(|(reason, _)| reason)
    }

    #[test]
    fn the_rules_stand_in_the_order_in_which_reasons_win() {
        assert!(RULES.is_sorted_by_key(|(reason, _)| *reason));
    }

    #[test]
    fn a_clock_set_back_does_not_lengthen_the_night() {
        let mut run = eight_hours();
        assert_eq!(
            [1479, 1480].map(|at| reason_at(&run, at)),
            [None, Some(StopReason::Deadline)]
        );
        run.apply(minute(1100), &Event::LogCleared);
        run.apply(minute(1040), &Event::ClockSetBack);
        assert_eq!(
            [1419, 1420].map(|at| reason_at(&run, at)),
            [None, Some(StopReason::Deadline)]
        );
    }

    #[test]
    fn a_limit_stops_the_run_only_if_it_lifts_too_late() {
        for (reset, wanted) in [(1400, None), (1480, Some(StopReason::UsageLimit))] {
            let ending = Ending {
                outcome: Outcome::RateLimited,
                resets_at: Some(minute(reset)),
                ..Ending::default()
            };
            let mut run = eight_hours();
            run.apply(minute(1010), &Event::EpisodeEnded(ending.into()));
            assert_eq!(reason_at(&run, 1011), wanted);
        }
    }
}
