//! The gate proper: look at the seal, run the checks with the vault unlocked, look again, and record the evidence.

use std::collections::{BTreeSet, HashMap};

use nightkit_core::config::{Config, ConfigText};
use nightkit_core::files::{self, Durability};
use nightkit_core::git::{self, ChangeKind, Repo, Tree};
use nightkit_core::log::{self, Entry, Extra, Level};
use nightkit_core::night::{self, Night, View};
use nightkit_core::project::{self, Project};
use nightkit_core::run::{CheckResult, Event, Gate, Run, Verdict};
use nightkit_core::tasks::TaskState;
use nightkit_core::units::Span;
use nightkit_core::{Error, Exit, Result, cli, clock, text};

use crate::check::{self, Job};
use crate::plan::Plan;
use crate::{Cli, judge, report, rollback};

/// A loop seldom looks at the gate's exit code, so one that cannot run tells the morning, if it can.
pub fn gate(project: &Project, args: &Cli) -> Result<(Gate, Exit)> {
    try_gate(project, args).inspect_err(|error| {
        let night = Night::open_outside_episode(project, "").ok().filter(|night| !night.run().open.is_empty());
        let _ = night.map(|mut night| night.snag(&format!("The gate could not run: {error}")));
    })
}

fn try_gate(project: &Project, args: &Cli) -> Result<(Gate, Exit)> {
    let night = if project::inside_episode() { None } else { Some(Night::open(project)?) };
    let Some(mut night) = night.filter(|night| night.run().episode.is_none()) else {
        return for_the_agent(project, args);
    };
    let (texts, config) = (night.texts()?, night.config()?);
    let configured = Plan::configured(project, &texts, &config, args.timeout)?;
    let is_suite = args.commands.is_empty() || configured.is_empty();
    let plan = configured.or_given(&args.commands)?;
    if args.rollback {
        rollback::must_be_possible(&night)?;
    }
    night.inspect()?;
    let (tree, before) = (night.tree()?, night.run().clone());
    let mut gate = Gate {
        suite: is_suite.then(|| texts.suite(&config)),
        configured: args.commands.is_empty(),
        trees: tree.iter().map(|tree| tree.id.clone()).collect(),
        tampered: !before.tampering.is_empty(),
        ..Gate::default()
    };
    night.commit()?;
    drop(night);

    let results = if gate.tampered { plan.unrun() } else { plan.run(Some((project, &Extra::default())))? };
    let own_checks =
        if is_suite && !gate.tampered { run_own_checks(project, &before, args.timeout)? } else { HashMap::new() };

    let mut night = Night::open_outside_episode(project, "recording evidence")?;
    if night.run().id != before.id && before.begun.is_some() {
        return Err(Error::refused(
            "another run began while the checks ran, so they are not recorded; run the gate again",
        ));
    }
    if !gate.tampered {
        // The checks run the agent's code, which could have changed the tests under them.
        night.inspect()?;
        gate.tampered = !night.run().tampering.is_empty();
    }
    gate.checks = results.checks;
    let left = weigh_trees(&mut night, &mut gate, &config, tree)?;
    gate.verdict = judge::verdict(&gate);
    let place = before.place(gate.trees.first().map(String::as_str));
    judge::tasks(&mut gate, night.run(), &own_checks, &place);
    let is_good = night.run().tolerates(&gate);
    if let Some((repo, tree)) =
        Repo::of(project)?.zip(left).filter(|_| is_good && night.run().is_going() && (is_suite || args.rollback))
    {
        let name = if night.run().is_before_work() { "baseline" } else { "good" };
        gate.good = Some(repo.keep(&git::kept_ref(&night.run().id, name), &tree)?);
    }
    if !results.hidden_output.is_empty() {
        files::replace(&night.folder().hidden_output(), results.hidden_output, Durability::Lazy)?;
    }
    night.add(Event::Gated(gate.clone().into()))?;
    night.commit()?;

    gate.breaches.iter().for_each(cli::say);
    report::tasks(&gate);
    if gate.tampered {
        cli::say(format!("the gate is closed by tampering:\n{}", night::explain(&night.run().tampering)));
        let note = Entry::new(clock::now(), Level::Note, "the gate is closed by tampering", &Extra::default());
        log::append(project, &[note])?;
    }
    if args.rollback && !is_good {
        rollback::roll_back(&mut night)?;
    }
    let exit = if args.done { done(&gate, night.run())? } else { gate.verdict.into() };
    Ok((gate, exit))
}

/// While an episode runs the tree is moving, so the visible checks are run for the agent's own use and prove nothing.
fn for_the_agent(project: &Project, args: &Cli) -> Result<(Gate, Exit)> {
    if args.rollback {
        return Err(Error::refused("--rollback is refused while an episode is running; call it from the loop"));
    }
    let view = View::as_recorded(project)?;
    let plan = Plan::configured(project, &ConfigText::default(), &view.config(project)?, args.timeout)?;
    let extra = Extra { from: Some("episode".into()), ..Extra::default() };
    let mut gate =
        Gate { checks: plan.or_given(&args.commands)?.run(Some((project, &extra)))?.checks, ..Gate::default() };
    gate.verdict = judge::verdict(&gate);
    cli::say("an episode is running, so this is not evidence: the loop's own gate comes after it");
    let exit = if args.done { done(&gate, &view.run)? } else { gate.verdict.into() };
    Ok((gate, exit))
}

/// Runs the `verify:` command of each task that is claimed or verified, and each command once.
fn run_own_checks(project: &Project, run: &Run, timeout: Option<Span>) -> Result<HashMap<String, CheckResult>> {
    let tasks = run.tasks.iter().flat_map(|list| &list.tasks).filter(|task| task.state != TaskState::Open);
    let commands: BTreeSet<&String> = tasks.filter_map(|task| task.verify.as_ref()).collect();
    let run = |command: &String| {
        let (result, _) = Job { check: check::of_command(command), folder: &project.root, quiet: true }.run(timeout)?;
        Ok((command.clone(), result))
    };
    commands.into_iter().map(run).collect()
}

/// Fills in the charter's part and the tree that the checks left. Gives the tree to go back to if the gate is good.
fn weigh_trees(night: &mut Night, gate: &mut Gate, config: &Config, began_on: Option<Tree>) -> Result<Option<Tree>> {
    let Some(((repo, began_on), left)) = Repo::of(&night.project)?.zip(began_on).zip(night.tree()?) else {
        return Ok(None);
    };
    let run = night.run();
    let base = run.terms.as_ref().and_then(|terms| terms.base.as_ref()).filter(|_| run.is_going());
    if let Some(((base, good), tier)) = base.zip(run.good.as_ref()).zip(config.charter.tier()) {
        let [since_start, since_good] = [base, good].map(|point| repo.changes(&point.tree, &began_on.id));
        (gate.tier, gate.breaches) = (Some(tier), judge::breaches(&config.charter, &since_start?, &since_good?));
    }
    gate.left = Some(left.id.clone());
    let only_added = repo.changes(&began_on.id, &left.id)?.iter().all(|change| change.kind == ChangeKind::Added);
    if only_added && left.id != began_on.id {
        gate.trees.push(left.id.clone());
    } else if !only_added {
        cli::say("files changed while the checks ran, so the evidence is for the tree as it was before them");
    }
    Ok(Some(if only_added || run.is_before_work() { left } else { began_on }))
}

/// The done oracle.
fn done(gate: &Gate, run: &Run) -> Result<Exit> {
    let no_tasks =
        || Error::refused("there are no tasks, so nothing says when the work is done; see `handoff init --help`");
    let list = run.tasks.as_ref().ok_or_else(no_tasks)?;
    cli::say(format!("{} of {} verified", list.count(TaskState::Verified), text::count(list.tasks.len(), "task")));
    Ok(if gate.verdict == Verdict::Pass { list.is_done().into() } else { gate.verdict.into() })
}
