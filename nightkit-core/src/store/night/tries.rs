//! Giving out a task, ending a try, and setting a parked task's work aside. The gate and the guard share these.

use std::path::PathBuf;

use super::Night;
use crate::base::{cli, clock, files, text};
use crate::model::run::{Assignment, Attempt, Event, GoingBack, PersonsWord};
use crate::model::tasks::{self, FailedTry, KeptWork, ParkCause, TaskState};
use crate::sys::git::{self, BroughtBack, Change, Point, Repo};
use crate::{Context, Result};

/// How many changed files the account of a try names.
const FILES_NAMED: usize = 8;

impl Night {
    /// Gives the worker the next task that is ready, unless it holds one, with any work that was kept for it.
    pub fn give_task(&mut self) -> Result<()> {
        if self.run().max_tries().is_none() {
            return if self.run().assignment.is_some() {
                self.add(Event::TaskReleased)
            } else {
                Ok(())
            };
        }
        let Some(task) = self.run().next_task().cloned() else {
            return Ok(());
        };
        if self
            .run()
            .assignment
            .as_ref()
            .is_none_or(|held| held.task != task.id)
        {
            let point = self.keep("task")?;
            let place = self
                .run()
                .place(point.as_ref().map(|point| point.tree.as_str()));
            self.add(Event::TaskGiven {
                task: task.id.clone(),
                place,
                point,
            })?;
        }
        match task.history.kept {
            Some(kept) if kept.comes_back => self.bring_back(&task.id, &kept.name),
            _ => Ok(()),
        }
    }

    fn bring_back(&mut self, task: &str, kept: &str) -> Result<()> {
        // The task must be on record as begun without this work, or a crash would leave it looking like no work at all.
        self.commit()?;
        let outcome = match Repo::of(&self.project)? {
            Some(repo) if repo.commit(kept)?.is_some() => Some(repo.bring_back(kept)?),
            _ => None,
        };
        self.forget_tree();
        cli::say(match &outcome {
            Some(BroughtBack::Applied) => format!("task {task} has its earlier work back"),
            Some(BroughtBack::Conflict(path)) => format!(
                "task {task} begins afresh, since its earlier work no longer applies to {}. It stays at {kept}",
                path.display()
            ),
            None => format!("task {task} begins afresh, since {kept} is gone"),
        });
        self.add(Event::BroughtBack {
            task: task.into(),
            applied: outcome == Some(BroughtBack::Applied),
        })
    }

    /// Ends the try under way, if there is one, and parks its task if that is due.
    pub fn end_try(&mut self) -> Result<()> {
        let Some(task) = self.run().assigned_task().cloned() else {
            return Ok(());
        };
        let attempt = self.run().attempt().cloned();
        let mut events = Vec::new();
        if let Some(attempt) = &attempt {
            let failed = if attempt.counts() {
                let why = text::clip(&self.run().why_unfinished(&task, attempt), 1000).into();
                Some(FailedTry {
                    did: self.account_of(attempt)?,
                    why,
                })
            } else {
                None
            };
            events.push(Event::TryEnded {
                task: task.id.clone(),
                failed,
            });
        }
        let mut after = self.run().clone();
        for event in &events {
            after.apply(after.last_at, event);
        }
        let cause = after.reason_to_park(attempt.as_ref());
        if let Some(cause) = &cause {
            events.push(Event::Parked {
                task: task.id.clone(),
                cause: cause.clone(),
            });
        }
        if events.is_empty() {
            return Ok(());
        }
        self.record_with_tasks(events)?;
        if let Some(cause) = cause {
            let tries = after.task(&task.id).map_or(0, |task| task.history.tries);
            cli::say(match cause {
                ParkCause::Questions(_) => {
                    format!("task {} is parked until its question is answered", task.id)
                }
                _ => format!("task {} is parked after {}", task.id, text::tries(tries)),
            });
        }
        Ok(())
    }

    /// What the held task's tries have changed so far, and what the agent last said.
    fn account_of(&mut self, attempt: &Attempt) -> Result<Option<String>> {
        let mut parts = Vec::new();
        let changes = self.changes_for_the_task()?;
        if !changes.is_empty() {
            let paths = Vec::from_iter(
                changes
                    .iter()
                    .take(FILES_NAMED)
                    .map(|it| it.path.to_string_lossy()),
            );
            let paths = text::some_of(
                paths.iter().map(AsRef::as_ref),
                FILES_NAMED,
                changes.len() as u64,
            );
            parts.push(format!("changed {paths}"));
        }
        if let Some(checkpoint) = &attempt.checkpoint {
            parts.push(format!(
                "said \"{}\"",
                text::clip(&text::without_secrets(checkpoint), 300)
            ));
        }
        Ok((!parts.is_empty()).then(|| parts.join(", and ")))
    }

    fn changes_for_the_task(&mut self) -> Result<Vec<Change>> {
        let Some(Assignment {
            point: Some(began), ..
        }) = self.run().assignment.clone()
        else {
            return Ok(Vec::new());
        };
        let Some(tree) = self.tree_id()? else {
            return Ok(Vec::new());
        };
        self.changes(&began.tree, &tree)
    }

    /// The project's files that differ between two trees, without the night's own output.
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let Some(repo) = Repo::of(&self.project)? else {
            return Ok(Vec::new());
        };
        let mut changes = repo.changes(from, to)?;
        changes.retain(|change| !self.run().outputs.contains(&change.path));
        Ok(changes)
    }

    /// If the held task has been parked or skipped, keeps its work and goes back to the tree on which it began.
    pub fn move_on(&mut self) -> Result<()> {
        let Some(assignment) = self.run().assignment.clone() else {
            return Ok(());
        };
        let Some(task) = self.run().task(&assignment.task).cloned() else {
            return Ok(());
        };
        if !matches!(task.state, TaskState::Parked | TaskState::Skipped) {
            return Ok(());
        }
        let (Some(repo), Some(began)) = (Repo::of(&self.project)?, &assignment.point) else {
            cli::say(format!(
                "there is no git here, so the work of task {} stays in the files",
                task.id
            ));
            return self.release_task();
        };
        let changes = self.changes_for_the_task()?;
        if changes.is_empty() {
            return self.release_task();
        }
        let (name, present) = self.keep_work(&repo, began, &changes)?;
        let kept = KeptWork {
            name,
            comes_back: task.history.waits_for_an_answer(),
        };
        let branch = self
            .may_move_the_branch(&repo, &assignment)?
            .then(|| began.clone());
        let going_back = GoingBack {
            kept: kept.name.clone(),
            branch,
            head: present.head,
        };
        self.go_back(&task.id, kept, going_back)
    }

    fn release_task(&mut self) -> Result<()> {
        self.add(Event::TaskReleased)?;
        self.commit()
    }

    /// A merge that the agent left half done goes with its work. One from before the task is the person's.
    fn may_move_the_branch(&self, repo: &Repo, assignment: &Assignment) -> Result<bool> {
        let Some(unfinished) = repo.unfinished()? else {
            return Ok(true);
        };
        if clock::Time::from(unfinished.since) < assignment.given_at {
            return Ok(false);
        }
        repo.forget(&unfinished).map(|()| true)
    }

    /// Before another run begins: sets aside what the last one left of its task, so that the new baseline is of
    /// finished work. Says whether it did. Work that the person has touched or committed since is theirs, and stays.
    pub fn set_aside_unfinished_work(&mut self) -> Result<bool> {
        let run = self.run();
        let (Some(assignment), Some(repo)) = (run.assignment.clone(), Repo::of(&self.project)?)
        else {
            return Ok(false);
        };
        let (Some(began), Some(ended_on)) = (&assignment.point, run.tree_the_loop_left().cloned())
        else {
            return Ok(false);
        };
        if !run.moves_on
            || run
                .task(&assignment.task)
                .is_none_or(|task| task.state.is_finished())
        {
            return Ok(false);
        }
        let work = self.changes(&began.tree, &ended_on)?;
        let now = self.tree_id()?.unwrap_or_default();
        let since = self.changes(&ended_on, &now)?;
        let is_touched = since
            .iter()
            .any(|edit| work.iter().any(|change| change.path == edit.path));
        if work.is_empty() || is_touched || repo.commit("HEAD")? != began.head {
            return Ok(false);
        }
        let (name, present) = self.keep_work(&repo, began, &work)?;
        let going_back = GoingBack {
            kept: name.clone(),
            branch: None,
            head: present.head,
        };
        self.go_back(
            &assignment.task,
            KeptWork {
                name,
                comes_back: true,
            },
            going_back,
        )?;
        Ok(true)
    }

    /// Gives the ref that keeps the work, and the point at which everything stands now.
    fn keep_work(
        &mut self,
        repo: &Repo,
        began: &Point,
        work: &[Change],
    ) -> Result<(String, Point)> {
        let name = git::kept_ref(
            &self.run().id,
            &format!("set-aside-{}", clock::now().timestamp_millis()),
        );
        let present = repo.keep(
            &git::kept_ref(&self.run().id, "unfinished"),
            &repo.tree(&self.run().left_out())?,
        )?;
        let paths: Vec<PathBuf> = work
            .iter()
            .map(|change| repo.prefix.join(&change.path))
            .collect();
        repo.set_aside(&name, &began.commit, &paths, &present.commit)?;
        Ok((name, present))
    }

    /// The record says so before any file moves, so that a crash leaves no claim without its work.
    fn go_back(&mut self, task: &str, kept: KeptWork, going_back: GoingBack) -> Result<()> {
        let command = git::bring_back_command(&kept.name);
        let when = if kept.comes_back {
            "It comes back when the task is next given, or with"
        } else {
            "This brings it back"
        };
        self.record_with_tasks(vec![Event::SetAside {
            task: task.into(),
            kept,
            going_back,
        }])?;
        cli::say(format!(
            "the unfinished work of task {task} is set aside. {when}:\n    {command}"
        ));
        self.finish_going_back()
    }

    /// Takes work that was set aside out of the files, if that has not been done to the end.
    pub fn finish_going_back(&mut self) -> Result<()> {
        let Some(going_back) = self.run().going_back.clone() else {
            return Ok(());
        };
        let repo = Repo::needed_for(&self.project, "setting work aside")?;
        if let Some(point) = &going_back.branch
            && repo.commit("HEAD")? == going_back.head
            && let Err(error) = repo.restore_branch(point, &going_back.kept)
        {
            // The files are what the next task works on, so the night can go on.
            let words =
                format!("A parked task's commits and staged files could not be undone: {error}");
            cli::say(&words);
            self.snag(&words)?;
        }
        repo.take_out(&going_back.kept)?;
        self.forget_tree();
        self.add(Event::WentBack)?;
        self.commit()
    }

    /// Records what a person has decided about a task.
    pub fn decide_task(&mut self, task: &str, word: PersonsWord) -> Result<()> {
        self.record_with_tasks(vec![Event::TaskDecided {
            task: task.into(),
            word,
        }])
    }

    /// Records events that may open a claimed task. `tasks.json` is gone meanwhile, or after a crash it would make
    /// the claim again.
    pub fn record_with_tasks(&mut self, events: Vec<Event>) -> Result<()> {
        let published = tasks::published(&self.project);
        files::if_present(std::fs::remove_file(&published)).context("remove", &published)?;
        for event in events {
            self.add(event)?;
        }
        self.commit()?;
        self.publish_tasks()
    }
}
