//! "Checks": how each fared, and whether that speaks for the files as they stand.

use nightkit_core::base::text::count;
use nightkit_core::model::decisions::CheckHistory;
use nightkit_core::model::run::Verdict;

use crate::layout::{Block, Detail, Row, Tone};
use crate::night::{Brief, Category, Evidence};
use crate::wording::first_few;

const NAMES_SHOWN: usize = 5;

pub fn blocks(brief: &Brief, detail: Detail) -> Vec<Block> {
    let run = &brief.run;
    let checks = &brief.checks;
    let mut blocks = Vec::new();

    let was_gated = run.evidence().last_gate.is_some();
    let was_worked_on = was_gated || run.ledger.iterations + run.ledger.episodes > 0;
    if was_worked_on && let Some(evidence) = brief.evidence {
        blocks.push(Block::paragraph(evidence_in_words(evidence, checks)));
    }

    let mut failing_first: Vec<&CheckHistory> = checks.iter().collect();
    failing_first.sort_by_key(|check| check.last.status == Verdict::Pass);
    let check_rows = failing_first.iter().map(|check| check_row(brief, check));
    blocks.extend(Block::list("check", 8, check_rows));

    let mut warnings: Vec<Row> = checks.iter().filter_map(flaky_row).collect();
    warnings.extend(edited_tests_row(brief));
    blocks.extend(Block::list("warning", 4, warnings));

    // A full page has these lines under "Notes".
    if !was_gated
        && detail == Detail::Folded
        && let Some(lines) = Block::log_entries("gate line", 4, brief, Category::GateLine)
    {
        blocks.push(Block::paragraph("As the log has it, which is no evidence:"));
        blocks.push(lines);
    }
    blocks
}

fn evidence_in_words(evidence: Evidence, checks: &[CheckHistory]) -> &'static str {
    let has_old_failures = checks.iter().any(|check| check.last.excused);
    match evidence {
        Evidence::Current | Evidence::WithoutTree if has_old_failures => {
            "Only tests that failed before the work began failed in the last gate."
        }
        Evidence::Current => "The checks passed on the files as they are now.",
        Evidence::WithoutTree => {
            "The last gate passed. Without git, nothing ties it to the files as they stand."
        }
        Evidence::TreeChanged => {
            "The files have changed since the checks last passed, so nothing speaks for them now."
        }
        Evidence::ChecksChanged => {
            "The checks that last passed are not those that are configured now."
        }
        Evidence::Missing => "There is no evidence that the checks pass on the work as it stands.",
    }
}

fn check_row(brief: &Brief, check: &CheckHistory) -> Row {
    let last = brief.visible_result(&check.last);
    let mut asides = Vec::new();
    if last.hidden {
        asides.push("hidden".to_owned());
    }
    if check.rolled_back {
        asides.push("on work that was then rolled back".to_owned());
    }
    if brief
        .run
        .evidence()
        .baseline_failures
        .contains(&check.last.key())
    {
        asides.push("red from the start".to_owned());
    }
    if last.excused {
        asides.push("only tests that failed from the start".to_owned());
    }
    if let Some(counts) = last.counts {
        let passed = count(counts.passed, "test");
        asides.push(format!(
            "{passed} passed, {} failed, {} skipped",
            counts.failed, counts.skipped
        ));
    }
    let times = count(check.runs, "time");
    asides.push(format!(
        "it passed {} of the {times} that it ran",
        check.passes
    ));
    if let Some(scope) = last.scope {
        asides.push(format!("scope: {scope}"));
    }
    Row::new(last.status.into(), last.status.to_string(), last.name).with_aside(asides.join("; "))
}

fn flaky_row(check: &CheckHistory) -> Option<Row> {
    if check.flaky_tests.is_empty() {
        return None;
    }
    let row_about = |subject: &str| {
        let text = format!("{subject} failed and then passed on the same tree");
        Row::new(Tone::Warning, "flaky", text)
    };
    if check.last.hidden {
        return Some(row_about("A hidden check"));
    }
    let mut row = row_about(&first_few(&check.flaky_tests, NAMES_SHOWN));
    // A check that names no tests is listed under its own name.
    if !check.flaky_tests.contains(&check.last.name) {
        row = row.with_aside(format!("in {}", check.last.name));
    }
    Some(row)
}

fn edited_tests_row(brief: &Brief) -> Option<Row> {
    let edited = &brief.history.edited_inline_tests;
    if edited.is_empty() {
        return None;
    }
    let files = first_few(edited, NAMES_SHOWN);
    let text =
        format!("Tests inside source files changed, and could not be run as they were: {files}");
    Some(Row::new(Tone::Warning, "edited", text))
}
