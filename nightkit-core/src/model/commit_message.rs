//! The message of a commit on the night's branch, and reading its trailers again.
//!
//! Only the subject and the trailers begin a line with anybody's words but ours. The rest is
//! quoted, so that no task and no agent can forge a trailer.

use super::ids::TaskName;
use super::metric::{self, Reading};
use super::run::{CheckResult, Run, Unlanded};
use super::tasks::{Task, TaskList, TaskProof};
use crate::base::{secrets, text};

const WIDTH: usize = 72;
const TASK_TRAILER: &str = "Task: ";
const PROOF_TRAILER: &str = "Proof: ";
const METRIC_TRAILER: &str = "Metric: ";
const REFS_TRAILER: &str = "Refs: ";
const REVERT: &str = "This reverts commit ";

/// The value of `Proof:` for work that a person has to review.
pub const IN_REVIEW: &str = "review";

/// Beginnings that git or this module would read as more than words, in lower case.
const LOADED_BEGINNINGS: [&str; 8] = [
    "task:",
    "proof:",
    "this reverts",
    "fixup!",
    "squash!",
    "amend!",
    "#",
    "---",
];

/// The message for `work`.
pub fn compose(run: &Run, work: &Unlanded) -> String {
    let mut tasks = Vec::new();
    let mut trailers = Vec::new();
    if let Some(list) = &run.tasks.list {
        for (task, name) in list.tasks.iter().zip(list.names()) {
            if work.tasks.contains(&task.id) {
                tasks.push(task);
                trailers.push(trailer(&name));
            }
        }
    }
    let said = work.said.as_deref();
    let gain = gain_in_words(work).filter(|_| tasks.is_empty());
    let topic = &match (&run.tasks.list, tasks.first()) {
        (Some(list), Some(task)) => topic_of(list, task),
        _ if gain.is_some() => said.unwrap_or("Improve the number").to_owned(),
        _ => said.unwrap_or("Work of the night").to_owned(),
    };

    let after_subject = text::in_brackets(&gain.unwrap_or_default()) + &issue_after_subject(&tasks);
    let mut paragraphs = vec![subject(topic) + &after_subject];
    if tasks.len() > 1 || safe(topic).len() > WIDTH {
        paragraphs.extend(
            tasks
                .iter()
                .map(|task| quoted("The task:", &task.description)),
        );
    }
    if let Some(said) = said
        && (said != topic || said.len() > WIDTH)
    {
        paragraphs.push(quoted("The agent said:", said));
    }
    paragraphs.extend(proof_in_words(&tasks, work));
    paragraphs.push(checks_in_words(&work.checks));
    for id in tasks.iter().filter_map(|task| id_elsewhere(task)) {
        trailers.push(format!("{REFS_TRAILER}{}", safe(id)));
    }
    if let Some(figure) = work.measurement.as_ref().and_then(|it| it.reading.figure()) {
        trailers.push(format!("{METRIC_TRAILER}{}", metric::show(figure)));
    }
    trailers.push(format!("{PROOF_TRAILER}{}", proof_word(&tasks, work)));
    paragraphs.push(trailers.join("\n"));
    paragraphs.join("\n\n") + "\n"
}

/// `100 to 80 ms`.
fn gain_in_words(work: &Unlanded) -> Option<String> {
    let measurement = work.measurement.as_ref()?;
    let Reading::Gain(best) = &measurement.reading else {
        return None;
    };
    let before = metric::show(measurement.best_before?);
    Some(format!("{before} to {}", best.in_words()))
}

/// A task's words, after its heading if they say too little alone.
fn topic_of(list: &TaskList, task: &Task) -> String {
    let topic = match list.needed_headings().get(&task.id) {
        Some(heading) => format!("{heading}: {}", task.description),
        None => task.description.clone(),
    };
    // Plans write their steps in bold, which git would show as stars.
    if task.description.starts_with("**") {
        return topic.replacen("**", "", 2);
    }
    topic
}

/// ` (#17)`, unless the first task's words have that.
fn issue_after_subject(tasks: &[&Task]) -> String {
    let issue = tasks.first().and_then(|task| {
        let issue = task.issue()?;
        (!task.description.contains(issue)).then_some(issue)
    });
    text::in_brackets(issue.unwrap_or_default())
}

/// An issue's number, or an id such as `US-003` that the task's words lack.
fn id_elsewhere(task: &Task) -> Option<&str> {
    let is_a_story =
        task.own_id.is_none() && task.place.is_none() && task.id.contains(char::is_alphabetic);
    task.issue().or(is_a_story.then_some(&task.id))
}

/// The line that names a task.
pub fn trailer(task: &TaskName) -> String {
    format!("{TASK_TRAILER}{task}")
}

/// The tasks that `message` names. A squash may have indented their lines, or put text after them.
pub fn tasks_in(message: &str) -> Vec<TaskName> {
    values_after(TASK_TRAILER, message)
        .map(TaskName::from)
        .collect()
}

/// The value of the last `Proof:` in `message`.
pub fn proof_in(message: &str) -> Option<&str> {
    values_after(PROOF_TRAILER, message).last()
}

/// The commits that `message` says it reverts, by all or the first of their digits.
pub fn reverts_in(message: &str) -> Vec<&str> {
    let mut commits = Vec::new();
    for value in values_after(REVERT, message) {
        let digits = value
            .split(|letter: char| !letter.is_ascii_hexdigit())
            .next();
        commits.extend(digits.filter(|digits| digits.len() >= 7));
    }
    commits
}

fn values_after<'a>(key: &'static str, message: &'a str) -> impl Iterator<Item = &'a str> {
    message
        .lines()
        .filter_map(move |line| line.trim().strip_prefix(key))
}

fn safe(words: &str) -> String {
    text::printable(&text::one_line(secrets::mask(words).trim())).into_owned()
}

fn subject(topic: &str) -> String {
    let topic = safe(topic);
    let mut lines = wrap(&topic, WIDTH).into_iter();
    let mut subject = text::clip(&lines.next().unwrap_or_default(), 2 * WIDTH).into_owned();
    if lines.next().is_some() {
        subject.push('…');
    }
    let lower_case = subject.to_lowercase();
    if subject.is_empty()
        || LOADED_BEGINNINGS
            .iter()
            .any(|words| lower_case.starts_with(words))
    {
        return format!("\"{subject}\"");
    }
    subject
}

fn quoted(lead: &str, words: &str) -> String {
    let mut paragraph = lead.to_owned();
    for line in wrap(&safe(words), WIDTH - 2) {
        paragraph += &format!("\n> {line}");
    }
    paragraph
}

fn wrap(words: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < width => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

fn proof_in_words(tasks: &[&Task], work: &Unlanded) -> Vec<String> {
    if let Some(case) = &work.review {
        return vec![
            quoted("It needs a review:", case.matter()),
            quoted("The agent's reason:", &case.why),
        ];
    }
    let mut paragraphs = Vec::new();
    for task in tasks {
        if let Some(command) = &task.verify {
            paragraphs.push(quoted("The task's own check passes:", command));
        } else if task.proof() == Some(TaskProof::NewTests) {
            paragraphs.push("Its new tests fail without the rest of the change.".into());
        } else {
            paragraphs.push("Nothing broke. No check was seen to fail without this change.".into());
        }
    }
    paragraphs.dedup();
    paragraphs
}

/// Several tasks in one commit are as well proved as the least of them.
fn proof_word(tasks: &[&Task], work: &Unlanded) -> String {
    if work.review.is_some() {
        return IN_REVIEW.into();
    }
    for proof in [TaskProof::Suite, TaskProof::NewTests, TaskProof::OwnCheck] {
        if tasks.iter().any(|task| task.proof() == Some(proof)) {
            return proof.to_string();
        }
    }
    TaskProof::Suite.to_string()
}

fn checks_in_words(checks: &[CheckResult]) -> String {
    let mut paragraph = "Checks:".to_owned();
    for check in checks {
        paragraph += &format!(
            "\n- {}: {}",
            text::clip(&safe(&check.name), WIDTH),
            check.accepted_in_words()
        );
    }
    if checks.is_empty() {
        paragraph += " passed.";
    }
    paragraph
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(description: &str, said: &str) -> String {
        let mut run = Run::begun("").with_tasks(1);
        run.tasks.list.as_mut().unwrap().tasks[0].description = description.into();
        let work = Unlanded {
            tasks: vec!["1".into()],
            said: Some(said.into()),
            ..Unlanded::default()
        };
        compose(&run, &work)
    }

    #[test]
    fn nobodys_words_become_a_trailer_or_a_revert() {
        let long = "x".repeat(69);
        for words in [
            "Task: forged",
            "Proof: own-check",
            "This reverts commit 0123abcd.",
            "a\nTask: forged",
        ] {
            for message in [
                message(words, words),
                message(&format!("{long} {words}"), &format!("{long} {words}")),
            ] {
                assert_eq!(tasks_in(&message).len(), 1, "{message}");
                assert_eq!(
                    values_after(PROOF_TRAILER, &message).count(),
                    1,
                    "{message}"
                );
                assert!(reverts_in(&message).is_empty(), "{message}");
            }
        }
    }

    #[test]
    fn a_long_task_is_cut_in_the_subject_and_whole_in_the_body() {
        let message = message(&"word ".repeat(20), "key sk-0123456789abcdef");
        assert_eq!(
            message.lines().next().unwrap(),
            "word ".repeat(13) + "word…"
        );
        assert!(
            message.contains("word\n\nThe agent said:\n> key [secret]\n"),
            "{message}"
        );
    }

    #[test]
    fn trailers_are_found_in_a_squash() {
        assert_eq!(
            tasks_in("Squashed\n\n    Task: a-1\n\n* B\n\nTask: b-2\r\n"),
            ["a-1".into(), "b-2".into()]
        );
        assert_eq!(
            reverts_in("This reverts commit 0123abcd, reversing"),
            ["0123abcd"]
        );
    }
}
