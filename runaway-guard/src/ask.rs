//! The bare call: end the iteration, observe, decide, and record the answer before giving it.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use nightkit_core::base::{cli, clock, files, text};
use nightkit_core::model::config::{ConfigText, Limits, on};
use nightkit_core::model::run::{Event, Opener, Run, StopReason, Yes};
use nightkit_core::store::night::{self, Night};
use nightkit_core::sys::handoff;
use nightkit_core::sys::process::{self, ProcessId};
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

use crate::reasons::{self, Facts};
use crate::{status, wait};

const PROBE_TIMEOUT: Duration = Duration::from_mins(2);
const CALL: &str = "the guard's question";

pub fn ask(project: &Project, flags: &Limits) -> Result<Exit> {
    loop {
        let (mut night, limits, probed) = open(project, flags)?;
        if let Some(notice) = project.stop_file_notice()
            && (night.run().begun.is_none() || !(limits.has_cap() || limits.no_caps))
        {
            return Ok(refuse(&night, StopReason::StopFile, &notice));
        }
        if !limits.has_cap() && !limits.no_caps {
            if night.run().iterations == 0 {
                night.snag("The guard refused the loop, which has no cap")?;
            }
            return Err(Error::refused(
                "this loop has no cap. Give --max-iters, --max-time, --max-minutes, --until, --max-usd or --max-tokens, \
                 here or under [limits] in nightshift.toml; or --no-caps if you mean it.",
            ));
        }
        if night.run().begun.is_none() {
            refresh_tasks(&mut night)?;
            night.begin(Opener::Guard)?;
        }
        night.limit(limits)?;
        night.finish_going_back()?;
        night.note_redirections()?;
        night.inspect()?;
        let tree = night.tree_id()?;
        let state = probed.map_or_else(|| state_of_work(&night, tree.as_deref()).map(Some), Ok)?;
        let state = state.map(|state| state.chars().take(12).collect::<String>());
        let shell = ProcessId::caller();
        end_iterations(&mut night, shell, &tree, &state)?;
        if night.run().open.is_empty() {
            night.end_try()?;
            if night.run().moves_on && night.run().is_going() {
                night.move_on()?;
            }
        }

        let tree = night.tree_id()?;
        let facts = observe(&night, tree)?;
        if let Some((reason, detail)) = reasons::first(night.run(), &facts) {
            night.stop(reason, &detail)?;
            return Ok(refuse(&night, reason, &detail));
        }
        match night.run().wait(facts.now) {
            None => return allow(&mut night, shell, state),
            Some(pause) => {
                if let Some(exit) = wait::wait(night, pause)? {
                    return Ok(exit);
                }
            }
        }
    }
}

/// Opens the night, and gives its limits and, if `--progress` is in use, what the probe showed.
fn open(project: &Project, flags: &Limits) -> Result<(Night, Limits, Option<Option<String>>)> {
    let night = Night::open_outside_episode(project, CALL)?;
    let limits = flags.clone().over(night.config()?.limits);
    let Some(line) = limits
        .progress
        .as_ref()
        .filter(|_| on(limits.stuck_after).is_some())
    else {
        return Ok((night, limits, None));
    };
    // The probe may itself call the kit's tools, so the lock is let go.
    drop(night);
    let folder = if flags.progress.is_some() {
        Path::new(".")
    } else {
        &project.root
    };
    let probed = process::probe(line, folder, PROBE_TIMEOUT)?;
    Ok((
        Night::open_outside_episode(project, CALL)?,
        limits,
        Some(probed),
    ))
}

/// What `stuck` compares: the tree, or without git what the newest checkpoint and the handoff say.
fn state_of_work(night: &Night, tree: Option<&str>) -> Result<String> {
    let run = night.run();
    let checkpoint = run
        .checkpoint
        .as_ref()
        .map_or("", |checkpoint| &checkpoint.text);
    Ok(match tree {
        Some(tree) => tree.into(),
        None if on(run.limits.stuck_after).is_none() => {
            text::digest(format!("{checkpoint} {:?}", run.handoff))
        }
        None => {
            let handoff = handoff::read(&night.project)?;
            text::digest(text::gist(&format!(
                "{checkpoint}\n{}",
                handoff.unwrap_or_default()
            )))
        }
    })
}

/// Ends the iteration of this loop, and of any whose shell is gone. Those of other living loops go on.
fn end_iterations(
    night: &mut Night,
    caller: Option<ProcessId>,
    tree: &Option<String>,
    state: &Option<String>,
) -> Result<()> {
    for shell in night
        .run()
        .open
        .iter()
        .map(|turn| turn.shell)
        .collect::<Vec<Option<ProcessId>>>()
    {
        let rest_from = match shell {
            Some(shell) if Some(shell) == caller || shell.is_ancestor() => clock::now(),
            Some(shell) if shell.is_alive() => continue,
            // Under cron the work ended long before this call, and the cooldown counts from then.
            _ => night.run().worked_at.min(clock::now()),
        };
        night.add(Event::IterationEnded {
            shell,
            tree: tree.clone(),
            state: state.clone(),
            rest_from,
        })?;
    }
    Ok(())
}

fn observe(night: &Night, tree: Option<String>) -> Result<Facts> {
    let (project, run) = (&night.project, night.run());
    let mut facts = Facts {
        now: clock::now(),
        tree,
        ..Facts::default()
    };
    facts.stop_file = project.stop_file_notice();
    if run.tasks.as_ref().is_some_and(|list| list.is_done()) {
        facts.suite = Some(night.texts()?.suite(&night.config()?));
    }
    if run.limits.min_free_disk.is_some() {
        let disks = [&project.root, &night.vault.dir]
            .map(|path| files::free_space(path).map(|free| (free, path.clone())));
        facts.disk = disks
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .min();
    }
    Ok(facts)
}

/// The task file was the person's to edit until now, so it is read again.
fn refresh_tasks(night: &mut Night) -> Result<()> {
    if night.run().tasks.is_none() {
        return Ok(());
    }
    night.hear_claims()?;
    night.freeze(night.read_mission()?)?;
    night.commit()?;
    night.publish_tasks()
}

fn allow(night: &mut Night, shell: Option<ProcessId>, state: Option<String>) -> Result<Exit> {
    if night.run().binding_terms().is_none() {
        let texts = ConfigText::read(&night.project)?;
        if night.run().stop.is_some() {
            refresh_tasks(night)?;
        }
        night.seal(texts)?;
    }
    night.give_task()?;
    let tree = night.tree_id()?;
    let by_starter = night
        .run()
        .starter
        .is_some_and(|(starter, _)| Some(starter) == shell || starter.is_ancestor());
    night.add(Event::IterationBegan(Yes {
        shell,
        outer_shell: ProcessId::outer_shell(),
        by_starter,
        tree,
        state,
    }))?;
    night.commit()?;
    if std::io::stderr().is_terminal() {
        let task = night
            .run()
            .assigned_task()
            .map(|task| format!("; task {}: {}", task.id, text::clip(&task.description, 80)));
        cli::say(status::progress(night.run(), clock::now()) + &task.unwrap_or_default());
    }
    Ok(Exit::Yes)
}

fn refuse(night: &Night, reason: StopReason, detail: &str) -> Exit {
    cli::say(format!(
        "stop ({reason}): {}\n{}",
        text::one_line(detail),
        way_on(night.run(), reason)
    ));
    Exit::No
}

fn way_on(run: &Run, reason: StopReason) -> String {
    const ANOTHER: &str = "`runaway-guard start` begins another run.";
    match reason {
        StopReason::StopFile => {
            "Remove it to go on; `runaway-guard start --fresh` removes it and begins another run."
                .into()
        }
        StopReason::NoBaseline => {
            format!(
                "No episode was paid for. `nightkit doctor` shows what is wrong with the checks. {ANOTHER}"
            )
        }
        StopReason::Tampered => night::explain(&run.tampering),
        StopReason::CostUnknown => format!(
            "Run the agent through `episode` with JSON output and a model that has a price, or log what each turn \
             cost with `nightlog cost --usd N WORDS`. {ANOTHER}"
        ),
        _ => format!("`morning-brief` tells the story. {ANOTHER}"),
    }
}
