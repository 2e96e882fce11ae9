//! `doctor`: find tonight's failure before bed. It changes nothing of the kit's, and calls no
//! model.

mod agent;
mod branch;
mod channels;
mod checkout;
mod checks;
mod cost;
mod launch;
mod lineup;
mod metric;
mod mission;
mod night;
mod own_checks;
mod own_sandbox;
mod protected;
mod rehearsal;
mod report;
mod unknown_agent;
mod workers;

use std::path::Path;

use nightkit_core::base::cli;
use nightkit_core::model::run::Run;
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};

use crate::script::Script;
pub use channels::TestMessage;
use report::Report;

pub fn doctor(project: &Project, script: &Path, test: TestMessage) -> Result<Exit> {
    let mut report = Report::default();
    let script = report
        .attempt(|report| agent::script(report, project, script))?
        .unwrap_or_default();
    let settings = report.attempt(|_| Settings::read(project))?;
    let config = settings.as_ref().map(|settings| &settings.config);
    lineup::for_each(&mut report, &script, config, |report, script| {
        lineup::readiness(report, project, script)
    })?;
    let last = report
        .attempt(|report| night::last_run(report, project))?
        .unwrap_or_default();
    if let Some(settings) = &settings {
        channels::channels(&mut report, project, &script, &settings.config, test)?;
        with_settings(&mut report, project, &script, settings, &last)?;
    } else {
        report.attempt(|report| mission::mission(report, project, &last, None))?;
    }
    cli::print(format!("\n{}\n", report.conclusion()))?;
    Ok(report.is_ready().into())
}

/// All that can be judged only with a config that can be read.
fn with_settings(
    report: &mut Report,
    project: &Project,
    script: &Script,
    settings: &Settings,
    last: &Run,
) -> Result<()> {
    let config = &settings.config;
    let limits = night::caps(report, script, config)?;
    lineup::fits(report, script, config, &limits)?;
    lineup::for_each(report, script, Some(config), |report, script| {
        unknown_agent::cost(report, project, script, &limits, last)?;
        agent::price(report, script, config, &limits)
    })?;
    channels::replies(report, script, config, &limits)?;
    night::surroundings(report, project, script, config)?;
    report.attempt(|report| night::disk(report, project, &limits))?;
    report.attempt(|report| branch::script_fits(report, project, config, script))?;
    report.attempt(|report| workers::workers(report, project, script, config, &limits))?;

    // Before the slow steps, since this is what a person mends most often.
    let tasks = report
        .attempt(|report| mission::mission(report, project, last, Some(config)))?
        .unwrap_or_default();

    if config.branch.is_none() {
        report.attempt(|report| checkout::in_place(report, project, last))?;
    }
    let mut fresh_tree = None;
    if let Some(table) = &config.branch {
        fresh_tree =
            report.attempt(|report| branch::set_up(report, project, settings, table, last))?;
        if fresh_tree.is_none() {
            return Ok(());
        }
    }
    let place = fresh_tree.as_ref().map_or(project, |tree| &tree.project);

    let tried = report
        .attempt(|report| checks::checks(report, place, settings))?
        .unwrap_or_default();
    lineup::for_each(report, script, Some(config), |report, script| {
        report
            .attempt(|report| own_sandbox::try_out(report, place, script, config, &tried.checks))?;
        Ok(())
    })?;
    if let Some(table) = &config.metric {
        let has_other_work = !tasks.is_empty() || config.tasks.plan > 0;
        report.attempt(|report| metric::metric(report, place, table, has_other_work))?;
    }
    if let Some(time) = tried.took {
        cost::of_checks(report, time, &config.gate, &limits, tasks.len())?;
    }
    cost::in_iterations(report, &limits, tasks.len())?;
    report.attempt(|report| protected::named_in_tasks(report, project, &config.gate, &tasks))?;
    report.attempt(|report| own_checks::own_checks(report, place, &config.gate, &tasks))?;
    if let Some(tree) = fresh_tree
        && tried.took.is_some()
    {
        report
            .attempt(|report| branch::checks_test_this_tree(report, tree, config, &tried.checks))?;
    }
    Ok(())
}
