//! Each kind of decision, with its words and the commands that help.

use super::decision::{Audience, Decision};
use crate::base::clock::Time;
use crate::base::text;
use crate::base::units::Money;
use crate::model::ids::{self, TaskId};
use crate::model::run::{
    CheckResult, Departure, EpisodeEnd, FailedTest, ListedAgent, Losses, Run, StrandedCommit,
    Subject, TamperedFile, Verdict, WatchedFile, WipedWork,
};
use crate::model::tasks::{FailedTry, ReviewCase, Task};
use crate::model::tree::{self, SavedTree};

/// How many bytes of a name or a description a sentence quotes.
const NAME_LIMIT: usize = 200;

pub fn question(at: Time, text: &str) -> Decision {
    Decision::new(Subject::Question { text: text.into() }, at, text.into())
}

pub fn breach(at: Time, text: &str) -> Decision {
    Decision::new(Subject::Breach { text: text.into() }, at, text.into())
}

pub fn tool_error(at: Time, text: &str) -> Decision {
    Decision::new(Subject::ToolError { text: text.into() }, at, text.into())
}

/// The workers that stopped alone, unless the run then stopped for the same reason.
pub fn workers_that_stopped(run: &Run) -> Vec<Decision> {
    let runs_reason = run.life.stopped.as_ref().map(|stop| stop.reason);
    let mut decisions = Vec::new();
    for (id, worker) in run.workers() {
        if let Some(Departure {
            reason: Some(reason),
            detail,
        }) = &worker.left
            && runs_reason != Some(*reason)
        {
            let text = format!("Worker {id} stopped alone ({reason}): {detail}");
            decisions.push(tool_error(worker.seen_at, &text));
        }
    }
    decisions
}

/// The decision about `agent`, if it is out.
pub fn agent_out(agent: &ListedAgent) -> Option<Decision> {
    let dismissal = agent.dismissal()?;
    let subject = Subject::AgentOut {
        name: agent.name().into(),
        why: dismissal.why.clone(),
    };
    let text = format!("The agent {}", agent.standing_in_words(dismissal.at));
    let mut decision = Decision::new(subject, dismissal.at, text);
    match &dismissal.output {
        Some(path) => decision.hint("see its output", format!("less {}", text::shell_word(path))),
        None => decision.hint("check it", "nightkit doctor".to_owned()),
    }
    Some(decision)
}

pub fn rewritten_log(at: Time) -> Decision {
    let text = "night.log was rewritten. What was taken out is back";
    Decision::new(Subject::RewrittenLog, at, text.into())
}

pub fn wiped_work(at: Time, work: &WipedWork) -> Decision {
    let subject = Subject::WipedWork {
        files: work.files.clone(),
        count: work.count,
    };
    let files = text::some_of(work.files.iter().map(String::as_str), 5, work.count);
    let text = format!("Your uncommitted work in {files} was wiped or overwritten in the night");
    let mut decision = Decision::new(subject, at, text);
    decision.hint("get it back", tree::bring_back_command(&work.kept));
    decision.hint("see it", format!("git show --first-parent {}", work.kept));
    decision
}

pub fn not_undone(at: Time, text: &str) -> Decision {
    Decision::new(Subject::NotUndone { text: text.into() }, at, text.into())
}

/// Adds to a decision about failing work the way to be rid of that work.
pub fn offer_the_way_back(decision: &mut Decision, kept: &str) {
    decision.hint(
        "this failing work is in your files; to go back to the last good tree",
        tree::bring_back_command(kept),
    );
}

pub fn tampering(at: Time, file: &TamperedFile) -> Decision {
    let subject = Subject::Tampering {
        path: file.path.clone(),
        what: file.what.clone(),
    };
    let mut decision = Decision::new(subject, at, file.in_words());
    decision.hint("see it", file.show.clone());
    decision.hint("undo it", file.undo.clone());
    decision.hint(
        "if it is your own change",
        "runaway-guard accept".to_owned(),
    );
    decision
}

/// A check that does not pass. It is `excused` if it has failed since the baseline.
pub fn check(at: Time, check: &CheckResult, audience: Audience) -> Decision {
    let subject = Subject::Check {
        name: check.name.clone(),
        hidden: check.hidden,
        status: check.status,
        why: check.why.clone(),
        since_baseline: check.excused,
    };
    let shown = match audience {
        Audience::Person => check.clone(),
        Audience::Others => check.masked(),
    };
    let kind = if shown.hidden {
        "Hidden check"
    } else {
        "Check"
    };
    let name = text::clip(&shown.name, NAME_LIMIT);
    let verb = if shown.status == Verdict::Fail {
        "fails"
    } else {
        "could not tell"
    };
    let mut text = format!("{kind} \"{name}\" {verb}{}", text::in_brackets(&shown.why));
    if shown.excused {
        text += ", as it did before the work began";
    }
    Decision {
        names_tests: !shown.failures.is_empty(),
        output: shown.output,
        ..Decision::new(subject, at, text)
    }
}

/// A task's `verify:` that does not pass. Its result is named after the task.
pub fn own_check(at: Time, check: &CheckResult) -> Decision {
    let subject = Subject::OwnCheck {
        task: check.name.as_str().into(),
        why: check.why.clone(),
    };
    let task = text::clip(&check.name, NAME_LIMIT);
    let why = text::in_brackets(&check.why);
    let text = format!("Task {task} is claimed, but its own check does not pass{why}");
    Decision {
        output: check.output.clone(),
        ..Decision::new(subject, at, text)
    }
}

pub fn claim_without_work(at: Time, task: &TaskId) -> Decision {
    let text = format!(
        "Task {} is claimed with no work behind it. If it needs none, give it a `verify:` or take \
         it out",
        text::clip(task, NAME_LIMIT)
    );
    Decision::new(Subject::ClaimWithoutWork { task: task.clone() }, at, text)
}

pub fn lost_tests(at: Time, losses: &Losses) -> Decision {
    let subject = Subject::LostTests {
        names: losses.tests.iter().map(|test| test.name.clone()).collect(),
        count: losses.count,
        fewer: losses.fewer,
    };
    let text = format!("{}, and the agent gave no reason", losses.in_words());
    let mut decision = Decision::new(subject, at, text);
    decision.names_tests = true;
    decision.output = FailedTest::lines(&losses.tests);
    decision.hint("see how the tests changed", losses.show.clone());
    decision
}

pub fn watched_file(at: Time, file: &WatchedFile, first: Option<&SavedTree>) -> Decision {
    let subject = Subject::WatchedFile {
        path: file.path.clone(),
        removed: file.removed,
        deleted: file.deleted,
    };
    let lines = text::count(file.removed, "line");
    let loss = match (&file.renamed_to, file.deleted) {
        (Some(name), true) => format!("was renamed to {name}, which is not watched"),
        (Some(name), false) => format!("was renamed to {name}, and lost {lines}"),
        (None, true) => "was removed".to_owned(),
        (None, false) => format!("lost {lines}"),
    };
    let mut decision = Decision::new(
        subject,
        at,
        format!("The watched file {} {loss}", file.path),
    );
    if let Some(first) = first {
        let (commit, path) = (ids::short(&first.commit), text::shell_word(&file.path));
        let mut command = format!("git diff {commit} -- {path}");
        if let Some(name) = &file.renamed_to {
            command += &format!(" {}", text::shell_word(name));
        }
        decision.hint("see it", command);
    }
    decision
}

pub fn cut_episode(at: Time, end: &EpisodeEnd) -> Decision {
    let changed_files = end.kept.is_some().then_some(end.moved);
    let mut text = format!(
        "Episode {} ended ({}: {}) with no checkpoint",
        end.number, end.outcome, end.detail
    );
    match changed_files {
        Some(true) => text += ". It changed files",
        Some(false) => text += ". It changed no file",
        None => {}
    }
    let subject = Subject::CutEpisode {
        number: end.number,
        outcome: end.outcome,
        detail: end.detail.clone(),
        changed_files,
    };
    let mut decision = Decision::new(subject, end.last_seen.unwrap_or(at), text);
    if let Some(kept) = &end.kept {
        decision.hint("see its work", format!("git show --first-parent {kept}"));
    }
    if let Some(output) = &end.output {
        decision.hint(
            "see its output",
            format!("less {}", text::shell_word(output)),
        );
    }
    decision
}

pub fn stranded_work(at: Time, work: &StrandedCommit) -> Decision {
    let text = format!(
        "The commit \"{}\" no longer applies to your branch, so it stays on {}, and any task of it \
         is open again",
        text::clip(&work.subject, NAME_LIMIT),
        work.branch
    );
    let mut decision = Decision::new(
        Subject::StrandedWork {
            commit: work.commit.clone(),
        },
        at,
        text,
    );
    let commit = ids::short(&work.commit);
    decision.hint("see it", format!("git show {commit}"));
    decision.hint("or take it as it was", format!("git cherry-pick {commit}"));
    decision
}

pub fn change_in_review(at: Time, index: usize, case: &ReviewCase) -> Decision {
    review(Subject::ChangeInReview { index }, at, "A change", case)
}

pub fn task_in_review(at: Time, task: &Task) -> Decision {
    let case = task.history.review.clone().unwrap_or_default();
    let subject = Subject::TaskInReview {
        task: task.id.clone(),
    };
    let id = text::shell_word(&task.id);
    let mut decision = review(subject, at, &name_of(task), &case);
    decision.hint("approve it", format!("handoff approve {id}"));
    decision.hint(
        "or have it done again",
        format!("handoff reopen {id} \"what is wrong\""),
    );
    decision
}

fn review(subject: Subject, at: Time, name: &str, case: &ReviewCase) -> Decision {
    let matter = match &case.losses {
        Some(losses) => format!("is finished, but {losses}"),
        None => "is claimed with no change to any file".to_owned(),
    };
    let text = format!("{name} {matter}. The agent's reason: {}", case.why);
    let mut decision = Decision::new(subject, at, text);
    decision.hint("see how the tests changed", case.show.clone());
    decision
}

fn why_parked(task: &Task) -> String {
    let history = &task.history;
    if history.waits_for_an_answer() {
        return "is parked for a question that is no longer open. It waits until you reopen it"
            .into();
    }
    let mut text = format!("is parked after {}", text::tries(history.tries));
    if let Some(cost) = history.cost
        && cost > Money::ZERO
    {
        text += &format!(", and has cost {cost} in all");
    }
    let needs = match task.verify {
        Some(_) => "It needs a hint, to be made smaller, or another `verify:`",
        None => "It needs a hint or to be made smaller",
    };
    format!("{text}. {needs}; the next run tries it afresh")
}

pub fn parked_task(at: Time, task: &Task) -> Decision {
    let history = &task.history;
    let text = format!("{} {}", name_of(task), why_parked(task));
    let mut decision = Decision::new(
        Subject::ParkedTask {
            task: task.id.clone(),
        },
        at,
        text,
    );
    let tries: Vec<String> = history.failed.iter().map(FailedTry::in_words).collect();
    decision.output = tries.join("\n");
    let id = text::shell_word(&task.id);
    decision.hint("give a hint", format!("handoff reopen {id} \"your hint\""));
    decision.hint("or take it off the list", format!("handoff skip {id}"));
    if let Some(kept) = &history.kept {
        decision.hint(
            "or finish it yourself, from its work",
            tree::bring_back_command(&kept.name),
        );
    }
    decision
}

fn name_of(task: &Task) -> String {
    let description = text::clip(&task.description, NAME_LIMIT);
    format!("Task {} (\"{description}\")", task.id)
}
