//! "The number": where it began, where it ended, and what each try measured.

use nightkit_core::base::text::count;
use nightkit_core::model::metric::show;
use nightkit_core::model::run::{Curve, MeasuredTry};

use crate::layout::{Block, Row, Tone};
use crate::night::Brief;

pub fn blocks(brief: &Brief) -> Vec<Block> {
    let curve = &brief.run.curve;
    let (Some(mut summary), Some(best)) = (sentence(curve), curve.best()) else {
        return Vec::new();
    };
    summary += &format!(
        " A difference within {} counts as noise.",
        show(best.margin)
    );
    if let Some(target) = curve.target {
        summary += &format!(" The target is {}.", show(target));
    }
    // Folding takes from the end, so the gains come first.
    let mut tries: Vec<&MeasuredTry> = curve.tries.iter().collect();
    tries.sort_by_key(|one| !one.is_kept);
    let mut blocks = vec![Block::paragraph(summary)];
    blocks.extend(Block::list("change", 12, tries.into_iter().map(row)));
    blocks
}

/// The first figure and the best, if anything was measured.
pub fn sentence(curve: &Curve) -> Option<String> {
    let (first, best) = (curve.first.as_ref()?, curve.best()?);
    if curve.gains() == 0 {
        return Some(format!("The number stayed at {}.", first.in_words()));
    }
    let mut change = String::new();
    if first.figure > 0.0 && best.figure >= 0.0 {
        let percent = (best.figure / first.figure - 1.0).abs() * 100.0;
        let decimals = usize::from(!(10.0..99.0).contains(&percent));
        change = format!(" ({percent:.decimals$}% {})", curve.better);
    }
    Some(format!(
        "The number went from {} to {}{change}, by {}.",
        show(first.figure),
        best.in_words(),
        count(curve.gains(), "gain")
    ))
}

fn row(one: &MeasuredTry) -> Row {
    let (tone, label) = if one.is_kept {
        (Tone::Good, "kept")
    } else {
        (Tone::Plain, "not kept")
    };
    let aside = format!("iteration {}; {}", one.iteration, one.outcome);
    Row::new(tone, label, one.title()).with_aside(aside)
}
