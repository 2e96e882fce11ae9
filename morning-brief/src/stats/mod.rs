//! `--stats`: how the nights go, across all of a project's runs. Each record is read once, and no
//! log at all.

mod json;
mod table;
mod totals;

use nightkit_core::base::cli;
use nightkit_core::store::vault::Vault;
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};

use self::totals::Stats;
use crate::night::{self, Problems, RunHistory};

#[derive(Clone, Copy)]
pub enum StatsFormat {
    Table,
    Json,
}

pub fn show(project: &Project, format: StatsFormat) -> Result<Exit> {
    let mut problems = Problems::default();
    let stats = read(project, &mut problems)?;
    problems.report();
    if stats.overall.runs == 0 && problems.is_empty() {
        cli::say("this project has had no run yet. `runaway-guard` begins one");
        return Ok(Exit::No);
    }
    match format {
        StatsFormat::Table => cli::print(table::render(&stats))?,
        StatsFormat::Json => cli::print_json(&json::render(&stats))?,
    }
    Ok(problems.exit())
}

fn read(project: &Project, problems: &mut Problems) -> Result<Stats> {
    let folders = Vault::of(project)?.runs()?;
    problems.note(night::update_record(project));
    let mut stats = Stats::default();
    for folder in folders {
        let mut history = RunHistory::default();
        let replayed = folder.replay(|at, event, before| history.apply(at, event, before));
        let Some(run) = problems.note(replayed) else {
            stats.unreadable_runs += 1;
            continue;
        };
        if run.has_begun() {
            let tier = history.tier(project, &run);
            stats.overall.add(&run, &history);
            stats.by_tier.entry(tier).or_default().add(&run, &history);
        }
    }
    Ok(stats)
}
