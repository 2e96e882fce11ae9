//! What the results mean for the verdict, the charter and the tasks. Nothing here looks at the world.

use std::collections::HashMap;
use std::path::Path;

use nightkit_core::config::{Authority, Charter};
use nightkit_core::git::Change;
use nightkit_core::project::CONFIG;
use nightkit_core::run::{CheckResult, Gate, Run, Verdict};
use nightkit_core::tasks::TaskState;
use nightkit_core::{seal, text};

const PATHS_NAMED: usize = 10;
/// How many failing tasks keep their output in the record.
const OUTPUTS_KEPT: usize = 5;

pub fn verdict(gate: &Gate) -> Verdict {
    let breach = (!gate.breaches.is_empty()).then_some(Verdict::Fail);
    let tampering = gate.tampered.then_some(Verdict::Unknown);
    gate.checks.iter().map(|check| check.status).chain(breach).chain(tampering).max().unwrap_or(Verdict::Unknown)
}

/// How the changes since the run began, and those since the good tree, go beyond the charter.
pub fn breaches(charter: &Charter, since_start: &[Change], since_good: &[Change]) -> Vec<String> {
    // The config is the seal's business.
    let is_work = |change: &&Change| change.path != Path::new(CONFIG) && !seal::is_cache(&change.path);
    let mut breaches = Vec::new();
    let beyond: Vec<&Change> = since_start.iter().filter(is_work).filter(|it| !charter.lets_edit(&it.path)).collect();
    if !beyond.is_empty() {
        let named = beyond.iter().take(PATHS_NAMED).map(|it| format!("{} ({})", it.path.display(), it.kind.word()));
        let more = (beyond.len() > PATHS_NAMED).then(|| format!("{} more", beyond.len() - PATHS_NAMED));
        let rule =
            if charter.tier() == Some(Authority::Restart) { "lets no file change" } else { "has no `may_edit` for" };
        breaches.push(format!("The charter {rule}: {}", named.chain(more).collect::<Vec<String>>().join(", ")));
    }
    let lines: u64 = since_good.iter().filter(is_work).map(|change| change.added + change.removed).sum();
    if let Some(most) = charter.line_limit().filter(|&most| lines > most) {
        breaches.push(format!(
            "The charter allows {} to change since the good tree, and {lines} have",
            text::count(most, "line")
        ));
    }
    breaches
}

/// Fills in which tasks `gate` verifies and which it refutes. `own_checks` has the result of each `verify:` command
/// that was run, and `place` is where the work stands.
pub fn tasks(gate: &mut Gate, run: &Run, own_checks: &HashMap<String, CheckResult>, place: &str) {
    if gate.suite.is_none() || gate.tampered {
        return;
    }
    let tolerated = run.tolerates(gate);
    for task in run.tasks.iter().flat_map(|list| &list.tasks).filter(|task| task.state != TaskState::Open) {
        let holds = match task.verify.as_ref().map(|command| own_checks.get(command)) {
            Some(Some(own)) if own.status != Verdict::Pass => {
                let output = if gate.refuted.len() < OUTPUTS_KEPT { own.output.clone() } else { String::new() };
                gate.refuted.push(CheckResult { name: task.id.clone(), output, ..own.clone() });
                false
            }
            Some(own) => own.is_some() && tolerated,
            None if task.claimed_from.as_ref().is_some_and(|from| from == place || gate.trees.contains(from)) => {
                // By day the person may well be looking at the tree from before the night.
                gate.baseless.extend((task.state == TaskState::Claimed || run.is_going()).then(|| task.id.clone()));
                false
            }
            None => gate.verdict == Verdict::Pass,
        };
        if holds && task.state == TaskState::Claimed {
            gate.verified.push(task.id.clone());
        }
    }
}
