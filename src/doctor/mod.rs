//! `doctor`: find tonight's failure before bed. It changes nothing of the kit's, and never runs the agent.

mod agent;
mod checks;
mod cost;
mod mission;
mod night;
mod own_checks;
mod protected;
mod rehearsal;

use std::path::Path;

use nightkit_core::base::{cli, text};
use nightkit_core::model::config::{Config, ConfigText};
use nightkit_core::model::run::Run;
use nightkit_core::model::tasks::Task;
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};

use crate::script::Script;

/// How many tasks a finding names.
const TASKS_NAMED: usize = 10;

/// The findings, each printed as it is made, since checks can be slow.
#[derive(Default)]
pub struct Report {
    failures: usize,
    notes: usize,
}

impl Report {
    fn ok(&mut self, text: impl AsRef<str>) -> Result<()> {
        line("ok", text.as_ref())
    }

    /// Worth knowing, and no reason to stay up.
    fn note(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.notes += 1;
        line("note", text.as_ref())
    }

    /// One note that holds for all of `tasks`, if there are any.
    fn note_on_tasks(&mut self, tasks: &[&Task], finding: &str) -> Result<()> {
        let ids = tasks.iter().map(|task| task.id.as_str());
        let ids = text::some_of(ids, TASKS_NAMED, tasks.len() as u64);
        match tasks.len() {
            0 => Ok(()),
            1 => self.note(format!("task {ids}: {finding}")),
            _ => self.note(format!("tasks {ids}: {finding}")),
        }
    }

    fn fail(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.failures += 1;
        line("FAIL", text.as_ref())
    }

    /// What cannot be read now could not be read tonight either. It is one failure, and the rest is still looked at.
    fn attempt<T>(&mut self, look: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        match look(self) {
            Ok(found) => Ok(Some(found)),
            Err(error) => {
                self.fail(error.to_string())?;
                Ok(None)
            }
        }
    }

    fn conclusion(&self) -> String {
        if self.failures > 0 {
            format!(
                "Not ready: {} to mend.",
                text::count(self.failures, "thing")
            )
        } else if self.notes > 0 {
            format!(
                "Ready for the night, with {}.",
                text::count(self.notes, "note")
            )
        } else {
            "Ready for the night.".into()
        }
    }
}

fn line(mark: &str, text: &str) -> Result<()> {
    cli::print(format!(
        "{mark:<5} {}\n",
        text::printable(text).replace('\n', "\n      ")
    ))
}

/// The config, and the texts that it was read from.
struct Terms {
    config: Config,
    texts: ConfigText,
}

impl Terms {
    fn read(project: &Project) -> Result<Self> {
        let texts = ConfigText::read(project)?;
        let config = texts.parse(project)?;
        Ok(Self { config, texts })
    }
}

pub fn doctor(project: &Project, script: &Path) -> Result<Exit> {
    let mut report = Report::default();
    let script = report
        .attempt(|report| agent::script(report, project, script))?
        .unwrap_or_default();
    let terms = report.attempt(|_| Terms::read(project))?;
    report.attempt(|report| agent::hook(report, project, &script))?;
    report.attempt(|report| agent::billing(report, &script))?;
    let last = report
        .attempt(|report| night::last_run(report, project))?
        .unwrap_or_default();
    if let Some(terms) = &terms {
        under_the_terms(&mut report, project, &script, terms, &last)?;
    } else {
        report.attempt(|report| mission::mission(report, project, &last))?;
    }
    cli::print(format!("\n{}\n", report.conclusion()))?;
    Ok((report.failures == 0).into())
}

/// All that can be judged only with a config that can be read.
fn under_the_terms(
    report: &mut Report,
    project: &Project,
    script: &Script,
    terms: &Terms,
    last: &Run,
) -> Result<()> {
    let Terms { config, texts } = terms;
    let limits = night::caps(report, script, config)?;
    agent::price(report, script, config, &limits)?;
    night::surroundings(report, project, script, config)?;
    report.attempt(|report| night::disk(report, project, &limits))?;
    let time_of_checks = report
        .attempt(|report| checks::checks(report, project, config, texts))?
        .flatten();
    let tasks = report
        .attempt(|report| mission::mission(report, project, last))?
        .unwrap_or_default();
    if let Some(time) = time_of_checks {
        cost::of_checks(report, time, &config.gate, &limits, tasks.len())?;
    }
    cost::in_iterations(report, &limits, tasks.len())?;
    report.attempt(|report| protected::named_in_tasks(report, project, &config.gate, &tasks))?;
    report.attempt(|report| own_checks::own_checks(report, project, &config.gate, &tasks))?;
    Ok(())
}
