//! What each event does to the state. Nothing here looks at the world.

use std::collections::HashSet;
use std::time::Duration;

use super::{
    Begun, CheckResult, Ending, Event, Gate, Heard, Outcome, Proof, Run, Running, Spend, Turn, Verdict, Wait, Yes,
};
use crate::clock::Time;
use crate::process::ProcessId;
use crate::tasks::{Task, TaskState};
use crate::units::Money;

const CONVERSATIONS_KEPT: usize = 20;

impl Run {
    /// Folds in one event.
    pub fn apply(&mut self, at: Time, event: &Event) {
        if at < self.last_at {
            // What had been measured from these moments keeps its length, so that no cap or wait is stretched.
            let back = self.last_at - at;
            // A time of day is left alone, unless it had come already.
            let until = self.until.as_mut().filter(|until| **until <= self.last_at);
            for moment in
                [&mut self.timed_from, &mut self.rest_from, &mut self.unrested].into_iter().flatten().chain(until)
            {
                *moment = moment.checked_sub_signed(back).unwrap_or(at);
            }
        }
        self.last_at = at;
        match event {
            Event::Opened(opening) => {
                let opening = opening.as_ref().clone();
                (self.id, self.stale_log, self.conversations) = (opening.run, opening.stale_log, opening.conversations);
                (self.tasks, self.proof) = (opening.tasks, opening.proof.filter(|proof| !proof.trees.is_empty()));
                self.tasks_mut().for_each(|task| task.verified_in = None);
            }
            Event::LogCleared => self.stale_log = None,
            Event::Begun { by, place, point } => {
                self.begun = Some(Begun { at, by: *by, place: place.clone(), point: point.clone() });
                (self.timed_from, self.worked_at, self.request) = (Some(at), at, None);
                self.good.clone_from(point);
                self.mark_good();
            }
            Event::Started { shell } => self.starter = shell.map(|shell| (shell, None)),
            Event::Sealed(terms) => {
                self.good.clone_from(&terms.base);
                self.terms = Some(terms.as_ref().clone());
                self.tampering.clear();
                self.mark_good();
            }
            Event::Limited { limits, until } => (self.limits, self.until) = (limits.as_ref().clone(), *until),
            Event::Heard(heard) => self.hear(heard),
            Event::HandoffSeen { digest } => {
                self.handoffs += u64::from(digest.is_some());
                self.handoff.clone_from(digest);
            }
            Event::IterationBegan(yes) => self.begin_iteration(at, yes),
            Event::IterationEnded { shell, state, rest_from, .. } => {
                self.end_iteration(*shell, state.as_ref(), *rest_from)
            }
            Event::Waiting(wait) => self.declared = Some(*wait),
            Event::StopRequested(request) => self.request = Some(request.clone()),
            Event::Stopped(stop) => {
                self.stop = Some((self.stop.as_ref().map_or(at, |(first, _)| *first), stop.clone()));
                self.declared = None;
            }
            Event::Gated(gate) => self.gate(at, gate),
            Event::Tampering { findings } => self.tampering.clone_from(findings),
            Event::Watched { files } => self.watched.clone_from(files),
            Event::RolledBack { kept, reopened, .. } => {
                self.set_aside = Some(kept.clone());
                self.set_tasks(reopened, |task| task.state = TaskState::Open);
            }
            Event::TasksFrozen { list } => {
                self.tasks.clone_from(list);
                self.proposals.clear();
                self.mark_good();
            }
            Event::Claimed(claims) => {
                // In the night a lost tick may be the agent's `git reset`. By day it asks for the task again.
                if !self.is_going() || self.unrecorded_end(at).is_some() {
                    self.set_tasks(&claims.unticked, |task| task.state = TaskState::Open);
                }
                let from = self.begun.as_ref().map(|begun| &begun.place);
                self.tasks.iter_mut().for_each(|list| list.apply(claims, from));
                self.proposals.clone_from(&claims.proposals);
            }
            Event::EpisodeBegan(beginning) => {
                let (checkpoints_before, handoffs_before) = (self.checkpoints, self.handoffs);
                let (beginning, spend) = (beginning.clone(), Spend::default());
                self.episodes = beginning.number;
                self.episode = Some(Running { at, beginning, spend, checkpoints_before, handoffs_before });
            }
            Event::EpisodeSpent(spend) => self.episode.iter_mut().for_each(|episode| episode.spend = *spend),
            Event::EpisodeEnded(ending) => self.end_episode(ending.last_seen.unwrap_or(at), ending),
            Event::Snag { .. } => self.open.iter_mut().for_each(|turn| turn.gate_closed = Some(true)),
            Event::FolderRestored { .. } | Event::LogRewritten | Event::ClockSetBack => {}
            Event::Answered { .. } | Event::Alarm { .. } => {}
        }
    }

    fn hear(&mut self, heard: &Heard) {
        self.log_read = heard.upto;
        self.checkpoints += heard.checkpoints;
        self.checkpoint = heard.checkpoint.clone().or(self.checkpoint.take());
        self.request = heard.stop.clone().or(self.request.take());
        self.spent =
            self.spent.and(Spend { usd: heard.usd.unwrap_or_default(), tokens: heard.tokens, ..Spend::default() });
        if heard.usd.is_some() {
            // A line of the log does not say whose it is, so it speaks for every loop. After a stop it is the person
            // supplying the figure that was missing.
            self.open.iter_mut().for_each(|turn| turn.has_figure = true);
            self.cost_unknown = self.cost_unknown.take().filter(|_| self.stop.is_none());
        }
    }

    fn begin_iteration(&mut self, at: Time, yes: &Yes) {
        // A second for each at least, so that even with no back-off a provider that is down for good ends the run.
        let imposed = self.waits().into_iter().filter(|wait| wait.cause.is_imposed()).map(Wait::length).max();
        self.held_up =
            self.held_up.saturating_add(imposed.map_or(Duration::ZERO, |wait| wait.max(Duration::from_secs(1))));
        if let Some(wait) = self.declared.take() {
            self.woke_at = Some(at);
            self.woke_from_long_wait_at = wait.is_long().then_some(at).or(self.woke_from_long_wait_at);
        }
        (self.stop, self.rest_from, self.unrested, self.worked_at) = (None, None, None, at);
        self.iterations += 1;
        self.open.push(Turn { shell: yes.shell, number: self.iterations, ..Turn::default() });
        self.loop_shell = yes.outer_shell;
        self.starter = self.starter.map(|(shell, _)| (shell, Some(yes.by_starter)));
        self.iteration_began_on = (yes.tree.clone(), self.handoff.clone());
        self.seen.extend(yes.state.clone());
        self.proof = self.proof.take().filter(|proof| !proof.trees.is_empty());
    }

    fn end_iteration(&mut self, shell: Option<ProcessId>, state: Option<&String>, rest_from: Time) {
        let Some(index) = self.open.iter().position(|turn| turn.shell == shell) else { return };
        let turn = self.open.remove(index);
        self.rest_from = Some(rest_from);
        if turn.has_unpriced_tokens {
            self.cost_unknown = Some(format!("iteration {} used tokens that could not be priced", turn.number));
        } else if !turn.has_figure {
            self.cost_unknown.get_or_insert_with(|| format!("iteration {} ended with no dollar figure", turn.number));
        }
        let is_new = state.is_some_and(|state| self.seen.insert(state.clone()));
        if turn.limited == Some(true) {
            self.excused += 1;
            self.streaks.stuck = if is_new { 0 } else { self.streaks.stuck };
            return;
        }
        self.streaks.stuck = if is_new { 0 } else { self.streaks.stuck + 1 };
        if let Some(closed) = turn.gate_closed {
            self.streaks.gate_failures = if closed { self.streaks.gate_failures + 1 } else { 0 };
        }
    }

    fn gate(&mut self, at: Time, gate: &Gate) {
        let closed = !self.tolerates(gate);
        self.set_aside = None;
        for check in &gate.checks {
            if check.status == Verdict::Pass {
                self.red.remove(&check.key());
            } else if self.is_before_work() && !gate.tampered {
                self.red.insert(check.key());
            }
        }
        if self.stop.is_none() {
            self.worked_at = at;
            self.open.iter_mut().for_each(|turn| turn.gate_closed = Some(closed));
        }
        if let Some(suite) = &gate.suite {
            self.proof =
                (gate.verdict == Verdict::Pass).then(|| Proof { suite: suite.clone(), trees: gate.trees.clone() });
        }
        let iteration = self.counted_iterations();
        self.set_tasks(&gate.verified, |task| {
            task.state = TaskState::Verified;
            task.verified_in.get_or_insert(iteration);
        });
        let refuted: Vec<String> = gate.refuted.iter().map(|check| check.name.clone()).collect();
        self.set_tasks(&[refuted, gate.baseless.clone()].concat(), |task| task.state = TaskState::Claimed);
        // What the person's own checks write, such as a lock file or a report, is not the agent's work.
        if let Some((found, left)) = gate.trees.first().zip(gate.left.as_ref()) {
            let claims = self.tasks.iter_mut().flat_map(|list| &mut list.tasks).flat_map(|task| &mut task.claimed_from);
            let places = claims.chain(self.begun.as_mut().map(|begun| &mut begun.place));
            places.filter(|place| *place == found).for_each(|place| place.clone_from(left));
        }
        if gate.good.is_some() {
            let is_baseline = self.is_before_work();
            self.terms.iter_mut().filter(|_| is_baseline).for_each(|terms| terms.base.clone_from(&gate.good));
            self.good.clone_from(&gate.good);
            self.mark_good();
        }
        self.last_gate = Some(Gate { checks: gate.checks.iter().map(CheckResult::masked).collect(), ..gate.clone() });
    }

    fn end_episode(&mut self, at: Time, ending: &Ending) {
        let shell = self.episode.take().and_then(|episode| episode.beginning.shell);
        self.spent = self.spent.and(ending.spend);
        let own_turn = self.open.iter().position(|turn| turn.shell == shell).or(self.open.len().checked_sub(1));
        if let Some(turn) = own_turn.map(|index| &mut self.open[index]) {
            turn.has_figure |= ending.spend.priced;
            turn.has_unpriced_tokens |= !ending.spend.priced && ending.spend.tokens > 0;
            turn.limited = Some(turn.limited.unwrap_or(true) && ending.outcome.is_limited());
        }
        self.streaks.not_ok = if ending.outcome == Outcome::Ok { 0 } else { self.streaks.not_ok + 1 };
        self.streaks.errors = match ending.outcome {
            _ if ending.moved => 0,
            Outcome::Ok => 0,
            Outcome::RateLimited | Outcome::Overloaded | Outcome::Stopped => self.streaks.errors,
            _ => self.streaks.errors + 1,
        };
        if let Some(conversation) =
            ending.conversation.as_ref().filter(|it| it.tokens.total() > 0 || it.usd > Money::ZERO)
        {
            self.conversations.retain(|known| known.id != conversation.id);
            self.conversations.insert(0, conversation.clone());
            self.conversations.truncate(CONVERSATIONS_KEPT);
        }
        (self.unrested, self.worked_at, self.last_episode) = (Some(at), at, Some(ending.clone()));
    }

    fn mark_good(&mut self) {
        let tasks = self.tasks.iter().flat_map(|list| &list.tasks).filter(|_| self.good.is_some());
        self.open_when_good = tasks.filter(|task| task.state == TaskState::Open).map(|task| task.id.clone()).collect();
    }

    fn tasks_mut(&mut self) -> impl Iterator<Item = &mut Task> {
        self.tasks.iter_mut().flat_map(|list| &mut list.tasks)
    }

    fn set_tasks(&mut self, ids: &[String], change: impl Fn(&mut Task)) {
        let ids: HashSet<&String> = ids.iter().collect();
        self.tasks_mut().filter(|task| ids.contains(&task.id)).for_each(change);
    }
}
