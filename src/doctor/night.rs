//! Whether a run could begin and go on: what the last one left, the caps and the disk.

use nightkit_core::Result;
use nightkit_core::base::units::{Size, Span};
use nightkit_core::base::{clock, files, text};
use nightkit_core::model::config::{Config, Limits, on};
use nightkit_core::model::paths::CONFIG;
use nightkit_core::model::run::Run;
use nightkit_core::store::start_rules::{self, StartObstacle};
use nightkit_core::store::view::View;
use nightkit_core::store::{tampering, vault};
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;

use super::report::Report;
use crate::script::Script;

const LITTLE_DISK: Size = Size(1 << 30);

/// Finds what `runaway-guard start` would refuse, and gives the last run.
pub fn last_run(report: &mut Report, project: &Project) -> Result<Run> {
    let view = View::as_recorded(project)?;
    let run = &view.run;
    let now = clock::now();
    let findings = view.tampering(project)?;
    let mut is_going_on = vault::Vault::of(project)?.has_any_episode()?;
    for obstacle in start_rules::obstacles(project, run, &findings, now) {
        match obstacle {
            StartObstacle::StopFile => {
                let path = project.stop_file().display().to_string();
                report.fail(format!(
                    "STOP is left from before; run `rm {}`",
                    text::shell_word(&path)
                ))?;
            }
            StartObstacle::Tampering(findings) => {
                let details = tampering::explain(findings);
                report.fail(format!("the last run's tampering still stands:\n{details}"))?;
            }
            StartObstacle::AnotherDriver(_) => is_going_on = true,
        }
    }

    if is_going_on {
        report.fail(format!(
            "run {} is going on now; wait for it, or end it with `runaway-guard stop`",
            run.id
        ))?;
    } else if run.is_unfinished(now) {
        report.note(format!(
            "run {} is unfinished after {}, and would go on with what is left of its caps; \
             `runaway-guard stop` first, to have a new one",
            run.id,
            text::count(run.ledger.iterations, "iteration")
        ))?;
    }
    Ok(view.run)
}

/// Gives the limits that the guard would go by.
pub fn caps(report: &mut Report, script: &Script, config: &Config) -> Result<Limits> {
    let mut flags = Limits::default();
    match script.limits() {
        Ok(Some(given)) => flags = given,
        Ok(None) => report.note(format!(
            "the guard's flags have variables, so only [limits] in {CONFIG} counts here"
        ))?,
        Err(why) => report.fail(format!(
            "the guard would refuse its flags in the script: {why}"
        ))?,
    }
    let limits = flags.over(config.limits.clone());
    if limits.has_cap() {
        report.ok(format!("the night ends at {}", caps_in_words(&limits)))?;
    } else {
        let advice = format!("set max_iters, max_time or max_usd under [limits] in {CONFIG}");
        report.fail(format!("nothing caps the night; {advice}"))?;
    }
    Ok(limits)
}

fn caps_in_words(limits: &Limits) -> String {
    let caps = [
        on(limits.max_iters).map(|most| text::count(most, "iteration")),
        limits.time_cap().map(|most| Span(most).to_string()),
        limits.until.map(|time| time.0.format("%H:%M").to_string()),
        limits.dollar_cap().map(|most| most.to_string()),
        on(limits.max_tokens).map(|most| text::count(most, "token")),
    ];
    let caps: Vec<String> = caps.into_iter().flatten().collect();
    caps.join(", or ")
}

pub fn surroundings(
    report: &mut Report,
    project: &Project,
    script: &Script,
    config: &Config,
) -> Result<()> {
    if script.isolates(config)
        && let Some(problem) = nightkit_episode::sandbox_problem()
    {
        report.fail(problem)?;
    }
    if report
        .attempt(|_| Repo::of(project))?
        .is_some_and(|repo| repo.is_none())
    {
        report.note(
            "there is no git here, so work is not kept and cannot be rolled back; run `git init`",
        )?;
    }
    Ok(())
}

pub fn disk(report: &mut Report, project: &Project, limits: &Limits) -> Result<()> {
    let vaults = vault::home()?;
    let vaults = vaults
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(&vaults);
    if let Err(error) = tempfile::tempfile_in(vaults) {
        return report.fail(format!(
            "the night's record cannot be written in {}: {error}; set NIGHTSHIFT_VAULT to a folder \
             of yours outside the project",
            vaults.display()
        ));
    }
    let vault_is_fuller = files::free_space(vaults)? < files::free_space(&project.root)?;
    let folder = if vault_is_fuller {
        vaults
    } else {
        &project.root
    };
    let free = files::free_space(folder)?;
    let least = limits.min_free_disk.unwrap_or(LITTLE_DISK);
    if free < least {
        let folder = folder.display();
        let free = free.rounded();
        return report.fail(format!(
            "the disk of {folder} has only {free} free, under {least}; make room"
        ));
    }
    report.ok(format!("{} of disk is free", free.rounded()))
}
