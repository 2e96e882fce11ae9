//! The brief for scripts. It folds nothing, and its `done` list is streamed from the log.

use std::io::{self, Write};

use nightkit_core::base::clock;
use nightkit_core::base::secrets;
use nightkit_core::model::decisions::Decision;
use nightkit_core::model::log::Level;
use nightkit_core::model::run::{Curve, Stopped};
use nightkit_core::store::renames::FileChange;
use serde_json::{Value, json};

use crate::assessment::Assessment;
use crate::night::{AgentShare, Brief, Certainty, EndedEpisode, Period};
use crate::sections::incidents;

pub fn write(brief: &Brief, out: &mut dyn Write) -> io::Result<()> {
    let object = all_but_done(brief).to_string();
    let unclosed = object.strip_suffix('}').unwrap_or(&object);
    write!(out, "{unclosed},\"done\":[")?;
    write_done_entries(brief, out)?;
    writeln!(out, "]}}")
}

fn write_done_entries(brief: &Brief, out: &mut dyn Write) -> io::Result<()> {
    let mut separator = "";
    brief.log.for_each_entry(|offset, entry| {
        if entry.level == Level::Done {
            let text = Value::from(secrets::mask(&entry.message()));
            let verified = brief.verified_spans.covers(offset, entry);
            write!(
                out,
                "{separator}{{\"text\":{text},\"verified\":{verified}}}"
            )?;
            separator = ",";
        }
        Ok(())
    })
}

fn all_but_done(brief: &Brief) -> Value {
    let assessment = Assessment::of(brief);
    let history = &brief.history;
    let waited_seconds: u64 = history
        .waits
        .all()
        .iter()
        .map(|wait| wait.length().as_secs())
        .sum();
    let changes = brief.diff.as_ref().and_then(|diff| diff.changes.as_deref());
    let caught: Vec<String> = incidents::rows(brief)
        .into_iter()
        .map(|row| row.text)
        .collect();
    json!({
        "verdict": assessment.to_string(),
        "needed": assessment.needed_for().is_some(),
        "run": brief.run_id(),
        "branch": brief.delivery.as_ref().map(|delivery| &delivery.branch),
        "window": brief.period().map(period_json),
        "stop": brief.stop().map(stop_json),
        "interrupted": brief.interrupted,
        "spent_usd": brief.spend().usd,
        "spent_is_estimate": history.has_an_estimate(),
        "waited_seconds": waited_seconds,
        "decisions": array(&brief.decisions, decision_json),
        "agents": array(&brief.agent_shares(), agent_json),
        "episodes": array(&history.episodes, episode_json),
        "tasks": tasks_json(brief),
        "proposals": masked_texts(&brief.run.tasks.all_proposals()),
        "metric": metric_json(&brief.run.curve),
        "checks": checks_json(brief),
        "evidence": brief.evidence,
        "changes": changes.map(|changes| array(changes, change_json)),
        "tier": brief.tier,
        "caught": masked_texts(&caught),
        "disagreements": masked_texts(&brief.disagreements),
        "unreadable_lines": brief.log_index.unreadable_lines,
        "troubles": masked_texts(brief.problems.messages()),
    })
}

fn array<T>(items: &[T], to_json: impl Fn(&T) -> Value) -> Value {
    items.iter().map(to_json).collect()
}

fn masked_texts(texts: &[String]) -> Value {
    array(texts, |text| secrets::mask(text).into())
}

fn period_json(period: Period) -> Value {
    json!({"from": clock::stamp(period.from), "to": clock::stamp(period.to)})
}

fn stop_json(stop: &Stopped) -> Value {
    json!({"reason": stop.reason, "detail": secrets::mask(&stop.detail)})
}

fn decision_json(decision: &Decision) -> Value {
    json!({"id": decision.id, "kind": decision.kind, "text": secrets::mask(&decision.text)})
}

fn agent_json(share: &AgentShare) -> Value {
    json!({
        "name": share.name,
        "episodes": share.episodes,
        "finished": share.finished,
        "cost_usd": (share.certainty != Certainty::Unknown).then_some(share.usd),
        "cost_is_estimate": share.certainty == Certainty::Estimated,
        "tokens": share.tokens,
    })
}

fn episode_json(episode: &EndedEpisode) -> Value {
    let ending = &episode.ending;
    let is_unknown = Certainty::of(ending) == Certainty::Unknown;
    json!({
        "number": ending.number,
        "worker": episode.worker,
        "agent": ending.agent_name(),
        "outcome": ending.outcome,
        "cost_usd": (!is_unknown).then_some(ending.spend.usd),
        "cost_is_estimate": ending.is_estimated(),
        "checkpoints": ending.checkpoints,
        "seconds": episode.length().as_secs(),
        "hook_skipped": ending.hook_skipped,
    })
}

fn tasks_json(brief: &Brief) -> Value {
    array(brief.tasks(), |task| {
        let mut json = task.to_json(brief.run.max_tries());
        json["description"] = secrets::mask(&task.description).into();
        json
    })
}

fn metric_json(curve: &Curve) -> Option<Value> {
    let history = array(&curve.tries, |one| {
        json!({
            "iteration": one.iteration,
            "figure": one.figure,
            "kept": one.is_kept,
            "what": secrets::mask(&one.title()),
            "outcome": secrets::mask(&one.outcome),
            "set_aside": one.set_aside,
        })
    });
    let best = curve.best()?;
    Some(json!({
        "first": curve.first.as_ref()?.figure,
        "best": best.figure,
        "target": curve.target,
        "better": curve.better,
        "margin": best.margin,
        "unit": best.unit,
        "history": history,
    }))
}

fn checks_json(brief: &Brief) -> Value {
    array(&brief.checks, |check| {
        let last = brief.visible_result(&check.last);
        json!({
            "name": secrets::mask(&last.name),
            "status": last.status,
            "scope": last.scope.as_deref().map(secrets::mask),
        })
    })
}

fn change_json(file: &FileChange) -> Value {
    let change = &file.change;
    let path = change.path.to_string_lossy();
    let mut json = json!({"path": path, "added": change.added, "removed": change.removed});
    if let Some(old) = &file.renamed_from {
        json["renamed_from"] = old.to_string_lossy().into();
    }
    json
}
