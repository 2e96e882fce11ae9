//! What the person is needed for, in a few words each.

use std::collections::BTreeMap;

use nightkit_core::base::text::count;
use nightkit_core::model::decisions::DecisionKind;
use nightkit_core::model::run::StopReason;

use crate::night::Brief;
use crate::sections::decisions::is_empty_claim;

/// The most urgent first.
pub fn list(brief: &Brief) -> Vec<String> {
    let mut decision_counts = BTreeMap::<DecisionKind, u64>::new();
    for decision in &brief.decisions {
        *decision_counts.entry(decision.kind).or_default() += 1;
    }

    let mut needs = Vec::new();
    if !brief.problems.is_empty() {
        needs.push("this page may be incomplete".to_owned());
    }
    if brief.interrupted {
        needs.push("the run was interrupted".to_owned());
    }
    if let Some(stop) = brief.stop() {
        let is_a_decision_too = stop.reason == StopReason::Tampered
            && decision_counts.contains_key(&DecisionKind::Tampering);
        if stop.reason.is_bad() && !is_a_decision_too {
            needs.push(bad_stop_in_words(stop.reason).to_owned());
        }
    }
    for (kind, number) in decision_counts {
        needs.push(decisions_in_words(brief, kind, number));
    }
    needs
}

fn bad_stop_in_words(reason: StopReason) -> &'static str {
    match reason {
        StopReason::Tampered => "the run was stopped for tampering",
        StopReason::Fatal => "the agent cannot run",
        StopReason::NoBaseline => "the checks cannot run",
        StopReason::CostUnknown => "the cost is unknown",
        StopReason::Errors => "the agent kept failing",
        StopReason::GateFailures => "the gate stayed closed",
        StopReason::Disk => "the disk is nearly full",
        _ => "the run got stuck",
    }
}

fn decisions_in_words(brief: &Brief, kind: DecisionKind, number: u64) -> String {
    match kind {
        DecisionKind::Tampering => "tampering".to_owned(),
        DecisionKind::Lost => "uncommitted work of yours was wiped".to_owned(),
        DecisionKind::Leftover => "work that could not be undone".to_owned(),
        DecisionKind::Log => "a rewritten log".to_owned(),
        DecisionKind::Charter => "a breach of the charter".to_owned(),
        DecisionKind::ToolError => "an error in the loop".to_owned(),
        DecisionKind::Agent if number == 1 => "an agent that is out".to_owned(),
        DecisionKind::Agent => format!("{number} agents that are out"),
        DecisionKind::Blocked if brief.unlisted_questions > 0 => format!("over {number} questions"),
        DecisionKind::Blocked => count(number, "question"),
        DecisionKind::Review => {
            let noun = if brief.run.tasks.reviews.is_empty() {
                "task"
            } else {
                "change"
            };
            format!("{} to review", count(number, noun))
        }
        DecisionKind::Parked => count(number, "parked task"),
        DecisionKind::Branch => format!("{} left on an old branch", count(number, "commit")),
        DecisionKind::Check => checks_in_words(brief, number),
        DecisionKind::Watch => format!("losses in {}", count(number, "watched file")),
        DecisionKind::Episode => format!("{} cut with no checkpoint", count(number, "episode")),
    }
}

/// A claim with no work behind it is turned down by the gate, and yet no check fails.
fn checks_in_words(brief: &Brief, number: u64) -> String {
    let decisions = brief.decisions.iter();
    let empty_claims = decisions.filter(|it| is_empty_claim(it)).count() as u64;
    let checks = count(number - empty_claims, "failing check");
    let claims = format!("{} with no work", count(empty_claims, "claim"));
    match empty_claims {
        0 => checks,
        _ if empty_claims == number => claims,
        _ => format!("{checks}, {claims}"),
    }
}
