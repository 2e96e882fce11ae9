//! A night that ended badly is no decision with an id, and yet it is the first thing to deal with.

use nightkit_core::base::text;
use nightkit_core::model::run::StopReason;

use crate::layout::{Row, Tone};
use crate::night::Brief;

pub fn row(brief: &Brief) -> Option<Row> {
    let mut row = if brief.interrupted {
        interruption()
    } else {
        bad_stop(brief)?
    };
    // The commands are about the newest run.
    if !brief.is_tonight {
        row.suggestions.clear();
    }
    Some(row)
}

fn interruption() -> Row {
    let text = "The loop ended before the run did: by Ctrl-C, a kill, or the machine going down";
    Row::new(Tone::Bad, "Interrupted", text)
        .with_suggestion("go on", "runaway-guard start --resume")
}

fn bad_stop(brief: &Brief) -> Option<Row> {
    let reason = brief.stop()?.reason;
    let is_a_decision_too = reason == StopReason::Tampered && !brief.run.tampering().is_empty();
    if !reason.is_bad() || is_a_decision_too {
        return None;
    }
    let mut row = Row::new(Tone::Bad, "Stopped", advice(reason)).with_aside(reason.to_string());
    if matches!(reason, StopReason::Fatal | StopReason::Errors)
        && let Some(last) = &brief.run.worker().last_episode
        && let Some(output) = &last.output
    {
        let command = format!("less {}", text::shell_word(output));
        row = row.with_suggestion("see the last output", command);
    }
    Some(row)
}

fn advice(reason: StopReason) -> &'static str {
    match reason {
        StopReason::Tampered => "The tampering no longer stands, so a new run can begin",
        StopReason::Fatal => "No retry mends this. Put it right before the next run",
        StopReason::CostUnknown => {
            "A dollar cap cannot hold without a figure. Price the model, or log the cost"
        }
        StopReason::Errors => {
            "Episodes kept going wrong and changed nothing. Find out why before the next run"
        }
        StopReason::GateFailures => {
            "The agent could not make the checks pass. Mend them, or give it a hint"
        }
        StopReason::NoBaseline => {
            "The night did not begin, and cost nothing. Make the checks run before the next one"
        }
        StopReason::Disk => "Free some space before the next run",
        _ => "The work stopped moving. Read the handoff, and give the agent a way forward",
    }
}
