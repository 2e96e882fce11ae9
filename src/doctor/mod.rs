//! `doctor`: find tonight's failure before bed. It changes nothing of the kit's, and never runs the agent.

mod agent;
mod night;
mod work;

use std::path::Path;

use nightkit_core::base::{cli, text};
use nightkit_core::model::config::ConfigText;
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};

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

    fn fail(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.failures += 1;
        line("FAIL", text.as_ref())
    }

    /// What cannot be read now could not be read tonight either. It is one failure, and the rest is still looked at.
    fn attempt<T>(&mut self, look: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        look(self)
            .map(Some)
            .or_else(|error| self.fail(error.to_string()).map(|()| None))
    }
}

fn line(mark: &str, text: &str) -> Result<()> {
    cli::print(format!(
        "{mark:<5} {}\n",
        text::printable(text).replace('\n', "\n      ")
    ))
}

pub fn doctor(project: &Project, script: &Path) -> Result<Exit> {
    let mut report = Report::default();
    let script = report
        .attempt(|report| agent::script(report, project, script))?
        .unwrap_or_default();
    let terms = report.attempt(|_| {
        ConfigText::read(project).and_then(|texts| Ok((texts.parse(project)?, texts)))
    })?;
    report.attempt(|report| agent::hook(report, project, &script))?;
    report.attempt(|report| agent::billing(report, &script))?;
    let last = report
        .attempt(|report| night::last_run(report, project))?
        .unwrap_or_default();
    if let Some((config, texts)) = &terms {
        let limits = night::caps(&mut report, &script, config)?;
        agent::price(&mut report, &script, config, &limits)?;
        night::surroundings(&mut report, project, &script, config)?;
        report.attempt(|report| night::disk(report, project, &limits))?;
        report.attempt(|report| work::checks(report, project, config, texts))?;
    }
    report.attempt(|report| work::mission(report, project, &last))?;

    cli::print(match (report.failures, report.notes) {
        (0, 0) => "\nReady for the night.\n".into(),
        (0, notes) => format!(
            "\nReady for the night, with {}.\n",
            text::count(notes, "note")
        ),
        (failures, _) => format!("\nNot ready: {} to mend.\n", text::count(failures, "thing")),
    })?;
    Ok((report.failures == 0).into())
}
