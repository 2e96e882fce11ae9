//! The gate on finished work that has been merged onto other workers' work.
//!
//! Each side has been held to the old tests by its own gate, so the checks run once, as they are.
//! They run while the work ahead is still being gated, and are judged when that has landed.

use nightkit_core::base::{cli, text};
use nightkit_core::model::ids::Digest;
use nightkit_core::model::log::Extra;
use nightkit_core::model::run::{
    CheckResult, Event, Gate, MergeVerdict, OldTests, QueuedMerge, Run, TestVersion, TipEvidence,
    Turn, Verdict,
};
use nightkit_core::store::night::Night;
use nightkit_core::store::vault::{FileStore, TestFiles};
use nightkit_core::store::{inspection, open, queue};
use nightkit_core::sys::project::Project;
use nightkit_core::sys::seal::Scope;
use nightkit_core::{Exit, Result};

use crate::check::CheckRun;
use crate::old_tests::{good_results, load_results, save_results};
use crate::own_checks::{self, OwnResults};
use crate::plan::{Excused, Logbook, Plan};
use crate::request::{CheckOptions, Reply};
use crate::tally::{KnownResults, KnownTests};
use crate::{findings, gate, judge, metric};

const CALL: &str = "the gate on a merge";

pub fn gate(project: &Project) -> Result<Reply> {
    let (mut night, setup_failure) = gate::set_up_if_due(open::for_the_loop(project, CALL)?)?;
    let Some(merge) = own_merge(night.run()) else {
        return Ok(void());
    };
    let settings = night.settings()?;
    let plan = Plan::configured(project, &settings, CheckOptions::QUIET).or_given(&[])?;
    let store = FileStore::of(&night.vault);
    let run = night.run().as_in_the_merge();
    let found = night.tree_id()?;
    let vault = night.vault.clone();
    night.save()?;
    drop(night);

    cli::say("other work has come first, so the checks run on the two together");
    let scope = Scope {
        project,
        gate: &settings.config.gate,
        mission: run.mission(),
    };
    let logbook = Logbook {
        project,
        extra: Extra::default(),
    };
    let no_measuring = findings::lock_out_measuring(&settings.config, &vault)?;
    let runs = plan.run(&Excused::AsIn(&good_results(&run, &store)?), Some(&logbook))?;
    let own_checks = own_checks::run_all(project, &run, None)?;
    let test_files = present_test_files(&run, &scope, &store)?;
    drop(no_measuring);

    let Some(mut night) = when_first(project, &merge)? else {
        return Ok(void());
    };
    let mut measurement = None;
    let is_green = runs
        .iter()
        .all(|it| run.evidence().is_no_worse_than_baseline(&it.result));
    if let Some(config) = &settings.config.metric
        && is_green
    {
        // Only now is it known which figure the merge has to match.
        let run = night.run().clone();
        drop(night);
        measurement = Some(metric::for_a_merge(config, project, &run)?);
        let Some(again) = when_first(project, &merge)? else {
            return Ok(void());
        };
        night = again;
    }
    let mut gate = Gate {
        measurement,
        checks: runs.iter().map(|run| run.result.clone()).collect(),
        suite: Some(settings.suite()),
        configured: true,
        trees: found.into_iter().collect(),
        setup_failure,
        test_files,
        ..Gate::default()
    };
    // The checks run the agent's code, which could have changed the protected files.
    inspection::inspect(&mut night)?;
    gate.tampered = night.run().is_tampered_with();
    gate.verdict = judge::verdict(&gate);

    let run = night.run();
    let on_tip = load_results(&store, run.at_tip.old_tests.good_results.as_ref())?;
    let objection = objection_to_the_files(&gate, run)
        .or_else(|| objection_to_the_checks(&plan, &runs, run, &on_tip))
        .or_else(|| broken_task(run, &own_checks))
        .or_else(|| objection_to_the_figure(&gate));
    let evidence = evidence_once_landed(&gate, run, &plan.known_results(&runs), &store)?;
    let exit = Exit::from(objection.is_none());
    let verdict = MergeVerdict {
        gate: gate.clone(),
        objection,
        evidence,
    };
    night.record(Event::MergeGated(verdict.into()))?;
    Ok(Reply { gate, exit })
}

/// Waits until `merge` is the next to land, unless it never will be.
fn when_first(project: &Project, merge: &QueuedMerge) -> Result<Option<Night>> {
    let (night, turn) = queue::await_turn(open::for_the_loop(project, CALL)?)?;
    let is_same_merge = own_merge(night.run()).is_some_and(|now| now.onto == merge.onto);
    Ok((turn == Turn::First && is_same_merge).then_some(night))
}

fn objection_to_the_figure(gate: &Gate) -> Option<String> {
    let measurement = gate.measurement.as_ref()?;
    measurement.falls_short().then(|| measurement.in_words())
}

fn own_merge(run: &Run) -> Option<QueuedMerge> {
    run.queue.place_of(run.worker_id())?.merge.clone()
}

/// The queue has changed, so this merge is not the one that will land.
fn void() -> Reply {
    Reply {
        gate: Gate::default(),
        exit: Exit::Later,
    }
}

fn present_test_files(run: &Run, scope: &Scope, store: &FileStore) -> Result<Option<Digest>> {
    let Some(first) = &run.evidence().old_tests.at_start.files else {
        return Ok(None);
    };
    let present = TestFiles::load(store, first)?.again(scope, store)?;
    present.save(store).map(Some)
}

fn objection_to_the_files(gate: &Gate, run: &Run) -> Option<String> {
    match run.tampering().first() {
        Some(finding) => Some(finding.in_words()),
        None => gate.setup_failure.clone(),
    }
}

/// Only what fails both on the tip and on the work alone is excused.
fn objection_to_the_checks(
    plan: &Plan,
    runs: &[CheckRun],
    run: &Run,
    on_tip: &KnownResults,
) -> Option<String> {
    let work = run.worker().unlanded.as_ref();
    let has_a_reason = work.is_some_and(|work| work.review.is_some());
    for (planned, merged) in plan.checks.iter().zip(runs) {
        let result = &merged.result;
        let known = planned.known_in(on_tip);
        if !run.evidence().is_no_worse_than_baseline(result) || !is_no_worse(merged, &known, run) {
            return Some(result.failure_in_words());
        }
        let passed = merged.tally.as_ref().map(|tally| tally.passed.total());
        let fewer = known
            .passed
            .total()
            .saturating_sub(passed.unwrap_or(u64::MAX));
        if fewer > 0 && !has_a_reason {
            let tests = text::count(fewer, "test");
            return Some(format!("{tests} that passed on the branch no longer ran"));
        }
    }
    None
}

fn is_no_worse(merged: &CheckRun, on_tip: &KnownTests, run: &Run) -> bool {
    match &merged.tally {
        _ if merged.result.status == Verdict::Pass => true,
        Some(tally) => tally.failed.beyond(&on_tip.failed).next().is_none(),
        None => run.at_tip.baseline_failures.contains(&merged.result.key()),
    }
}

fn broken_task(run: &Run, own_checks: &OwnResults) -> Option<String> {
    for task in run
        .tasks
        .all()
        .iter()
        .filter(|task| task.state.is_finished())
    {
        if let Some(command) = &task.verify
            && let Some(result) = own_checks.get(command)
            && result.status != Verdict::Pass
        {
            return Some(format!(
                "the `verify:` of task {} does not pass ({})",
                task.id, result.why
            ));
        }
    }
    None
}

fn evidence_once_landed(
    gate: &Gate,
    run: &Run,
    results: &KnownResults,
    store: &FileStore,
) -> Result<TipEvidence> {
    let failing = gate
        .checks
        .iter()
        .filter(|check| check.status != Verdict::Pass);
    let new_best = gate
        .measurement
        .as_ref()
        .and_then(|it| it.reading.new_best());
    let mut evidence = TipEvidence {
        suite: gate.suite.clone().filter(|_| gate.is_accepted()),
        baseline_failures: failing.map(CheckResult::key).collect(),
        old_tests: OldTests::default(),
        best: new_best.or(run.at_tip.best.as_ref()).cloned(),
    };
    let known_failures = &run.at_tip.baseline_failures;
    evidence
        .baseline_failures
        .retain(|key| known_failures.contains(key));

    let merged = TestVersion {
        files: gate.test_files.clone(),
        results: save_results(store, results)?,
    };
    evidence.old_tests = OldTests {
        at_start: first_tests(run, &merged, store)?,
        good_results: merged.results.clone(),
        last_finished: merged,
    };
    Ok(evidence)
}

/// The tests as the run found them, less what a review has let go on either side.
fn first_tests(run: &Run, merged: &TestVersion, store: &FileStore) -> Result<TestVersion> {
    let on_tip = &run.at_tip.old_tests.at_start;
    let own = &run.evidence().old_tests.at_start;
    let work = run.worker().unlanded.as_ref();
    if own == on_tip || work.is_none_or(|work| work.review.is_none()) {
        return Ok(on_tip.clone());
    }
    // A side has let all the first tests go together.
    if own.files != on_tip.files {
        return Ok(merged.clone());
    }
    let mut known = load_results(store, on_tip.results.as_ref())?;
    for (key, tests) in load_results(store, own.results.as_ref())? {
        known.entry(key).or_default().let_go.extend(tests.let_go);
    }
    Ok(TestVersion {
        files: on_tip.files.clone(),
        results: save_results(store, &known)?,
    })
}
