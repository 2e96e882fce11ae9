//! What each event does to the state.

use super::assignment::OpenTry;
use super::branch::Branch;
use super::episode::{EpisodeEnd, EpisodeStart, Spend};
use super::event::{Event, IterationStart, LogRead, Opening, SealedConfig, TamperedFile};
use super::fold_branch as branch;
use super::fold_gate::gate_ran;
use super::fold_goal as goal;
use super::fold_steering as steering;
use super::fold_tasks as tasks;
use super::fold_workers as workers;
use super::old_tests::OldTests;
use super::schedule::ClockJump;
use super::state::{Caps, Run};
use super::stop::WaitCause;
use super::tries;
use super::worker::{EpisodesSoFar, GateSoFar, OpenIteration, Progress, RunningEpisode};
use crate::base::clock::Time;
use crate::base::units::Money;
use crate::model::config::Limits;
use crate::model::ids::ProcessId;
use crate::model::tree::SavedTree;

impl Run {
    /// Folds in one event of the selected worker.
    pub fn apply(&mut self, at: Time, event: &Event) {
        if at < self.last_at {
            follow_the_clock(
                self,
                ClockJump {
                    from: self.last_at,
                    to: at,
                },
            );
        }
        self.last_at = at;

        // This comes first, since it reads the parts as they stood before the event.
        apply_across_parts(self, at, event);
        workers::note_sign_of_life(self, at, event);
        self.life.apply(at, event);
        self.schedule.apply(at, event);
        self.ledger.apply(event);
        self.roster.apply(at, event, &self.limits);
        self.log.apply(event);
        self.protection.apply(event);
        self.checkout.apply(at, event);
        self.steering.apply(at, event);
    }
}

fn follow_the_clock(run: &mut Run, jump: ClockJump) {
    run.schedule.follow(jump);
    run.roster.follow(jump);
    for worker in run.workers.values_mut() {
        jump.shift(&mut worker.cooldown_from);
        jump.shift(&mut worker.backoff_from);
        jump.shift(&mut worker.notes.written_at);
        worker.seen_at = jump.shifted(worker.seen_at);
    }
}

/// The worker and the tasks change together, and with an eye on the other parts.
fn apply_across_parts(run: &mut Run, at: Time, event: &Event) {
    match event {
        Event::Opened(opening) => open(run, opening),
        Event::Begun { work, saved, .. } => {
            run.worker_mut()
                .evidence
                .last_finished
                .work
                .clone_from(work);
            tasks::make_good(run, saved.clone());
        }
        Event::Sealed(sealed) => {
            run.worker_mut().tampering.clear();
            match &sealed.amendment {
                Some(amendment) => tasks::amend(run, amendment),
                None => seal(run, sealed),
            }
            workers::speak_for_the_tip(run);
        }
        Event::Limited { limits, .. } => run.limits = Limits::clone(limits),
        Event::LogRead(read) => read_log(run, at, read),
        Event::HandoffSeen { digest } => run.worker_mut().notes.see_handoff(at, digest.as_ref()),
        Event::Waiting(wait) => {
            let worker = run.worker_mut();
            worker.declared_wait = Some(*wait);
            worker.awaits_others = false;
        }
        Event::OutputSeen { path } => run.by_products.outputs.push(path.clone()),
        Event::Tampering { findings } => note_tampering(run, findings),
        Event::Stopped(stop) => {
            workers::stop(run, stop);
            tasks::withdraw_unmet_claims(run);
            branch::return_home(run);
        }

        Event::IterationBegan(start) => begin_iteration(run, start),
        Event::IterationEnded {
            shell,
            state,
            cooldown_from,
            ..
        } => end_iteration(run, *shell, state.as_ref(), *cooldown_from),
        Event::NoAgentFit => {
            let worker = run.worker_mut();
            worker.names_its_agent = false;
            worker.start_no_agent();
        }
        Event::NoEpisode => run.worker_mut().start_no_agent(),
        Event::EpisodeBegan(start) => begin_episode(run, at, start),
        Event::EpisodeSpent(spend) => {
            if let Some(episode) = &mut run.worker_mut().episode {
                episode.spend = *spend;
            }
        }
        Event::EpisodeEnded(end) => end_episode(run, end.last_seen.unwrap_or(at), end),
        Event::Gated(gate) => gate_ran(run, at, gate),
        Event::ToolError { .. } => {
            for iteration in &mut run.worker_mut().open_iterations {
                iteration.last_gate = GateSoFar::Closed;
            }
        }

        Event::TasksFrozen { list } => {
            tasks::freeze(run, list.as_ref());
            branch::remember_ticks(run);
        }
        Event::Claimed(claims) => tasks::take_claims(run, at, claims),
        Event::TaskGiven { task, work, saved } => tasks::give(run, at, task, work, saved.as_ref()),
        Event::TaskReleased => run.worker_mut().assignment = None,
        Event::TryEnded { task, failed } => tasks::end_try(run, task, failed.as_ref()),
        Event::Parked { task, cause } => tasks::park(run, task, cause),
        Event::RolledBack { kept, reopened, .. } => tasks::roll_back(run, kept, reopened),
        Event::SetAside {
            task,
            kept,
            going_back,
        } => tasks::set_aside(run, task, kept, going_back),
        Event::PersonEdited { good, task, .. } => {
            let worker = run.worker_mut();
            worker.evidence.good = Some(SavedTree::clone(good));
            if let Some(assignment) = &mut worker.assignment {
                assignment.saved = task.as_deref().cloned();
            }
        }
        Event::WentBack => run.worker_mut().going_back = None,
        Event::BroughtBack {
            task,
            applied: true,
        } => tasks::forget_kept_work(run, task),
        Event::BroughtBack {
            task,
            applied: false,
        } => tasks::leave_kept_work(run, task),

        Event::PlanAsked { most } => goal::ask_for_a_plan(run, *most),
        Event::Planned { tasks } => {
            for task in tasks {
                steering::add_task(run, at, task);
            }
            goal::take_the_plan(run);
        }
        Event::PlanRefused { why } => goal::refuse_the_plan(run, why.as_ref()),
        Event::Discarded(going_back) => goal::discard(run, going_back),

        Event::TaskAdded(task) => steering::add_task(run, at, task),
        Event::TaskDecided { task, decision } => steering::decide(run, at, task, decision),
        Event::Answered { question, .. } => steering::answer(run, question),
        Event::Resumed => steering::end_wait(run, at, WaitCause::Pause),

        Event::Branched(new) => run.branch = Some(Branch::clone(new)),
        Event::Landed { commit } => branch::land(run, at, commit.as_ref()),
        Event::BranchMoved { name, tip, .. } => {
            if let Some(branch) = &mut run.branch {
                branch.name.clone_from(name);
                branch.tip.clone_from(tip);
            }
        }
        Event::WorkTreeRemade => branch::lose_work_tree(run),
        Event::SetUp { wrote } => {
            if let Some(branch) = &mut run.branch {
                for path in wrote {
                    if !branch.supplied.contains(path) {
                        branch.supplied.push(path.clone());
                    }
                }
            }
        }
        Event::Traced { fates } => {
            if let Some(list) = &mut run.tasks.list {
                list.follow(fates);
            }
        }
        Event::GatedAside(gate) => run.gate_aside = Some(gate.clone()),

        Event::WorkerJoined => workers::join(run),
        Event::AwaitingOthers { shell } => {
            let worker = run.worker_mut();
            worker.shell = *shell;
            worker.awaits_others = true;
        }
        Event::WorkerLeft(departure) => workers::leave(run, at, departure),
        Event::MovedToTip { saved } => workers::move_to_tip(run, saved),
        Event::Queued { commit } => workers::join_queue(run, at, commit),
        Event::Merged(merge) => workers::merge(run, at, merge),
        Event::MergeGated(verdict) => {
            workers::judge_merge(run, verdict);
            goal::note_merge(run, verdict);
        }
        Event::LeftQueue => run.queue.leave(run.selected, at),
        Event::SentBack { saved, why } => workers::send_back(run, at, saved, why),
        Event::LandingGivenUp { kept } => workers::give_up_landing(run, at, kept),

        Event::LogCleared
        | Event::Started { .. }
        | Event::AgentsListed { .. }
        | Event::AgentOut { .. }
        | Event::Watched { .. }
        | Event::StopRequested(_)
        | Event::FolderRestored { .. }
        | Event::LogRewritten
        | Event::MissionReplaced
        | Event::ClockSetBack
        | Event::Told { .. }
        | Event::Paused
        | Event::MessageHandled(_)
        | Event::MessageConfirmed { .. }
        | Event::UncommittedWiped { .. }
        | Event::NotUndone { .. }
        | Event::WayBackKept { .. }
        | Event::Alarm { .. } => {}
    }
}

fn open(run: &mut Run, opening: &Opening) {
    run.id.clone_from(&opening.run);
    run.branch.clone_from(&opening.branch);
    if let Some(branch) = &mut run.branch {
        branch.is_inherited = true;
    }
    run.tasks.list.clone_from(&opening.tasks);
    for task in run.tasks.all_mut() {
        task.verified_in = None;
    }
    let evidence = &mut run.worker_mut().evidence;
    evidence.suite_pass.clone_from(&opening.suite_pass);
    evidence.forget_untied_pass();
}

fn seal(run: &mut Run, sealed: &SealedConfig) {
    let is_first_seal = run.protection.sealed.is_none();
    let worker = run.worker_mut();
    let evidence = &mut worker.evidence;
    // Tests that differ from those of the last gate are the person's, and the old ones bind no
    // more.
    let last_seen = match &evidence.last_gate {
        Some(gate) => &gate.test_files,
        None => &evidence.old_tests.at_start.files,
    };
    if is_first_seal || *last_seen != sealed.test_files {
        evidence.old_tests = OldTests {
            good_results: evidence.old_tests.good_results.take(),
            ..OldTests::beginning_with(sealed.test_files.clone())
        };
    }
    // Going back must not undo what a person has made their own.
    if let (Some(assignment), Some(base)) = (&mut worker.assignment, &sealed.base)
        && assignment.last_gated.as_ref() != Some(&base.tree)
    {
        assignment.saved = Some(base.clone());
    }
    tasks::make_good(run, sealed.base.clone());
}

fn read_log(run: &mut Run, at: Time, read: &LogRead) {
    run.worker_mut().notes.read_log(at, read);
    tasks::hear_the_agent(run, read);
    goal::hear_of_tasks(run, &read.proposals);
    let (has_dollars, has_tokens) = (read.usd.is_some(), read.tokens > 0);
    if let Some(usd) = read.usd {
        charge(run, usd);
    }
    // A line of the log does not say which shell's it is, so it speaks for all in the work tree.
    for iteration in &mut run.worker_mut().open_iterations {
        iteration.has_dollar_figure |= has_dollars;
        iteration.has_token_figure |= has_tokens;
    }
    // After a stop it is the person, supplying the figure that was missing.
    if run.has_stopped() && has_dollars {
        run.ledger.cost_unknown = None;
    }
    if run.has_stopped() && has_tokens {
        run.ledger.tokens_unknown = None;
    }
}

fn charge(run: &mut Run, usd: Money) {
    let worker = run.worker_mut();
    worker.spent = worker.spent + usd;
    tasks::charge_held_task(run, usd);
}

fn note_tampering(run: &mut Run, findings: &[TamperedFile]) {
    run.worker_mut().tampering = findings.to_vec();
    if let (Some(open_try), Some(first)) = (run.worker_mut().open_try_mut(), findings.first()) {
        open_try.tampering = Some(first.in_words());
    }
}

fn begin_iteration(run: &mut Run, start: &IterationStart) {
    if let Some(wait) = run.provider_wait() {
        run.schedule.count_provider_wait(wait);
    }
    let number = run.ledger.iterations + 1;
    let seeks_a_gain = run.seeks_a_gain();
    let worker = run.worker_mut();
    worker.shell = start.shell;
    worker.left = None;
    worker.has_begun = true;
    worker.declared_wait = None;
    worker.awaits_others = false;
    worker.open_iterations.push(OpenIteration {
        shell: start.shell,
        number,
        seeks_a_gain,
        ..OpenIteration::default()
    });
    worker.cooldown_from = None;
    worker.backoff_from = None;
    worker.tree_before_iteration.clone_from(&start.tree);
    worker.handoff_before_iteration = worker.notes.handoff.clone();
    worker.seen_states.extend(start.state.clone());
    worker.evidence.forget_untied_pass();
    if let Some(assignment) = &mut worker.assignment {
        assignment.open_try.get_or_insert_with(OpenTry::default);
    }
}

fn end_iteration(run: &mut Run, shell: Option<ProcessId>, state: Option<&String>, at: Time) {
    let state_is_the_tree = run.limits.progress.is_none();
    let worker = run.worker_mut();
    let Some(index) = worker
        .open_iterations
        .iter()
        .position(|open| open.shell == shell)
    else {
        return;
    };
    let iteration = worker.open_iterations.remove(index);
    worker.cooldown_from = Some(at);

    let is_new_state = state.is_some_and(|state| worker.seen_states.insert(state.clone()));
    // The checks' own files make a new tree, and no progress.
    let is_idle = iteration.is_idle && state_is_the_tree;
    let progress = if is_new_state && !is_idle {
        Progress::NewState
    } else {
        Progress::SeenBefore
    };
    worker.streaks.count_iteration(&iteration, progress);

    let number = iteration.number;
    if iteration.episodes == EpisodesSoFar::AllTurnedAway {
        run.ledger.uncounted_iterations += 1;
    } else if iteration.has_a_gain {
        run.curve.without_a_gain = 0;
    } else if iteration.seeks_a_gain {
        run.curve.without_a_gain += 1;
    }
    if iteration.has_unpriced_tokens {
        run.ledger.cost_unknown = Some(format!(
            "iteration {number} used tokens that could not be priced"
        ));
    } else if !iteration.has_dollar_figure && run.ledger.cost_unknown.is_none() {
        run.ledger.cost_unknown = Some(format!("iteration {number} ended with no dollar figure"));
    }
    if iteration.has_uncounted_calls || !iteration.has_token_figure {
        let why = format!("iteration {number} ended with no full count of its tokens");
        run.ledger.tokens_unknown.get_or_insert(why);
    }
}

fn begin_episode(run: &mut Run, at: Time, start: &EpisodeStart) {
    let episode = RunningEpisode {
        at,
        start: start.clone(),
        spend: Spend::default(),
        checkpoints_before: run.worker().notes.checkpoints,
        handoffs_before: run.worker().notes.handoffs,
    };
    run.worker_mut().episode = Some(episode);
}

fn end_episode(run: &mut Run, at: Time, end: &EpisodeEnd) {
    run.worker_mut().end_episode(at, end);
    charge(run, end.spend.usd);
    // The episodes for which it left room may have ended by now.
    let caps = Caps {
        other_episodes: run.other_workers().count() as u64,
        ..run.caps()
    };
    let had_its_chance = tries::had_its_chance(end.outcome, caps, run.spend().and(end.spend), at);
    if let Some(open_try) = run.worker_mut().open_try_mut() {
        open_try.had_episode = true;
        open_try.had_its_chance |= had_its_chance;
        open_try.is_gated = false;
    }
}
