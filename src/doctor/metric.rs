//! The metric, tried on the project as it stands: what would tonight's first figure be?

use std::time::Instant;

use nightkit_core::Result;
use nightkit_core::base::{secrets, text};
use nightkit_core::model::config::MetricConfig;
use nightkit_core::model::metric::{self, Best, Reading, show};
use nightkit_core::model::paths::CONFIG;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;

use super::cost;
use super::report::Report;

/// Noise past this share of the figure hides most gains.
const MUCH_NOISE: f64 = 0.2;

pub fn metric(
    report: &mut Report,
    project: &Project,
    config: &MetricConfig,
    has_other_work: bool,
) -> Result<()> {
    if Repo::of(project)?.is_none() {
        return report
            .fail("without git, a change that is no gain cannot be set aside; run `git init`");
    }
    let began = Instant::now();
    let tried = nightkit_verify_gate::try_metric(config, project)?;
    let first = match tried.reading {
        Reading::First(first) => first,
        Reading::Unknown(why) => {
            let command = secrets::mask(&text::one_line(&config.run));
            return report.fail(format!(
                "the metric gives no number: {why}\nRun `{command}` yourself. A night on a branch \
                 has only the files that are committed"
            ));
        }
        _ => return Ok(()),
    };
    let spread = metric::spread(&tried.samples);
    let runs = tried.samples.len().max(1);
    report.ok(format!(
        "the number is {}, and {} is better. Its spread over {} is {}, and one takes {}",
        first.in_words(),
        config.better,
        text::count(runs, "run"),
        show(spread),
        cost::in_words(began.elapsed() / runs as u32)
    ))?;
    if let Some(target) = config.target
        && config.better.gain(first.figure, target) >= 0.0
    {
        let reached = format!(
            "the number has reached its target of {} already",
            show(target)
        );
        if has_other_work {
            report.note(reached)?;
        } else {
            report.nothing_to_do(format!(
                "{reached}, so the night would end at once; set another `target` in {CONFIG}"
            ))?;
        }
    }
    doubts(report, config, &first, spread)
}

fn doubts(report: &mut Report, config: &MetricConfig, first: &Best, spread: f64) -> Result<()> {
    if config.margin.is_some() && spread > first.margin {
        report.note(format!(
            "the margin of {} is less than that spread, so noise may pass for a gain; raise it, or \
             take it out of {CONFIG}",
            show(first.margin)
        ))?;
    } else if first.margin > first.figure.abs() * MUCH_NOISE {
        report.note("that is so much noise that most gains will not show; have the command measure for longer")?;
    }
    if config.inputs.is_empty() {
        report.note(
            "the metric has no `inputs`. If files of the project do the measuring, name them there, \
             so that the agent cannot change them",
        )?;
    }
    Ok(())
}
