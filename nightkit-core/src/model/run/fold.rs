//! What each event does to the state. Nothing here looks at the world.

use std::time::Duration;

use super::{
    Attempt, Begun, CheckResult, Ending, Event, Gate, Heard, OldTests, Outcome, Proof, Run,
    Running, Spend, Turn, Verdict, Wait, Yes,
};
use crate::base::clock::Time;
use crate::base::units::Money;
use crate::model::tasks::TaskState;
use crate::sys::process::ProcessId;

const CONVERSATIONS_KEPT: usize = 20;

impl Run {
    /// Folds in one event.
    pub fn apply(&mut self, at: Time, event: &Event) {
        if at < self.last_at {
            // What had been measured from these moments keeps its length, so that no cap or wait is stretched.
            let back = self.last_at - at;
            // A time of day is left alone, unless it had come already.
            let until = self.until.as_mut().filter(|until| **until <= self.last_at);
            for moment in [
                &mut self.timed_from,
                &mut self.rest_from,
                &mut self.unrested,
            ]
            .into_iter()
            .flatten()
            .chain(until)
            {
                *moment = moment.checked_sub_signed(back).unwrap_or(at);
            }
        }
        self.last_at = at;
        match event {
            Event::Opened(opening) => {
                let opening = opening.as_ref().clone();
                (self.id, self.stale_log, self.conversations) =
                    (opening.run, opening.stale_log, opening.conversations);
                (self.tasks, self.proof) = (
                    opening.tasks,
                    opening.proof.filter(|proof| !proof.trees.is_empty()),
                );
                self.tasks_mut().for_each(|task| task.verified_in = None);
            }
            Event::LogCleared => self.stale_log = None,
            Event::Begun { by, place, point } => {
                self.begun = Some(Begun {
                    at,
                    by: *by,
                    place: place.clone(),
                    point: point.clone(),
                });
                (self.timed_from, self.worked_at, self.request) = (Some(at), at, None);
                self.good.clone_from(point);
                self.last_finished.place.clone_from(place);
                self.mark_good();
            }
            Event::Started { shell } => self.starter = shell.map(|shell| (shell, None)),
            Event::Sealed(terms) => {
                self.good.clone_from(&terms.base);
                // Tests that differ from those of the last gate are the person's, and the old ones bind no more.
                let last_seen = self
                    .last_gate
                    .as_ref()
                    .map_or(&self.old_tests.at_start.files, |gate| &gate.test_files);
                if self.terms.is_none() || *last_seen != terms.test_files {
                    let good_results = self.old_tests.good_results.take();
                    self.old_tests = OldTests {
                        good_results,
                        ..OldTests::beginning_with(terms.test_files.clone())
                    };
                }
                // Going back must not undo what a person has made their own.
                if let (Some(assignment), Some(base)) = (&mut self.assignment, &terms.base)
                    && assignment.last_gated.as_ref() != Some(&base.tree)
                {
                    assignment.point = Some(base.clone());
                }
                self.terms = Some(terms.as_ref().clone());
                self.tampering.clear();
                self.mark_good();
            }
            Event::Limited { limits, until } => {
                (self.limits, self.until) = (limits.as_ref().clone(), *until)
            }
            Event::Heard(heard) => self.hear(heard),
            Event::HandoffSeen { digest } => {
                self.handoffs += u64::from(digest.is_some());
                self.handoff.clone_from(digest);
            }
            Event::IterationBegan(yes) => self.begin_iteration(at, yes),
            Event::IterationEnded {
                shell,
                state,
                rest_from,
                ..
            } => self.end_iteration(*shell, state.as_ref(), *rest_from),
            Event::Waiting(wait) => self.declared = Some(*wait),
            Event::StopRequested(request) => self.request = Some(request.clone()),
            Event::Stopped(stop) => {
                self.withdraw_unmet_claims();
                self.stop = Some((
                    self.stop.as_ref().map_or(at, |(first, _)| *first),
                    stop.clone(),
                ));
                self.declared = None;
            }
            Event::Gated(gate) => self.gate(at, gate),
            Event::Tampering { findings } => {
                self.tampering.clone_from(findings);
                if let (Some(attempt), Some(first)) = (self.attempt_mut(), findings.first()) {
                    attempt.tampering = Some(format!("{} {}", first.path, first.what));
                }
            }
            Event::Watched { files } => self.watched.clone_from(files),
            Event::RolledBack { kept, reopened, .. } => {
                self.set_aside = Some(kept.clone());
                self.change_tasks(reopened, |task| task.state = TaskState::Open);
                self.reasons.clear();
            }
            Event::TasksFrozen { list } => {
                let held = self
                    .assignment
                    .as_ref()
                    .and_then(|it| self.task(&it.task))
                    .map(|it| it.description.clone());
                self.tasks.clone_from(list);
                let now_held = self.assignment.as_ref().and_then(|it| self.task(&it.task));
                if now_held.map(|task| &task.description) != held.as_ref() {
                    self.assignment = None;
                }
                self.proposals.clear();
                self.mark_good();
            }
            Event::Claimed(claims) => self.take_claims(at, claims),
            Event::TaskGiven { task, place, point } => {
                self.give_task(at, task, place, point.as_ref())
            }
            Event::TaskReleased => self.assignment = None,
            Event::TryEnded { task, failed } => self.end_try(task, failed.as_ref()),
            Event::Parked { task, cause } => self.park(task, cause),
            Event::SetAside {
                task,
                kept,
                going_back,
            } => {
                self.set_work_aside(task, kept, going_back);
                self.mark_good();
            }
            Event::WentBack => self.going_back = None,
            Event::BroughtBack { task, applied } => self.bring_work_back(task, *applied),
            Event::TaskDecided { task, word } => self.obey(task, word),
            Event::OutputSeen { path } => self.outputs.push(path.clone()),
            Event::EpisodeBegan(beginning) => {
                let (checkpoints_before, handoffs_before) = (self.checkpoints, self.handoffs);
                let (beginning, spend) = (beginning.clone(), Spend::default());
                self.episodes = beginning.number;
                self.episode = Some(Running {
                    at,
                    beginning,
                    spend,
                    checkpoints_before,
                    handoffs_before,
                });
            }
            Event::EpisodeSpent(spend) => self
                .episode
                .iter_mut()
                .for_each(|episode| episode.spend = *spend),
            Event::EpisodeEnded(ending) => self.end_episode(ending.last_seen.unwrap_or(at), ending),
            Event::Snag { .. } => self
                .open
                .iter_mut()
                .for_each(|turn| turn.gate_closed = Some(true)),
            Event::FolderRestored { .. } | Event::LogRewritten | Event::ClockSetBack => {}
            Event::Answered { .. } | Event::Alarm { .. } => {}
        }
    }

    fn hear(&mut self, heard: &Heard) {
        self.log_read = heard.upto;
        self.hear_the_agent(heard);
        self.checkpoints += heard.checkpoints;
        self.checkpoint = heard.checkpoint.clone().or(self.checkpoint.take());
        self.request = heard.stop.clone().or(self.request.take());
        self.spent = self.spent.and(Spend {
            usd: heard.usd.unwrap_or_default(),
            tokens: heard.tokens,
            ..Spend::default()
        });
        if heard.usd.is_some() {
            // A line of the log does not say whose it is, so it speaks for every loop. After a stop it is the person
            // supplying the figure that was missing.
            self.open.iter_mut().for_each(|turn| turn.has_figure = true);
            self.cost_unknown = self.cost_unknown.take().filter(|_| self.stop.is_none());
        }
    }

    fn begin_iteration(&mut self, at: Time, yes: &Yes) {
        // A second for each at least, so that even with no back-off a provider that is down for good ends the run.
        let imposed = self
            .waits()
            .into_iter()
            .filter(|wait| wait.cause.is_imposed())
            .map(Wait::length)
            .max();
        self.held_up = self.held_up.saturating_add(
            imposed.map_or(Duration::ZERO, |wait| wait.max(Duration::from_secs(1))),
        );
        if let Some(wait) = self.declared.take() {
            self.woke_at = Some(at);
            self.woke_from_long_wait_at =
                wait.is_long().then_some(at).or(self.woke_from_long_wait_at);
        }
        (self.stop, self.rest_from, self.unrested, self.worked_at) = (None, None, None, at);
        self.iterations += 1;
        self.open.push(Turn {
            shell: yes.shell,
            number: self.iterations,
            ..Turn::default()
        });
        if let Some(assignment) = &mut self.assignment {
            assignment.attempt.get_or_insert_with(Attempt::default);
        }
        self.loop_shell = yes.outer_shell;
        self.starter = self.starter.map(|(shell, _)| (shell, Some(yes.by_starter)));
        self.iteration_began_on = (yes.tree.clone(), self.handoff.clone());
        self.seen.extend(yes.state.clone());
        self.proof = self.proof.take().filter(|proof| !proof.trees.is_empty());
    }

    fn end_iteration(&mut self, shell: Option<ProcessId>, state: Option<&String>, rest_from: Time) {
        let Some(index) = self.open.iter().position(|turn| turn.shell == shell) else {
            return;
        };
        let turn = self.open.remove(index);
        self.rest_from = Some(rest_from);
        if turn.has_unpriced_tokens {
            self.cost_unknown = Some(format!(
                "iteration {} used tokens that could not be priced",
                turn.number
            ));
        } else if !turn.has_figure {
            self.cost_unknown.get_or_insert_with(|| {
                format!("iteration {} ended with no dollar figure", turn.number)
            });
        }
        let is_new = state.is_some_and(|state| self.seen.insert(state.clone()));
        let is_new = is_new && !(turn.idle && self.limits.progress.is_none());
        if turn.ends_streaks {
            self.streaks.stuck = 0;
            self.streaks.gate_failures = 0;
        }
        if turn.limited == Some(true) {
            self.excused += 1;
            self.streaks.stuck = if is_new { 0 } else { self.streaks.stuck };
            return;
        }
        if turn.ends_streaks {
            return;
        }
        self.streaks.stuck = if is_new { 0 } else { self.streaks.stuck + 1 };
        if let Some(closed) = turn.gate_closed {
            self.streaks.gate_failures = if closed {
                self.streaks.gate_failures + 1
            } else {
                0
            };
        }
    }

    fn gate(&mut self, at: Time, gate: &Gate) {
        let closed = !self.tolerates(gate);
        let finishes_work = self.finishes_work(gate);
        self.set_aside = None;
        self.moves_on |= gate.moves_on;
        if self.is_before_work() {
            self.written_by_checks.clone_from(&gate.written_by_checks);
        }
        if let Some(old_tests) = &gate.old_tests {
            self.old_tests.clone_from(old_tests);
        }
        for check in &gate.checks {
            if check.status == Verdict::Pass {
                self.red.remove(&check.key());
            } else if self.is_before_work() && !gate.tampered && !check.has_results {
                self.red.insert(check.key());
            }
        }
        if self.stop.is_none() {
            self.worked_at = at;
            for turn in &mut self.open {
                turn.gate_closed = Some(closed);
                turn.idle = gate.idle;
            }
            if let Some(assignment) = &mut self.assignment {
                assignment.last_gated.clone_from(&gate.left);
            }
            if let Some(attempt) = self.attempt_mut() {
                attempt.is_gated = true;
            }
        }
        if let Some(suite) = &gate.suite {
            self.proof = gate.is_accepted().then(|| Proof {
                suite: suite.clone(),
                trees: gate.trees.clone(),
            });
        }
        self.judge_tasks(gate);
        // What the person's own checks write, such as a lock file or a report, is not the agent's work.
        if let Some((found, left)) = gate.trees.first().zip(gate.left.as_ref()) {
            let claims = self
                .tasks
                .iter_mut()
                .flat_map(|list| &mut list.tasks)
                .flat_map(|task| &mut task.claimed_from);
            let places = claims.chain(self.begun.as_mut().map(|begun| &mut begun.place));
            let places = places.chain([&mut self.last_finished.place]);
            places
                .filter(|place| *place == found)
                .for_each(|place| place.clone_from(left));
        }
        if gate.good.is_some() {
            let is_baseline = self.is_before_work();
            self.terms
                .iter_mut()
                .filter(|_| is_baseline)
                .for_each(|terms| terms.base.clone_from(&gate.good));
            self.good.clone_from(&gate.good);
            self.mark_good();
        }
        if finishes_work {
            self.finish_work(gate);
        }
        // A masked result has lost the name by which it is known to be red from the start.
        let masked = |check: &CheckResult| CheckResult {
            excused: check.excused || (check.hidden && self.red.contains(&check.key())),
            ..check.masked()
        };
        self.last_gate = Some(Gate {
            checks: gate.checks.iter().map(masked).collect(),
            ..gate.clone()
        });
    }

    fn end_episode(&mut self, at: Time, ending: &Ending) {
        let shell = self
            .episode
            .take()
            .and_then(|episode| episode.beginning.shell);
        self.spent = self.spent.and(ending.spend);
        self.charge_task(ending.spend.usd);
        let had_its_chance = self.had_its_chance(ending, at);
        if let Some(attempt) = self.attempt_mut() {
            attempt.had_episode = true;
            attempt.had_its_chance |= had_its_chance;
            attempt.is_gated = false;
        }
        let errors_before = self.streaks.errors;
        let own_turn = self
            .open
            .iter()
            .position(|turn| turn.shell == shell)
            .or(self.open.len().checked_sub(1));
        if let Some(turn) = own_turn.map(|index| &mut self.open[index]) {
            turn.has_figure |= ending.spend.priced;
            turn.has_unpriced_tokens |= !ending.spend.priced && ending.spend.tokens > 0;
            turn.limited = Some(turn.limited.unwrap_or(true) && ending.outcome.is_limited());
        }
        self.streaks.not_ok = if ending.outcome == Outcome::Ok {
            0
        } else {
            self.streaks.not_ok + 1
        };
        self.streaks.errors = match ending.outcome {
            _ if ending.moved => 0,
            Outcome::Ok => 0,
            Outcome::RateLimited | Outcome::Overloaded | Outcome::Stopped => self.streaks.errors,
            _ => self.streaks.errors + 1,
        };
        self.streaks.errors_are_answered &= self.streaks.errors == errors_before;
        if let Some(assignment) = &mut self.assignment {
            let added = self.streaks.errors.saturating_sub(errors_before);
            assignment.errors = (assignment.errors + added).min(self.streaks.errors);
        }
        if let Some(conversation) = ending
            .conversation
            .as_ref()
            .filter(|it| it.tokens.total() > 0 || it.usd > Money::ZERO)
        {
            self.conversations
                .retain(|known| known.id != conversation.id);
            self.conversations.insert(0, conversation.clone());
            self.conversations.truncate(CONVERSATIONS_KEPT);
        }
        (self.unrested, self.worked_at, self.last_episode) = (Some(at), at, Some(ending.clone()));
    }

    fn mark_good(&mut self) {
        let tasks = self
            .tasks
            .iter()
            .flat_map(|list| &list.tasks)
            .filter(|_| self.good.is_some());
        self.open_when_good = tasks
            .filter(|task| task.state == TaskState::Open)
            .map(|task| task.id.clone())
            .collect();
    }
}
