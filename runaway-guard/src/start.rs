//! `start`: resume the run, or archive it and begin another.

use std::fs::{self, File};

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::{cli, files, text};
use nightkit_core::model::ids::{ProcessId, WorkerId};
use nightkit_core::model::paths::SCRIPT;
use nightkit_core::model::run::{BegunBy, Event, Run};
use nightkit_core::model::stop_rules;
use nightkit_core::model::tasks::{Task, TaskState};
use nightkit_core::store::missions::{self, Mission};
use nightkit_core::store::night::Night;
use nightkit_core::store::open::{self, IfCorrupt};
use nightkit_core::store::start_rules::{self, StartObstacle};
use nightkit_core::store::{branching, checkout, outputs, work_trees};
use nightkit_core::store::{inspection, lifecycle, sealing, set_aside, tampering};
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;
use nightkit_core::{Context, Exit, Result};

use crate::status;

#[derive(Clone, Copy, PartialEq)]
pub enum StartMode {
    ResumeOrBegin,
    Fresh,
    ResumeOnly,
}

pub fn start(project: &Project, mode: StartMode) -> Result<Exit> {
    let project = project.home();
    let if_corrupt = match mode {
        StartMode::Fresh => IfCorrupt::Replace,
        _ => IfCorrupt::Refuse,
    };
    let mut night = open::outside_episode_or(project, "`runaway-guard start`", if_corrupt)?;
    if night.run().has_begun() {
        inspection::inspect(&mut night)?;
    } else {
        inspection::take_claims(&mut night)?;
    }
    night.save()?;

    let now = clock::now();
    if let Some(why) = refusal(project, night.run(), mode, now) {
        cli::say(why);
        return Ok(Exit::No);
    }
    if night.run().is_unfinished(now) && mode != StartMode::Fresh {
        resume(&mut night, now)?;
    } else {
        begin_another(&mut night, mode, now)?;
    }
    Ok(Exit::Yes)
}

fn refusal(project: &Project, run: &Run, mode: StartMode, now: Time) -> Option<String> {
    for obstacle in start_rules::obstacles(project, run, run.tampering(), now) {
        return Some(match obstacle {
            StartObstacle::StopFile if mode == StartMode::Fresh => continue,
            StartObstacle::Tampering(_)
                if run.own_branch().is_some() && mode == StartMode::Fresh =>
            {
                continue;
            }
            StartObstacle::Tampering(findings) if run.own_branch().is_some() => format!(
                "the unfinished run's work tree was tampered with:\n{}\nThose commands belong in \
                 `cd \"$(nightbranch open)\"`. `runaway-guard start --fresh` begins in a clean \
                 one.",
                tampering::explain(findings)
            ),
            StartObstacle::StopFile => format!(
                "{} exists. Remove it, or use `runaway-guard start --fresh`.",
                project.stop_file().display()
            ),
            StartObstacle::Tampering(findings) => format!(
                "the last run's tampering still stands:\n{}",
                tampering::explain(findings)
            ),
            StartObstacle::AnotherDriver(shell) => format!(
                "process {} is still driving run {}. `runaway-guard stop` ends it.",
                shell.pid, run.id
            ),
        });
    }
    if mode == StartMode::ResumeOnly && !run.is_unfinished(now) {
        return Some(
            "there is no unfinished run to resume; `runaway-guard start` begins one.".into(),
        );
    }
    None
}

fn resume(night: &mut Night, now: Time) -> Result<()> {
    if night.run().protection.sealed.is_none() {
        let settings = Settings::read(night.project.home())?;
        sealing::seal(night, settings)?;
    }
    night.record(Event::Started {
        shell: ProcessId::caller(),
    })?;
    let run = night.run();
    cli::say(format!(
        "resumed run {}: {}",
        run.id,
        status::progress(run, now)
    ));
    Ok(())
}

fn begin_another(night: &mut Night, mode: StartMode, now: Time) -> Result<()> {
    // All that can be wrong with the person's files is found before the old run is touched.
    let project = night.project.home().clone();
    let settings = Settings::read(&project)?;
    if let Some(repo) = Repo::of(&project)? {
        repo.require_recent_git()?;
    }
    let mut head = None;
    if let Some(config) = &settings.config.branch {
        head = Some(branching::first_commit(&project, config)?);
    }
    let mut _work_tree_lock = None;
    if head.is_some() || night.run().own_branch().is_some() {
        _work_tree_lock = Some(night.vault.lock_work_tree(WorkerId::FIRST)?);
        leave_the_work_tree(night)?;
    }
    let mut mission = next_mission(night, mode)?;

    if night.run().is_going() {
        lifecycle::stop(night, &stop_rules::on_replacement(night.run(), now))?;
    }
    night.go_home()?;
    if head.is_none()
        && let Some(warning) = checkout::warning_of_failing_work(&project, night.run())?
    {
        cli::say(format!("warning: {warning}"));
    }
    if night.run().has_begun() || night.run().log.read > 0 {
        lifecycle::archive(night)?;
    }
    let stop_file = project.stop_file();
    files::if_present(fs::remove_file(&stop_file)).context("remove", &stop_file)?;

    let mut carried = 0;
    if let (Some(config), Some(head)) = (&settings.config.branch, head) {
        carried = branching::begin(night, config, head, mission.list.as_mut())?;
    } else if let Some(list) = &mut mission.list {
        branching::trace_last_branch(&project, night.run(), list)?;
    }
    missions::freeze(night, mission)?;
    lifecycle::begin(night, BegunBy::Start)?;
    lifecycle::set_limits(night, settings.config.limits.clone())?;
    sealing::seal(night, settings)?;
    night.record(Event::Started {
        shell: ProcessId::caller(),
    })?;

    // An empty log that is as old as the last night would look to `deadman` like a night that has
    // died.
    let touched = File::open(project.log()).and_then(|log| log.set_modified(now.into()));
    touched.context("touch", project.log())?;
    announce(night.run());
    announce_branch(&project, night.run(), carried)
}

/// Lands what the last run finished in the work tree, and keeps the rest.
fn leave_the_work_tree(night: &mut Night) -> Result<()> {
    work_trees::save_the_work(night)?;
    if !night.run().is_going_on_a_branch() {
        night.go_home()?;
    }
    Ok(())
}

/// Reads the task file, and clears away what the last run left of a task that is still to be done.
fn next_mission(night: &mut Night, mode: StartMode) -> Result<Mission> {
    let file_is_gone = night
        .run()
        .mission()
        .is_some_and(|file| !night.project.home().root.join(file).exists());
    let had_tasks_there = night.run().tasks.all().iter().any(Task::is_in_the_file);
    if mode == StartMode::Fresh && file_is_gone && had_tasks_there {
        missions::freeze(night, Mission::default())?;
    }
    let mut mission = missions::read_again(night)?;
    set_aside::finish_going_back(night)?;
    if held_task_is_still_to_do(night.run(), &mission) && set_aside::leftovers_of_last_run(night)? {
        mission = missions::read_again(night)?;
    }
    mission.refresh();
    Ok(mission)
}

fn held_task_is_still_to_do(run: &Run, mission: &Mission) -> bool {
    let (Some(assignment), Some(list)) = (&run.worker().assignment, &mission.list) else {
        return false;
    };
    let Some(held) = run.tasks.get(&assignment.task) else {
        return false;
    };
    list.tasks.iter().any(|task| {
        task.description == held.description && !task.ticked && task.state != TaskState::Skipped
    })
}

fn announce(run: &Run) {
    let mut line = format!("began run {}", run.id);
    if let Some(list) = &run.tasks.list {
        let left = list
            .tasks
            .iter()
            .filter(|task| task.state.is_to_do())
            .count();
        line += &format!(", with {left} of {} tasks to do", list.tasks.len());
    }
    cli::say(line);
}

fn announce_branch(home: &Project, run: &Run, carried: usize) -> Result<()> {
    let Some(branch) = run.own_branch() else {
        return Ok(());
    };
    let mut line = format!("it works on the branch {}", branch.name);
    if carried > 0 {
        line += &format!(
            ", with {} of the last night that you have not merged",
            text::count(carried, "commit")
        );
    }
    cli::say(line);
    for work in &branch.stranded {
        cli::say(format!(
            "warning: \"{}\" no longer applies, and stays on {}",
            work.subject, work.branch
        ));
    }

    let mut not_needed = run.left_out();
    not_needed.push(SCRIPT.into());
    not_needed.extend(outputs::written_in(home));
    let uncommitted = branching::uncommitted_files(home, &not_needed)?;
    if !uncommitted.is_empty() {
        let names = text::some_paths(&uncommitted);
        cli::say(format!(
            "warning: your uncommitted changes are left out: {names}"
        ));
    }
    Ok(())
}
