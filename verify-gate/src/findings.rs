//! Running a gate's checks. Nothing here writes to the record.

use std::fs::File;

use nightkit_core::Result;
use nightkit_core::model::config::Config;
use nightkit_core::model::ids::TreeId;
use nightkit_core::model::log::Extra;
use nightkit_core::model::run::Gate;
use nightkit_core::store::vault::{FileStore, Vault};

use crate::before::Before;
use crate::check::CheckRun;
use crate::old_tests::{self, OldTestsJudge};
use crate::own_checks::{self, OwnResults};
use crate::plan::{Excused, Logbook};
use crate::request::AfterFailure;
use crate::swapped::Stage;
use crate::{judge, metric, prove, report};

/// A command that names more files than this shows the whole change instead.
const FILES_NAMED: usize = 20;

/// What running the checks showed.
#[derive(Default)]
pub struct Findings<'a> {
    /// The gate so far: its checks, and what the old and the new tests showed.
    pub gate: Gate,
    /// The runs of the plan's checks, on the files as they stand.
    pub runs: Vec<CheckRun>,
    pub own_checks: OwnResults,
    /// The old tests, if the work is held to any.
    pub old_tests: Option<OldTestsJudge<'a>>,
}

/// Runs the checks as they are, the tasks' own checks, the checks with the old tests, the new
/// tests on the old code, and the metric, as far as each is called for.
pub fn gather<'a>(before: &'a Before, store: &'a FileStore) -> Result<Findings<'a>> {
    let gate = Gate {
        suite: before.suite.clone(),
        configured: before.request.commands.is_empty(),
        trees: before.tree_id().into_iter().cloned().collect(),
        moves_on: before.request.after_failure == AfterFailure::MoveOn,
        ..Gate::default()
    };
    let mut findings = Findings {
        gate,
        ..Findings::default()
    };
    if before.run.is_tampered_with() {
        findings.gate.tampered = true;
        findings.gate.checks = before.plan.not_run();
    } else {
        let _no_measuring = lock_out_measuring(&before.config, &before.vault)?;
        run_all_checks(&mut findings, before, store)?;
    }
    findings.gate.measurement = metric::for_a_gate(before, &findings.gate)?;
    Ok(findings)
}

/// Keeps another worker from measuring the metric while checks run here.
pub fn lock_out_measuring(config: &Config, vault: &Vault) -> Result<Option<File>> {
    match config.metric {
        Some(_) => vault.lock_for_checks().map(Some),
        None => Ok(None),
    }
}

fn run_all_checks<'a>(
    findings: &mut Findings<'a>,
    before: &'a Before,
    store: &'a FileStore,
) -> Result<()> {
    if before.holds_to_old_tests() {
        findings.old_tests = Some(OldTestsJudge::begin(&before.run, before.scope(), store)?);
    }
    findings.runs = run_checks(before, store)?;
    findings.gate.checks = findings.runs.iter().map(|run| run.result.clone()).collect();
    if before.speaks_for_tasks() {
        findings.own_checks =
            own_checks::run_all(before.project, &before.run, before.request.options.timeout)?;
    }
    Stage::lend(before.project, |stage| {
        try_other_versions(findings, stage, before, store)
    })
}

fn run_checks(before: &Before, store: &FileStore) -> Result<Vec<CheckRun>> {
    let good_results = old_tests::good_results(&before.run, store)?;
    let excused = if before.run.is_before_work() {
        Excused::All
    } else {
        Excused::AsIn(&good_results)
    };
    let logbook = Logbook {
        project: before.project,
        extra: Extra::default(),
    };
    before.plan.run(&excused, Some(&logbook))
}

/// If the checks pass as they are, runs the old tests on the new code, and then the new tests on
/// the old code.
fn try_other_versions(
    findings: &mut Findings,
    stage: &mut Stage,
    before: &Before,
    store: &FileStore,
) -> Result<()> {
    let Findings {
        gate,
        runs,
        own_checks,
        old_tests: Some(old_tests),
    } = findings
    else {
        return Ok(());
    };
    gate.test_files = old_tests.look_again()?;
    if before.run.is_before_work() || !before.run.is_no_worse_than_baseline(gate) {
        return Ok(());
    }

    gate.losses = old_tests.losses(stage, &before.plan, runs, own_checks)?;
    let Some(tree) = before.tree_id() else {
        return Ok(());
    };
    if let Some(losses) = &mut gate.losses {
        losses.show = diff_of_the_tests(before, old_tests, tree);
        return Ok(());
    }

    if before.config.gate.prove
        && judge::wants_proof(&before.run, gate)
        && !old_tests.changed_files().is_empty()
    {
        gate.new_tests_prove = prove::new_tests_prove(stage, before, store)?;
    }
    Ok(())
}

/// The command that shows how the tests changed. Where no test file did, the cause is elsewhere in
/// the change.
fn diff_of_the_tests(before: &Before, old_tests: &OldTestsJudge, tree: &TreeId) -> Option<String> {
    let mut from = &before.run.evidence().last_finished.work;
    let mut paths = old_tests.changed_files();
    let since_the_start = old_tests.changed_since_the_start();
    if paths.is_empty() && old_tests.has_lost_from_the_start() && !since_the_start.is_empty() {
        from = &before.run.life.begun.as_ref()?.work;
        paths = since_the_start;
    }
    if paths.len() > FILES_NAMED {
        paths.clear();
    }
    Some(report::diff_command(
        before.project,
        from.tree()?,
        tree,
        &paths,
    ))
}
