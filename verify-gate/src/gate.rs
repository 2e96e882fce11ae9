//! One gate, from beginning to end. The vault is locked to look and to record, and never while a check runs.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use nightkit_core::base::files::{self, Durability};
use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::config::{Check, Config, ConfigText};
use nightkit_core::model::run::{CheckResult, Event, Gate, Run, Verdict};
use nightkit_core::model::tasks::TaskState;
use nightkit_core::store::night::{self, Night, View};
use nightkit_core::store::vault::{Store, Vault};
use nightkit_core::sys::git::{self, Repo, Tree};
use nightkit_core::sys::log::{self, Entry, Extra, Level};
use nightkit_core::sys::project::{self, Project};
use nightkit_core::sys::seal::Scope;
use nightkit_core::{Error, Exit, Result};

use crate::check::{CheckRun, Echo, Excuses, Job};
use crate::judge::{self, TaskFacts};
use crate::old_tests::{self, OldTestsJudge, Review};
use crate::plan::{self, Excused, Logbook, Plan};
use crate::request::{AfterFailure, Answer, GateRequest, Question};
use crate::swapped::Stage;
use crate::tally::KnownResults;
use crate::work::Trees;
use crate::{inline_tests, prove, put_right, report, rollback};

/// How many of the files that the baseline's checks wrote go into the record.
const WRITTEN_LIMIT: usize = 1000;

pub fn gate(project: &Project, request: &GateRequest) -> Result<Answer> {
    let answer = gate_or_rehearsal(project, request);
    // A loop seldom looks at the gate's exit code, so one that cannot run tells the morning, if it can.
    if let Err(error) = &answer {
        let _ = record_that_it_could_not_run(project, error);
    }
    answer
}

fn record_that_it_could_not_run(project: &Project, error: &Error) -> Result<()> {
    let mut night = Night::open_outside_episode(project, "")?;
    let run = night.run();
    if run.is_before_work() && run.max_tries().is_some() {
        // A baseline with no check in it, on which the guard lets no night begin.
        night.add(Event::Gated(Gate::default().into()))?;
    } else if run.open.is_empty() {
        return Ok(());
    }
    night.snag(&format!("The gate could not run: {error}"))
}

fn gate_or_rehearsal(project: &Project, request: &GateRequest) -> Result<Answer> {
    if project::inside_episode() {
        return rehearse(project, request);
    }
    let night = Night::open(project)?;
    if night.run().episode.is_some() {
        drop(night);
        return rehearse(project, request);
    }
    let setting = Setting::look(night, project, request)?;
    let scope = Scope {
        project,
        gate: &setting.config.gate,
        mission: setting.run.mission(),
    };
    let store = Store::of(&setting.vault);
    let mut findings = Findings::gather(&setting, &scope, &store)?;
    let mut night = lock_again(project, &setting.run)?;
    let gate = conclude(&mut night, &setting, &mut findings)?;
    night.add(Event::Gated(gate.clone().into()))?;
    night.commit()?;
    tell(&night, &gate)?;
    let verdict = deal_with_failure(&mut night, &gate, request.after_failure)?;
    let exit = exit_code(request.question, &gate, verdict, night.run())?;
    Ok(Answer { gate, exit })
}

/// How things stood before any check ran.
struct Setting<'a> {
    request: &'a GateRequest,
    vault: Vault,
    run: Run,
    config: Config,
    plan: Plan<'a>,
    /// The digest of the configured checks, if this gate runs those or there are none. Only then does it speak for
    /// tasks.
    suite: Option<String>,
    tree: Option<Tree>,
}

impl<'a> Setting<'a> {
    /// Looks for tampering and claims, takes the tree, and lets go of the lock.
    fn look(mut night: Night, project: &'a Project, request: &'a GateRequest) -> Result<Self> {
        let texts = night.texts()?;
        let config = night.config()?;
        let configured = Plan::configured(project, &texts, &config, request.timeout)?;
        let is_suite = request.commands.is_empty() || configured.checks.is_empty();
        let plan = configured.or_given(&request.commands)?;
        if request.after_failure == AfterFailure::RollBack {
            rollback::must_be_possible(&night)?;
        }
        night.finish_going_back()?;
        night.note_redirections()?;
        night.inspect()?;
        let tree = night.tree()?;
        night.commit()?;
        let suite = is_suite.then(|| texts.suite(&config));
        Ok(Self {
            request,
            vault: night.vault.clone(),
            run: night.run().clone(),
            config,
            plan,
            suite,
            tree,
        })
    }

    fn is_tampered_with(&self) -> bool {
        !self.run.tampering.is_empty()
    }

    /// Old tests bind only in the night. By day the person may change them as they like.
    fn holds_to_old_tests(&self) -> bool {
        let has_tests = self.run.old_tests.bind() || self.plan.has_results();
        has_tests && self.suite.is_some() && self.run.is_going() && !self.is_tampered_with()
    }
}

/// What running the checks showed.
struct Findings<'a> {
    /// The gate so far: its checks, and what the old and the new tests showed.
    gate: Gate,
    runs: Vec<CheckRun>,
    /// The result of each `verify:` command.
    own_checks: HashMap<String, CheckResult>,
    old_tests: Option<OldTestsJudge<'a>>,
}

impl<'a> Findings<'a> {
    /// Runs the checks as they are, the tasks' own checks, the checks with the old tests, and the new tests on the
    /// old code, as far as each is called for.
    fn gather(setting: &'a Setting, scope: &'a Scope<'a>, store: &'a Store) -> Result<Self> {
        let gate = Gate {
            suite: setting.suite.clone(),
            configured: setting.request.commands.is_empty(),
            trees: setting.tree.iter().map(|tree| tree.id.clone()).collect(),
            moves_on: setting.request.after_failure == AfterFailure::MoveOn,
            ..Gate::default()
        };
        let mut findings = Self {
            gate,
            runs: Vec::new(),
            own_checks: HashMap::new(),
            old_tests: None,
        };
        if setting.is_tampered_with() {
            findings.gate.tampered = true;
            findings.gate.checks = setting.plan.not_run();
            return Ok(findings);
        }
        if setting.holds_to_old_tests() {
            findings.old_tests = Some(OldTestsJudge::begin(&setting.run, scope, store)?);
        }
        let good_results =
            old_tests::load_results(store, setting.run.old_tests.good_results.as_ref())?;
        let excused = if setting.run.is_before_work() {
            Excused::All
        } else {
            Excused::AsIn(&good_results)
        };
        findings.runs = setting.plan.run(
            &excused,
            Some(&Logbook {
                project: scope.project,
                extra: Extra::default(),
            }),
        )?;
        findings.gate.checks = findings.runs.iter().map(|run| run.result.clone()).collect();
        if setting.suite.is_some() {
            findings.own_checks = run_own_checks(scope.project, setting)?;
        }
        Stage::lend(scope.project, |stage| {
            findings.try_other_versions(stage, setting, scope, store)
        })?;
        Ok(findings)
    }

    fn try_other_versions(
        &mut self,
        stage: &mut Stage,
        setting: &Setting,
        scope: &Scope,
        store: &Store,
    ) -> Result<()> {
        let Some(old_tests) = &mut self.old_tests else {
            return Ok(());
        };
        let (run, plan) = (&setting.run, &setting.plan);
        self.gate.test_files = old_tests.look_again()?;
        if run.is_before_work() || !run.tolerates(&self.gate) {
            return Ok(());
        }
        self.gate.losses = old_tests.losses(stage, plan, &self.runs, &self.own_checks)?;
        let Some(tree) = &setting.tree else {
            return Ok(());
        };
        if let Some(losses) = &mut self.gate.losses {
            losses.show = diff_of_the_tests(scope.project, run, old_tests, &tree.id);
        } else if scope.gate.prove
            && judge::wants_proof(run, &self.gate)
            && !old_tests.changed_files().is_empty()
        {
            self.gate.new_tests_prove =
                prove::new_tests_prove(stage, plan, scope, store, run, &tree.id)?;
        }
        Ok(())
    }
}

/// Runs the `verify:` command of each task that is claimed or finished, and each command once.
fn run_own_checks(project: &Project, setting: &Setting) -> Result<HashMap<String, CheckResult>> {
    let tasks = setting
        .run
        .tasks
        .iter()
        .flat_map(|list| &list.tasks)
        .filter(|task| task.state.is_said_done());
    let commands: BTreeSet<&String> = tasks.filter_map(|task| task.verify.as_ref()).collect();
    let mut results = HashMap::new();
    for command in commands {
        let job = Job {
            check: &Check::of_command(command),
            folder: &project.root,
            echo: Echo::Nowhere,
            timeout: setting.request.timeout,
            excuses: Excuses::default(),
        };
        results.insert(command.clone(), job.run_once()?.result);
    }
    Ok(results)
}

/// The command that shows how the tests changed. Where no test file did, the cause is elsewhere in the change.
fn diff_of_the_tests(
    project: &Project,
    run: &Run,
    old_tests: &OldTestsJudge,
    tree: &str,
) -> Option<String> {
    const FILES_NAMED: usize = 20;
    let mut from = &run.last_finished.place;
    let mut paths = old_tests.changed_files();
    if paths.is_empty()
        && old_tests.has_lost_from_the_start()
        && !old_tests.changed_since_the_start().is_empty()
    {
        from = &run.begun.as_ref()?.place;
        paths = old_tests.changed_since_the_start();
    }
    Some(report::diff_command(
        project,
        from,
        tree,
        if paths.len() <= FILES_NAMED {
            &paths
        } else {
            &[]
        },
    ))
}

fn lock_again(project: &Project, before: &Run) -> Result<Night> {
    let night = Night::open_outside_episode(project, "recording evidence")?;
    if night.run().id != before.id && before.begun.is_some() {
        return Err(Error::refused(
            "another run began while the checks ran, so they are not recorded; run the gate again",
        ));
    }
    Ok(night)
}

/// Looks at the seal and the tree once more, and has `judge` say what it all means.
fn conclude(night: &mut Night, setting: &Setting, findings: &mut Findings) -> Result<Gate> {
    let mut gate = std::mem::take(&mut findings.gate);
    if !gate.tampered {
        // The checks run the agent's code, which could have changed the protected files under them.
        night.inspect()?;
        gate.tampered = !night.run().tampering.is_empty();
    }
    let trees = match setting.tree.clone() {
        Some(found) => Trees::after_the_checks(night, found)?,
        None => None,
    };
    let place = setting
        .run
        .place(setting.tree.as_ref().map(|tree| tree.id.as_str()));
    match &trees {
        Some(trees) => weigh_trees(night, &mut gate, &setting.config, trees)?,
        None => gate.place = Some(place.clone()),
    }
    let has_own_work = has_own_work(night, trees.as_ref(), &place)?;
    judge::tasks(
        &mut gate,
        &setting.run,
        &TaskFacts {
            own_checks: &findings.own_checks,
            place: &place,
            has_own_work,
        },
    );
    gate.verdict = judge::verdict(&gate);

    if night.run().tolerates(&gate) && night.run().is_going() {
        if let Some(trees) = &trees {
            keep_good_tree(night, &mut gate, setting, trees)?;
        }
        if let Some(old_tests) = &findings.old_tests {
            let results = setting.plan.known_results(&findings.runs);
            note_the_tests(night, &mut gate, setting, old_tests, &results)?;
        }
    }
    let hidden_output = plan::hidden_output(&findings.runs);
    if !hidden_output.is_empty() {
        files::replace(
            &night.folder().hidden_output(),
            hidden_output,
            Durability::Lazy,
        )?;
    }
    Ok(gate)
}

/// Fills in the charter's part, the tree that the checks left, and whether the iteration did anything.
fn weigh_trees(night: &Night, gate: &mut Gate, config: &Config, trees: &Trees) -> Result<()> {
    let run = night.run();
    let base = run.terms.as_ref().and_then(|terms| terms.base.as_ref());
    if let (Some(base), Some(good), Some(tier)) = (base, &run.good, config.charter.tier())
        && run.is_going()
    {
        let since_start = night.changes(&base.tree, &trees.found.id)?;
        let since_good = night.changes(&good.tree, &trees.found.id)?;
        gate.tier = Some(tier);
        gate.breaches = judge::breaches(&config.charter, &since_start, &since_good);
    }
    gate.left = Some(trees.left.id.clone());
    if !trees.left_is_as_judged() {
        cli::say(
            "files changed while the checks ran, so the evidence is for the tree as it was before them",
        );
    } else if trees.left.id != trees.found.id {
        gate.trees.push(trees.left.id.clone());
    }
    if run.is_before_work() {
        let written: Vec<PathBuf> = trees
            .written
            .iter()
            .take(WRITTEN_LIMIT)
            .map(|it| it.path.clone())
            .collect();
        gate.written_by_checks = written
            .into_iter()
            .filter(|path| path.to_str().is_some())
            .collect();
    }
    let began_on = run
        .iteration_began_on
        .0
        .as_ref()
        .or(run.begun.as_ref().map(|begun| &begun.place));
    if let Some(began_on) = began_on
        && run.is_going()
    {
        gate.idle = !trees.has_moved_since(night, began_on)?;
    }
    Ok(())
}

/// Whether there is work since a task was last finished, and since the held task began.
fn has_own_work(night: &Night, trees: Option<&Trees>, place: &str) -> Result<bool> {
    let run = night.run();
    let has_claim = run
        .tasks
        .as_ref()
        .is_some_and(|list| list.count(TaskState::Claimed) > 0);
    if !has_claim || run.begun.is_none() {
        return Ok(false);
    }
    let began_on = run.assignment.as_ref().map(|assignment| &assignment.place);
    for earlier in BTreeSet::from_iter(
        [Some(&run.last_finished.place), began_on]
            .into_iter()
            .flatten(),
    ) {
        let has_work = match trees {
            Some(trees) if run.has_git() => trees.has_work_since(night, earlier)?,
            _ => earlier != place,
        };
        if !has_work {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Keeps the tree that a rollback would go back to.
fn keep_good_tree(night: &Night, gate: &mut Gate, setting: &Setting, trees: &Trees) -> Result<()> {
    let run = night.run();
    let Some(repo) = Repo::of(&night.project)? else {
        return Ok(());
    };
    if setting.suite.is_none() && setting.request.after_failure != AfterFailure::RollBack {
        return Ok(());
    }
    let tree = if trees.left_is_as_judged() || run.is_before_work() {
        &trees.left
    } else {
        &trees.found
    };
    let name = if run.is_before_work() {
        "baseline"
    } else {
        "good"
    };
    gate.good = Some(repo.keep(&git::kept_ref(&run.id, name), tree)?);
    Ok(())
}

/// Notes what later gates hold the work to, now that its tree is good.
fn note_the_tests(
    night: &Night,
    gate: &mut Gate,
    setting: &Setting,
    old_tests: &OldTestsJudge,
    results: &KnownResults,
) -> Result<()> {
    let run = night.run();
    if !run.finishes_work(gate) {
        gate.old_tests = Some(old_tests.after_a_good_tree(results)?);
        return Ok(());
    }
    let review = if gate.losses.is_some() {
        Review::LetsTestsGo
    } else {
        Review::None
    };
    gate.old_tests = Some(old_tests.after_finished_work(
        &setting.plan,
        results,
        gate.test_files.clone(),
        review,
    )?);
    if let (Some(repo), Some(tree)) = (Repo::of(&night.project)?, &setting.tree)
        && run.has_git()
        && !run.is_before_work()
    {
        gate.edited_inline_tests = inline_tests::edited(
            &repo,
            &setting.config.gate,
            &run.last_finished.place,
            &tree.id,
        )?;
    }
    Ok(())
}

fn tell(night: &Night, gate: &Gate) -> Result<()> {
    for breach in &gate.breaches {
        cli::say(breach);
    }
    report::losses(gate, "`handoff claim ID --why TEXT`");
    report::tasks(gate);
    if !gate.tampered {
        return Ok(());
    }
    cli::say(format!(
        "the gate is closed by tampering:\n{}",
        night::explain(&night.run().tampering)
    ));
    let note = Entry::new(
        clock::now(),
        Level::Note,
        "the gate is closed by tampering",
        &Extra::default(),
    );
    log::append(&night.project, &[note])
}

/// Does what `--rollback` or `--move-on` asks, and gives the verdict that then stands.
fn deal_with_failure(
    night: &mut Night,
    gate: &Gate,
    after_failure: AfterFailure,
) -> Result<Verdict> {
    match after_failure {
        AfterFailure::RollBack if !night.run().tolerates(gate) => rollback::roll_back(night)?,
        AfterFailure::MoveOn if night.run().is_going() => {
            if gate.tampered {
                put_right::put_right(night)?;
            }
            night.end_try()?;
            night.move_on()?;
            if gate.tampered && night.run().tampering.is_empty() {
                cli::say("the tampering is put right, and the night goes on");
                return Ok(Verdict::Fail);
            }
        }
        _ => {}
    }
    Ok(gate.verdict)
}

fn exit_code(question: Question, gate: &Gate, verdict: Verdict, run: &Run) -> Result<Exit> {
    if question == Question::DoesItPass {
        return Ok(verdict.into());
    }
    let Some(list) = &run.tasks else {
        return Err(Error::refused(
            "there are no tasks, so nothing says when the work is done; see `handoff init --help`",
        ));
    };
    cli::say(format!(
        "{} of {} verified",
        list.count(TaskState::Verified),
        text::count(list.tasks.len(), "task")
    ));
    Ok(if gate.is_accepted() {
        list.is_done().into()
    } else {
        verdict.into()
    })
}

/// While an episode runs the tree is moving, so the visible checks are run for the agent's own use and prove nothing.
fn rehearse(project: &Project, request: &GateRequest) -> Result<Answer> {
    let flag = match request.after_failure {
        AfterFailure::Leave => None,
        AfterFailure::MoveOn => Some("--move-on"),
        AfterFailure::RollBack => Some("--rollback"),
    };
    if let Some(flag) = flag {
        return Err(Error::refused(format!(
            "{flag} is refused while an episode is running; call it from the loop"
        )));
    }
    let view = View::as_recorded(project)?;
    let plan = Plan::configured(
        project,
        &ConfigText::default(),
        &view.config(project)?,
        request.timeout,
    )?;
    let plan = plan.or_given(&request.commands)?;
    // The agent may have no access to the vault. Then it is not told which failures are old.
    let stored = Vault::of(project).and_then(|vault| {
        old_tests::load_results(&Store::of(&vault), view.run.old_tests.good_results.as_ref())
    });
    let logbook = Logbook {
        project,
        extra: Extra {
            from: Some("episode".into()),
            ..Extra::default()
        },
    };
    let runs = plan.run(&Excused::AsIn(&stored.unwrap_or_default()), Some(&logbook))?;
    let mut gate = Gate {
        checks: runs.into_iter().map(|run| run.result).collect(),
        ..Gate::default()
    };
    gate.verdict = judge::verdict(&gate);
    cli::say("an episode is running, so this is not evidence: the loop's own gate comes after it");
    let exit = exit_code(request.question, &gate, gate.verdict, &view.run)?;
    Ok(Answer { gate, exit })
}
