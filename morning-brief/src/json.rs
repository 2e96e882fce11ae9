//! The brief for scripts. It folds nothing, and its `done` list is streamed from the log.

use std::io::{self, Write};

use nightkit_core::base::clock;
use nightkit_core::base::text::without_secrets;
use nightkit_core::sys::log::Level;
use serde_json::{Value, json};

use crate::brief::Brief;
use crate::sections;
use crate::verdict::Verdict;

pub fn write(brief: &Brief, out: &mut dyn Write) -> io::Result<()> {
    let head = all_but_done(brief).to_string();
    write!(
        out,
        "{},\"done\":[",
        head.strip_suffix('}').unwrap_or(&head)
    )?;
    let mut comma = "";
    brief.log.each(|offset, entry| {
        if entry.level != Level::Done {
            return Ok(());
        }
        let (text, verified) = (
            Value::from(without_secrets(&entry.message())),
            brief.verified.covers(offset),
        );
        write!(
            out,
            "{}{{\"text\":{text},\"verified\":{verified}}}",
            std::mem::replace(&mut comma, ",")
        )
    })?;
    writeln!(out, "]}}")
}

fn all_but_done(brief: &Brief) -> Value {
    let (run, verdict) = (&brief.run, Verdict::of(brief));
    let texts = |texts: &[String]| Vec::from_iter(texts.iter().map(|text| without_secrets(text)));
    let decisions = brief
        .decisions
        .iter()
        .map(|it| json!({"id": it.id, "kind": it.kind, "text": without_secrets(&it.text)}));
    let episodes = brief.story.episodes.iter().map(|episode| {
        let ending = &episode.ending;
        json!({
            "number": ending.number,
            "outcome": ending.outcome,
            "cost_usd": ending.spend.cost(),
            "checkpoints": ending.checkpoints,
            "seconds": episode.length().as_secs(),
            "hook_skipped": ending.hook_skipped,
        })
    });
    let tasks = brief.tasks().iter().map(|task| {
        let mut json = task.to_json(run.max_tries().is_some());
        json["description"] = without_secrets(&task.description).into();
        json
    });
    let checks = brief
        .story
        .checks
        .values()
        .map(|check| brief.visible(&check.last));
    let checks = checks.map(|it| json!({"name": without_secrets(&it.name), "status": it.status, "scope": it.scope.as_deref().map(without_secrets)}));
    let changes = brief.diff.as_ref().and_then(|diff| diff.changes.as_ref()).map(|changes| {
        let each = changes.iter();
        Vec::from_iter(
            each.map(|it| json!({"path": it.path.to_string_lossy(), "added": it.added, "removed": it.removed})),
        )
    });
    let caught = Vec::from_iter(sections::caught(brief).into_iter().map(|row| row.text));
    json!({
        "verdict": verdict.to_string(),
        "needed": verdict.needed,
        "run": Some(&run.id).filter(|id| !id.is_empty()),
        "window": brief.window().map(|(from, to)| json!({"from": clock::stamp(from), "to": clock::stamp(to)})),
        "stop": run.stop.as_ref().map(|(_, it)| json!({"reason": it.reason, "detail": without_secrets(&it.detail)})),
        "interrupted": brief.interrupted,
        "spent_usd": brief.spend().usd,
        "waited_seconds": brief.story.waits.iter().map(|wait| wait.length().as_secs()).sum::<u64>(),
        "decisions": Vec::from_iter(decisions),
        "episodes": Vec::from_iter(episodes),
        "tasks": Vec::from_iter(tasks),
        "proposals": texts(&run.proposals),
        "checks": Vec::from_iter(checks),
        "evidence": brief.evidence,
        "changes": changes,
        "tier": brief.tier,
        "caught": texts(&caught),
        "disagreements": texts(&brief.disagreements),
        "unreadable_lines": brief.tally.unreadable,
        "troubles": texts(&brief.troubles),
    })
}
