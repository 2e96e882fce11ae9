//! The prompt's sections on the number, and on what has been tried for it.

use nightkit_core::base::text;
use nightkit_core::model::config::Config;
use nightkit_core::model::metric::show;
use nightkit_core::model::run::{MeasuredTry, Run};

use crate::markdown::bullets;

/// What the number is, and what it asks of this shift.
pub fn section(run: &Run, config: &Config) -> String {
    let Some(metric) = &config.metric else {
        return String::new();
    };
    let command = text::one_line(&metric.run);
    let mut text = format!("`{command}` prints it, and {} is better.", metric.better);
    if let (Some(first), Some(best)) = (&run.curve.first, &run.evidence().best) {
        text += &format!(
            " It began at {}, and the best so far is {}. A difference within {} is noise.",
            first.in_words(),
            best.in_words(),
            show(best.margin)
        );
    }
    if !run.seeks_a_gain() {
        text += "\nYour task may not make it worse.";
    } else if let Some(target) = metric.target {
        text += &format!(" The night is done at {}.", show(target));
    }
    text += "\n`verify-gate` runs the checks, and takes one sample.";
    text + " Improve what is measured, and never the measuring."
}

/// Every try of the night, the oldest first.
pub fn tries(run: &Run) -> String {
    if !run.seeks_a_gain() {
        return String::new();
    }
    bullets(run.curve.tries.iter().map(line))
}

fn line(one: &MeasuredTry) -> String {
    let fate = if one.is_kept { "Kept" } else { "Not kept" };
    let mut line = format!("{fate}: {}.", one.outcome.trim_end_matches('.'));
    if !one.changed.is_empty() {
        line += &format!(" It changed {}.", one.changed);
    }
    if let Some(said) = &one.said {
        line += &format!(" Its operator said: \"{}\"", text::clip(said, 400));
    }
    if let Some(kept) = &one.set_aside {
        line += &format!(" (`git show --first-parent {kept}`)");
    }
    line
}
