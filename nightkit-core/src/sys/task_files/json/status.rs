//! How far a JSON task says that it has come, and making it say that it is done.

use super::raw::{self, Object};
use crate::sys::task_files::edit::Edit;

/// The keys that say it. Where a task has several, the first counts.
const KEYS: [&str; 10] = [
    "passes",
    "done",
    "completed",
    "status",
    "complete",
    "passed",
    "finished",
    "isDone",
    "closed",
    "state",
];

/// How far a task has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Open,
    UnderWay,
    Done,
    /// It waits for a person, or for something outside the list.
    OnHold,
    /// It is for another time, and so is what waits for it.
    Deferred,
    Cancelled,
    Unknown,
}

/// The words for each status, in lower case and with nothing between their parts.
const WORDS: [(Status, &str); 6] = [
    (
        Status::Open,
        "false no 0 open reopened pending todo new ready backlog planned notstarted incomplete \
         failing failed fail",
    ),
    (Status::UnderWay, "inprogress started doing active wip"),
    (
        Status::Done,
        "true yes 1 done complete completed passed passing pass closed finished resolved fixed \
         merged implemented verified",
    ),
    (Status::OnHold, "blocked review inreview onhold skipped"),
    (Status::Deferred, "deferred"),
    (Status::Cancelled, "cancelled canceled wontfix wontdo"),
];

/// One field that says how far a task has come.
pub struct Mark<'a> {
    pub key: &'static str,
    pub json: &'a str,
    pub status: Status,
}

/// Every mark of a task, the one that counts first.
pub fn marks<'a>(task: &Object<'a>) -> Vec<Mark<'a>> {
    let mut marks = Vec::new();
    for key in KEYS {
        if let Some(json) = task.json(key) {
            let status = meaning(json);
            marks.push(Mark { key, json, status });
        }
    }
    marks
}

/// The status of a task. With no mark it is open.
pub fn of(task: &Object) -> Status {
    marks(task).first().map_or(Status::Open, |mark| mark.status)
}

fn meaning(json: &str) -> Status {
    let word = json.replace(['"', ' ', '-', '_', '\''], "").to_lowercase();
    if word.is_empty() {
        return Status::Open;
    }
    for (status, words) in WORDS {
        if words.split(' ').any(|known| known == word) {
            return status;
        }
    }
    Status::Unknown
}

/// What makes `task`, an object in `text`, say that it is done. Its subtasks follow it, as they do
/// in Task Master.
pub fn edits_that_tick(text: &str, task: &str) -> Vec<Edit> {
    let object = Object::of(task);
    let mut edits = edits_of_marks(text, &object);
    if edits.is_empty() {
        let after_the_brace = raw::range_in(text, task).start + 1;
        edits.push(Edit {
            range: after_the_brace..after_the_brace,
            text: "\"passes\": true, ",
        });
    }
    for subtask in subtasks(&object) {
        if !matches!(of(&subtask), Status::Deferred | Status::Cancelled) {
            edits.extend(edits_of_marks(text, &subtask));
        }
    }
    edits
}

pub fn subtasks<'a>(task: &Object<'a>) -> Vec<Object<'a>> {
    let elements = task.json("subtasks").and_then(raw::elements);
    elements.into_iter().flatten().map(Object::of).collect()
}

fn edits_of_marks(text: &str, task: &Object) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (index, mark) in marks(task).iter().enumerate() {
        // A later field with a word that is no status may be about something else.
        let is_unrelated = index > 0 && mark.status == Status::Unknown;
        if mark.status != Status::Done && !is_unrelated {
            edits.push(Edit {
                range: raw::range_in(text, mark.json),
                text: opposite(mark.json),
            });
        }
    }
    edits
}

/// "Done", in the vocabulary of a mark that says otherwise.
fn opposite(json: &str) -> &'static str {
    match json {
        "\"OPEN\"" => "\"CLOSED\"",
        "\"open\"" => "\"closed\"",
        "\"failing\"" => "\"passing\"",
        "\"false\"" => "\"true\"",
        _ if json.starts_with('"') => "\"done\"",
        _ => "true",
    }
}
