//! Measuring `[metric]` for a gate. The core's `model::metric` says how often, and what it means.

mod number;
mod sampler;

use nightkit_core::Result;
use nightkit_core::base::{cli, secrets, text};
use nightkit_core::model::config::MetricConfig;
use nightkit_core::model::metric::{self, Best, Demand, Measurement, Reading};
use nightkit_core::model::run::{Gate, Run};
use nightkit_core::model::tree::Change;
use nightkit_core::store::vault::Vault;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;

use crate::before::Before;
use sampler::{NoSample, Sampler};

/// What the metric says of the work that `gate` has checked, if it has a say.
pub fn for_a_gate(before: &Before, gate: &Gate) -> Result<Option<Measurement>> {
    let run = &before.run;
    let Some(config) = &before.config.metric else {
        return Ok(None);
    };
    if !before.speaks_for_tasks() || !run.is_going() {
        return Ok(None);
    }
    let best = run
        .evidence()
        .best
        .as_ref()
        .filter(|_| !run.is_before_work());
    let last_finished = &run.evidence().last_finished.work;
    if best.is_some() && before.tree_id().is_some_and(|tree| last_finished.is(tree)) {
        return Ok(None);
    }

    let demand = demand_of(run);
    let mut reading = Reading::NotMeasured;
    if is_worth_measuring(gate, run, demand) {
        reading = measure(config, before.project, best, demand)?;
    }
    Ok(Some(Measurement {
        changed: changed_files(before)?,
        ..measurement(config, reading, best, demand)
    }))
}

/// The same for finished work on top of the branch's tip.
pub fn for_a_merge(config: &MetricConfig, project: &Project, run: &Run) -> Result<Measurement> {
    let demand = if run.worker().unlanded_tasks().is_empty() {
        Demand::Gain
    } else {
        Demand::NoLoss
    };
    let best = run.at_tip.best.as_ref();
    let reading = measure(config, project, best, demand)?;
    Ok(measurement(config, reading, best, demand))
}

fn demand_of(run: &Run) -> Demand {
    if run.tasks.is_open_ended() && run.works_without_a_task() {
        Demand::Gain
    } else {
        Demand::NoLoss
    }
}

/// Only checks that pass can say that a gain breaks nothing.
fn is_worth_measuring(gate: &Gate, run: &Run, demand: Demand) -> bool {
    let has_no_reason = gate.losses.is_some() && run.worker().reasons.is_empty();
    if gate.tampered || has_no_reason {
        return false;
    }
    let mut checks = gate.checks.iter();
    match demand {
        _ if run.is_before_work() => true,
        Demand::Gain => checks.all(|check| check.is_accepted()),
        Demand::NoLoss => checks.all(|check| run.evidence().is_no_worse_than_baseline(check)),
    }
}

fn measurement(
    config: &MetricConfig,
    reading: Reading,
    best: Option<&Best>,
    demand: Demand,
) -> Measurement {
    Measurement {
        reading,
        best_before: best.map(|best| best.figure),
        better: config.better,
        target: config.target,
        demand,
        changed: String::new(),
    }
}

/// No other worker's checks run meanwhile.
fn measure(
    config: &MetricConfig,
    project: &Project,
    best: Option<&Best>,
    demand: Demand,
) -> Result<Reading> {
    let _alone = Vault::of(project)?.lock_for_measuring()?;
    cli::say(format!(
        "measuring with `{}`",
        text::clip(&text::one_line(&config.run), 200)
    ));
    let Some(best) = best else {
        return Ok(try_out(config, project)?.reading);
    };
    let mut sampler = Sampler::in_unit(config, project, best.unit.clone());
    or_unknown(metric::compare(config, best, demand, || sampler.take()))
}

/// What a baseline has seen of the metric.
pub struct TriedMetric {
    /// The first figure, or why there is none.
    pub reading: Reading,
    /// The samples behind it.
    pub samples: Vec<f64>,
}

/// Measures as the baseline does, without recording anything.
pub fn try_out(config: &MetricConfig, project: &Project) -> Result<TriedMetric> {
    let mut sampler = Sampler::for_the_baseline(config, project);
    let first = metric::baseline(config, || sampler.take());
    let unit = sampler.unit();
    Ok(TriedMetric {
        reading: or_unknown(first.map(|first| Reading::First(Best { unit, ..first })))?,
        samples: sampler.samples,
    })
}

/// For the agent's own use: tells what one sample is.
pub fn rehearse(config: &MetricConfig, project: &Project, run: &Run) -> Result<()> {
    let Some(best) = &run.evidence().best else {
        return Ok(());
    };
    cli::say(
        match Sampler::in_unit(config, project, best.unit.clone()).take() {
            Ok(sample) => format!(
                "one sample of the number is {}. The best is {}, give or take {}, and {} is better",
                metric::show(sample),
                best.in_words(),
                metric::show(best.margin),
                config.better
            ),
            Err(NoSample::Unknown(why)) => format!("the number is unknown: {why}"),
            Err(NoSample::Failed(error)) => return Err(error),
        },
    );
    Ok(())
}

fn or_unknown(reading: std::result::Result<Reading, NoSample>) -> Result<Reading> {
    match reading {
        Ok(reading) => Ok(reading),
        Err(NoSample::Unknown(why)) => Ok(Reading::Unknown(why)),
        Err(NoSample::Failed(error)) => Err(error),
    }
}

fn changed_files(before: &Before) -> Result<String> {
    let from = before.run.evidence().last_finished.work.tree();
    let (Some(repo), Some(from), Some(to)) = (Repo::of(before.project)?, from, before.tree_id())
    else {
        return Ok(String::new());
    };
    let changes: Vec<Change> = repo.changes(from, to)?;
    let paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
    Ok(text::clip(&secrets::mask(&text::some_paths(&paths)), 300).into())
}
