//! A few lines of plain text, for a notification.

use std::io::{self, Write};

use nightkit_core::base::text::count;
use nightkit_core::base::units::Money;

use crate::assessment::Assessment;
use crate::night::Brief;
use crate::sections::decisions;
use crate::wording::clipped_line;

const DECISIONS_SHOWN: usize = 3;
const LINE_LIMIT: usize = 160;

pub fn write(brief: &Brief, out: &mut dyn Write) -> io::Result<()> {
    let assessment = Assessment::of(brief);
    writeln!(out, "{}", assessment.headline())?;
    write!(out, "{}", assessment.account)?;
    let spent = brief.spend().usd;
    if brief.history.has_an_estimate() {
        write!(out, " An estimated {spent} spent.")?;
    } else if spent > Money::ZERO {
        write!(out, " {spent} spent.")?;
    }
    writeln!(out)?;

    if let Some(problem) = brief.problems.messages().first() {
        writeln!(out, "- Trouble: {}", clipped_line(problem, LINE_LIMIT))?;
    }
    for decision in brief.decisions.iter().take(DECISIONS_SHOWN) {
        let label = decisions::label(decision);
        let text = clipped_line(&decision.text, LINE_LIMIT);
        writeln!(out, "- {label} {}: {text}", decision.id)?;
    }
    if brief.decisions.len() > DECISIONS_SHOWN {
        let more = brief.decisions.len() - DECISIONS_SHOWN;
        writeln!(out, "- and {}", count(more, "more decision"))?;
    }
    Ok(())
}
