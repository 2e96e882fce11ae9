//! A gate while an episode runs. The tree is moving, so the visible checks are run for the agent's
//! own use and prove nothing.

use nightkit_core::base::cli;
use nightkit_core::model::log::Extra;
use nightkit_core::model::run::{Gate, Run};
use nightkit_core::store::vault::{FileStore, Vault};
use nightkit_core::store::view::View;
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Result};

use crate::plan::{Excused, Logbook, Plan};
use crate::request::{AfterFailure, GateRequest, Reply};
use crate::tally::KnownResults;
use crate::{judge, metric, old_tests, report};

pub fn rehearse(project: &Project, request: &GateRequest) -> Result<Reply> {
    match request.after_failure {
        AfterFailure::Leave => {}
        AfterFailure::MoveOn => return Err(refused("--move-on")),
        AfterFailure::RollBack => return Err(refused("--rollback")),
    }
    let view = View::as_recorded(project)?;
    let visible = Settings {
        config: view.config(project)?,
        ..Settings::default()
    };
    let plan = Plan::configured(project, &visible, request.options).or_given(&request.commands)?;

    // The agent may have no access to the vault. Then it is not told which failures are old.
    let known = good_results(project, &view.run).unwrap_or_default();
    let extra = Extra {
        from: Some("episode".into()),
        ..Extra::default()
    };
    let runs = plan.run(&Excused::AsIn(&known), Some(&Logbook { project, extra }))?;

    let mut gate = Gate {
        checks: runs.into_iter().map(|run| run.result).collect(),
        ..Gate::default()
    };
    gate.verdict = judge::verdict(&gate);
    if let Some(config) = &visible.config.metric
        && request.commands.is_empty()
        && gate.is_accepted()
    {
        metric::rehearse(config, project, &view.run)?;
    }
    cli::say("an episode is running, so this is not evidence: the loop's own gate comes after it");
    let exit = report::answer(request.question, &gate, gate.verdict, &view.run)?;
    Ok(Reply { gate, exit })
}

fn good_results(project: &Project, run: &Run) -> Result<KnownResults> {
    old_tests::good_results(run, &FileStore::of(&Vault::of(project)?))
}

fn refused(flag: &str) -> Error {
    Error::refused(format!(
        "{flag} is refused while an episode is running; call it from the loop"
    ))
}
