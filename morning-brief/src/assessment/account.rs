//! The sentences after the headline: how the run ended, and what came of it.

use nightkit_core::base::clock;
use nightkit_core::base::text::count;
use nightkit_core::model::decisions::CheckHistory;
use nightkit_core::model::run::{StopReason, Stopped, Verdict, WatchedFile};
use nightkit_core::model::tasks::{Task, TaskList, TaskProof, TaskState};

use crate::night::{Brief, Category, Incident, IncidentKind};
use crate::sections::metric;
use crate::wording::{clipped_line, join_with_and};

const DETAIL_LIMIT: usize = 200;
const PATH_LIMIT: usize = 80;

pub fn write(brief: &Brief) -> String {
    let mut sentences = vec![state_of_the_run(brief)];
    sentences.extend(metric::sentence(&brief.run.curve));
    sentences.extend(about_the_plan(brief));
    match &brief.run.tasks.list {
        Some(list) => {
            let under_old_mission = brief.history.finished_under_old_mission;
            sentences.extend(under_old_mission.map(old_mission));
            let of_this_list = brief.tasks_finished() - under_old_mission.unwrap_or(0);
            sentences.extend(task_results(list, of_this_list));
        }
        None => {
            sentences.extend(claim_results(brief));
            sentences.extend(changed_files(brief));
        }
    }
    sentences.extend(ready_since_the_stop(brief));
    sentences.extend(answered_failures(brief));
    if ends_on_unchecked_work(brief) {
        sentences.push("No check has run on the last changes.".to_owned());
    }
    if let Some(delivery) = &brief.delivery
        && delivery.unmerged().next().is_some()
    {
        let commits = count(delivery.unmerged().count(), "commit");
        sentences.push(format!("{} has {commits} to merge.", delivery.branch));
    }
    sentences.extend(undone_tampering(&brief.history.incidents));
    sentences.extend(watched_changes(&brief.run.protection.watched));
    sentences.join(" ")
}

fn state_of_the_run(brief: &Brief) -> String {
    let now = brief.now;
    let Some(last_sign) = brief.last_sign_of_life() else {
        return "Nothing has been logged yet.".to_owned();
    };
    if let (Some(stop), Some(at)) = (brief.stop(), brief.stopped_at()) {
        return format!(
            "The run stopped {} ({}).",
            clock::ago(at, now),
            why_it_stopped(stop)
        );
    }
    let state = if brief.run.life.begun.is_none() {
        "No run is on record".to_owned()
    } else if brief.interrupted {
        "The loop's shell is gone".to_owned()
    } else if let Some(wait) = brief.run.schedule.declared_wait
        && wait.until > now
        && brief.is_tonight
    {
        let mut state = format!("The run is waiting for {}", wait.cause.words());
        if let Some(end) = wait.end() {
            state += &format!(" until {}", clock::local(end, now));
        }
        state
    } else {
        "The run has not stopped".to_owned()
    };
    format!("{state}; last sign of life {}.", clock::ago(last_sign, now))
}

fn why_it_stopped(stop: &Stopped) -> String {
    let first_line = stop.detail.lines().next().unwrap_or_default();
    let detail = clipped_line(first_line, DETAIL_LIMIT);
    // The detail of a complete run is the count of tasks, which the next sentence has.
    if stop.reason == StopReason::Complete || detail.is_empty() {
        return stop.reason.to_string();
    }
    format!("{}: {}", stop.reason, detail.trim_end_matches('.'))
}

/// The run stopped because no task was ready, and an answer or a hint has changed that.
fn ready_since_the_stop(brief: &Brief) -> Option<String> {
    if brief.stop()?.reason != StopReason::Blocked || brief.run.max_tries().is_none() {
        return None;
    }
    let task = brief.run.next_task()?;
    Some(format!("Task {} is now ready for the next night.", task.id))
}

fn about_the_plan(brief: &Brief) -> Option<String> {
    if brief.tasks().iter().any(Task::is_planned) {
        return Some("The agent wrote the tasks and their checks itself.".into());
    }
    let why = brief.run.planning.refused_for.as_ref()?;
    Some(format!("The agent gave no plan that could be used: {why}."))
}

fn claim_results(brief: &Brief) -> Option<String> {
    let claims = brief.log_index.claims();
    if claims == 0 {
        return None;
    }
    let verified = brief.log_index.count(Category::VerifiedClaim);
    Some(format!(
        "{verified} of {} verified.",
        count(claims, "claim")
    ))
}

/// With no tasks, this is what tells a night of work from a night of none.
fn changed_files(brief: &Brief) -> Option<String> {
    let changes = brief.diff.as_ref()?.changes.as_ref()?;
    if changes.is_empty() {
        return Some("No file changed.".to_owned());
    }
    Some(format!("{} changed.", count(changes.len(), "file")))
}

/// Such work is in the person's own files, unless the night had a branch.
fn ends_on_unchecked_work(brief: &Brief) -> bool {
    let life = &brief.run.life;
    let (Some(first), Some(last)) = (life.first_tree(), life.last_tree()) else {
        return false;
    };
    let is_known = *last == first.tree || brief.history.gated_trees.contains(last);
    !is_known && brief.run.own_branch().is_none()
}

/// An answer closes a check's decision, and does not make the check pass.
pub fn answered_failures(brief: &Brief) -> Option<String> {
    let checks = brief.checks.iter();
    let failing = checks.filter(|check| check.last.status != Verdict::Pass);
    let is_open = |check: &CheckHistory| {
        let mut decisions = brief.decisions.iter();
        decisions.any(|decision| check.is_the_subject(&decision.subject))
    };
    match failing.filter(|check| !is_open(check)).count() {
        0 => None,
        1 => Some("1 check still does not pass, which you have seen.".to_owned()),
        many => Some(format!(
            "{many} checks still do not pass, which you have seen."
        )),
    }
}

fn old_mission(finished: usize) -> String {
    let tasks = count(finished, "task");
    format!("It finished {tasks} before its mission was replaced.")
}

fn task_results(list: &TaskList, finished_in_this_run: usize) -> Vec<String> {
    let verified = list.count(TaskState::Verified);
    let total = count(list.tasks.len(), "task");
    let finished = verified + list.count(TaskState::Review);
    let mut sentences = vec![match finished - finished_in_this_run {
        0 => format!("{verified} of {total} verified."),
        earlier => format!("{verified} of {total} verified, with {earlier} done before this run."),
    }];

    let with_proof = |proof: TaskProof| {
        let tasks = list.tasks.iter();
        tasks.filter(|task| task.proof() == Some(proof)).count()
    };
    let unproved = with_proof(TaskProof::Suite);
    let approved = with_proof(TaskProof::Approved);
    let proved = verified - unproved - approved;
    sentences.extend(how_many_are_proved(proved, unproved, approved));

    let other_states = list.rarer_counts();
    if !other_states.is_empty() {
        sentences.push(format!("{}.", join_with_and(&other_states)));
    }
    sentences
}

/// Keeps the tasks that something shows to work apart from those that merely broke nothing.
fn how_many_are_proved(proved: usize, unproved: usize, approved: usize) -> Option<String> {
    let sentence = match (proved, unproved) {
        _ if approved > 0 => format!("Of those, {proved} proved and {approved} approved by you."),
        (0, 0) => return None,
        (1, 0) => "It is proved.".to_owned(),
        (_, 0) => "All of them are proved.".to_owned(),
        (0, 1) => "It is not proved: nothing broke, but no check was seen to need it.".to_owned(),
        (0, _) => "None is proved: nothing broke, but no check was seen to need them.".to_owned(),
        _ => format!("Of those, {proved} proved; the rest only broke nothing."),
    };
    Some(sentence)
}

fn undone_tampering(incidents: &[Incident]) -> Option<String> {
    let mut paths = Vec::new();
    for incident in incidents {
        if let IncidentKind::TamperingUndone(finding) = &incident.kind {
            paths.push(&finding.path);
        }
    }
    let first = paths.first()?;
    let mut subject = clipped_line(first, PATH_LIMIT);
    if paths.iter().any(|path| path != first) {
        subject += " and more";
    }
    Some(format!(
        "Tampering with {subject} was caught and put right."
    ))
}

/// A line added to a watched file is no decision, but it can switch tests off as well as a lost
/// one.
fn watched_changes(watched: &[WatchedFile]) -> Option<String> {
    let (first, others) = watched.split_first()?;
    let path = clipped_line(&first.path, PATH_LIMIT);
    if others.is_empty() {
        return Some(format!("{path} was changed, which you watch."));
    }
    Some(format!(
        "{path} and {} more were changed, which you watch.",
        others.len()
    ))
}

#[cfg(test)]
mod tests {
    use nightkit_core::model::run::TamperedFile;

    use super::*;

    fn undone(path: &str) -> Incident {
        let finding = TamperedFile {
            path: path.into(),
            what: "was changed".into(),
            show: None,
            undo: None,
        };
        Incident {
            at: Default::default(),
            kind: IncidentKind::TamperingUndone(finding),
        }
    }

    #[test]
    fn proved_tasks_are_told_from_those_that_broke_nothing() {
        assert_eq!(how_many_are_proved(0, 0, 0), None);
        assert_eq!(
            how_many_are_proved(2, 0, 1).unwrap(),
            "Of those, 2 proved and 1 approved by you."
        );
        assert_eq!(
            how_many_are_proved(2, 0, 0).unwrap(),
            "All of them are proved."
        );
        assert!(
            how_many_are_proved(0, 2, 0)
                .unwrap()
                .starts_with("None is proved")
        );
        assert_eq!(
            how_many_are_proved(2, 1, 0).unwrap(),
            "Of those, 2 proved; the rest only broke nothing."
        );
    }

    #[test]
    fn tampering_with_one_file_twice_is_not_called_more() {
        let same = undone_tampering(&[undone("a"), undone("a")]).unwrap();
        assert_eq!(same, "Tampering with a was caught and put right.");
        let different = undone_tampering(&[undone("a"), undone("b")]).unwrap();
        assert_eq!(
            different,
            "Tampering with a and more was caught and put right."
        );
    }
}
