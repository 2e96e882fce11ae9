//! The text of a pull request for the night's branch. It names no hidden check and nothing of this
//! machine, and ends with the trailers by which the next night knows a squash.

use std::io::{self, Write};

use nightkit_core::base::text::count;
use nightkit_core::model::run::Verdict;
use nightkit_core::model::tasks::TaskState;
use nightkit_core::model::{commit_message, ids};
use nightkit_core::store::delivery::Delivered;

use super::markdown::escaped;
use crate::night::Brief;
use crate::sections::delivered::proof_in_words;
use crate::wording::clipped_line;

const TEXT_LIMIT: usize = 1000;

pub fn write(brief: &Brief, out: &mut dyn Write) -> io::Result<()> {
    let items: Vec<&Delivered> = brief
        .delivery
        .iter()
        .flat_map(|delivery| delivery.unmerged())
        .collect();
    if items.is_empty() {
        return writeln!(out, "The night's branch has nothing to merge.");
    }
    writeln!(
        out,
        "{} by a coding agent, left to work overnight.\n",
        count(items.len(), "commit")
    )?;
    for item in &items {
        write_item(item, out)?;
    }
    write_checks(brief, out)?;

    writeln!(out)?;
    for task in items.iter().flat_map(|item| &item.commit.tasks) {
        writeln!(out, "{}", commit_message::trailer(task))?;
    }
    Ok(())
}

fn write_item(item: &Delivered, out: &mut dyn Write) -> io::Result<()> {
    let commit = &item.commit;
    let id = ids::short(&commit.id);
    writeln!(
        out,
        "- {id} {} ({}; {})",
        inert(commit.subject()),
        proof_in_words(item),
        commit.size_in_words()
    )?;
    for task in &item.tasks {
        let Some(case) = &task.history.review else {
            continue;
        };
        let matter = inert(case.matter());
        let mark = if task.state == TaskState::Review {
            "**Please review:**"
        } else {
            "Approved:"
        };
        writeln!(
            out,
            "  - {mark} {matter}. The agent's reason: {}",
            inert(&case.why)
        )?;
    }
    Ok(())
}

fn write_checks(brief: &Brief, out: &mut dyn Write) -> io::Result<()> {
    let mut checks = brief.checks.clone();
    checks.retain(|check| {
        !check.last.hidden && !check.rolled_back && check.last.status != Verdict::Unknown
    });
    if !checks.is_empty() {
        writeln!(out, "\nThe checks, when the night last ran them:\n")?;
    }
    for check in checks {
        let last = &check.last;
        let result = if last.is_accepted() {
            last.accepted_in_words()
        } else if brief.run.evidence().is_no_worse_than_baseline(last) {
            "failed, as it did before the night".into()
        } else {
            "failed".into()
        };
        writeln!(out, "- Check {}: {result}", inert(&last.name))?;
    }
    Ok(())
}

/// Somebody's words, which on a forge must not notify anyone or close an issue.
fn inert(words: &str) -> String {
    let words = escaped(&clipped_line(words, TEXT_LIMIT));
    words.replace('@', "@&#8203;").replace(" #", " #&#8203;")
}
