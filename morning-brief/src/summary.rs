//! A few lines of plain text, for a notification.

use std::io::{self, Write};

use nightkit_core::base::text::count;
use nightkit_core::base::units::Money;

use crate::brief::Brief;
use crate::page::clipped;
use crate::sections::label;
use crate::verdict::Verdict;

const DECISIONS_SHOWN: usize = 3;
const LINE_LIMIT: usize = 160;

pub fn write(brief: &Brief, out: &mut dyn Write) -> io::Result<()> {
    let verdict = Verdict::of(brief);
    let spent = Some(brief.spend().usd)
        .filter(|&usd| usd > Money::ZERO)
        .map(|usd| format!(" {usd} spent."));
    writeln!(
        out,
        "{}\n{}{}",
        verdict.headline(),
        verdict.account,
        spent.unwrap_or_default()
    )?;
    if let Some(trouble) = brief.troubles.first() {
        writeln!(out, "- Trouble: {}", clipped(trouble, LINE_LIMIT))?;
    }
    for decision in brief.decisions.iter().take(DECISIONS_SHOWN) {
        writeln!(
            out,
            "- {} {}: {}",
            label(decision.kind),
            decision.id,
            clipped(&decision.text, LINE_LIMIT)
        )?;
    }
    match brief.decisions.len().saturating_sub(DECISIONS_SHOWN) {
        0 => Ok(()),
        more => writeln!(out, "- and {}", count(more, "more decision")),
    }
}
