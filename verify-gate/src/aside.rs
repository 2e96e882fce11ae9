//! A gate beside a night on a branch: in the person's checkout, or in the work tree once the night
//! has left it. It is evidence for its tree, and moves no task.

use nightkit_core::model::run::{CheckResult, Event, Gate, Run, Verdict};
use nightkit_core::store::vault::{Vault, swap};
use nightkit_core::store::{open, work_trees};
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Result};

use crate::plan::{Excused, Plan};
use crate::request::{AfterFailure, GateRequest, Reply};
use crate::tally::KnownResults;
use crate::{judge, own_checks, report};

/// Whether a gate in `project` would be beside the run.
pub fn is_aside(project: &Project, run: &Run) -> bool {
    if run.is_going_on_a_branch() {
        let is_the_trial = |vault: Vault| vault.trial_tree(project).root == project.root;
        return !project.is_work_tree() || Vault::by_environment(project).is_ok_and(is_the_trial);
    }
    project.is_work_tree() || run.own_branch().is_some()
}

pub fn gate(project: &Project, run: &Run, request: &GateRequest) -> Result<Reply> {
    match request.after_failure {
        AfterFailure::Leave => {}
        AfterFailure::MoveOn if run.has_stopped() => {}
        AfterFailure::MoveOn => work_trees::require_the_place_of_work(project, run, "--move-on")?,
        AfterFailure::RollBack => {
            return Err(Error::refused(
                "with a branch, --rollback works only in the work tree of a run that has not \
                 stopped",
            ));
        }
    }
    let settings = Settings::read(project)?;
    let plan = Plan::configured(project, &settings, request.options).or_given(&request.commands)?;
    let mut gate = Gate {
        configured: request.commands.is_empty(),
        ..Gate::default()
    };
    if gate.configured {
        gate.suite = Some(settings.suite());
    }
    swap::require_no_swap(&project.root, &Vault::of(project)?)?;
    if let Some(repo) = Repo::of(project)? {
        gate.trees
            .push(repo.tree(&run.left_out_of_the_work_tree())?.id);
    }

    let runs = plan.run(&Excused::AsIn(&KnownResults::new()), None)?;
    gate.checks = runs.into_iter().map(|run| run.result).collect();
    gate.verdict = judge::verdict(&gate);
    if project.is_work_tree() {
        gate.refuted = failing_own_checks(project, run, request)?;
    }
    open::night(project)?.record(Event::GatedAside(gate.clone().into()))?;
    let exit = report::answer(request.question, &gate, gate.verdict, run)?;
    Ok(Reply { gate, exit })
}

/// Each is named after its task. Whoever put this tree here knows which of them should pass on it.
fn failing_own_checks(
    project: &Project,
    run: &Run,
    request: &GateRequest,
) -> Result<Vec<CheckResult>> {
    let results = own_checks::run_all(project, run, request.options.timeout)?;
    let mut failing = Vec::new();
    for task in run.tasks.all() {
        if let Some(result) = task
            .verify
            .as_ref()
            .and_then(|command| results.get(command))
            && result.status != Verdict::Pass
        {
            failing.push(CheckResult {
                name: task.id.to_string(),
                output: String::new(),
                ..result.clone()
            });
        }
    }
    Ok(failing)
}
