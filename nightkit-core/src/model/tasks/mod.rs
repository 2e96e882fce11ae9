//! The task list: what the mission asks for, frozen, and how far each task has come.

mod excerpt;
mod history;
mod inherit;
mod json;
mod markdown;
mod persons_word;
mod review;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::files::{self, Durability};
use crate::base::text;
use crate::sys::project::{self, Project};
use crate::{Context, Error, Result};

pub use excerpt::{Excerpt, Origin};
pub use history::{FailedTry, KeptWork, ParkCause, ReviewCase, TaskHistory, TaskProof};
use inherit::inherit;
pub use inherit::refresh_tries;
use markdown::OnMalformed;
pub use review::{Claims, Review};

/// The most bytes that a task file may have.
pub const SIZE_LIMIT: u64 = 16 << 20;
const TASK_LIMIT: usize = 50_000;
const DESCRIPTION_LIMIT: usize = 10_000;

/// How far a task has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskState {
    /// Nobody says that it is done.
    #[default]
    Open,
    /// The agent says so.
    Claimed,
    /// Checks showed it.
    Verified,
    /// It is finished, and only a person can accept it.
    Review,
    /// It is set aside until a person answers, or until the next run.
    Parked,
    /// A person has taken it off the list.
    Skipped,
}

impl TaskState {
    /// Whether its work is done, which is what `after:` waits for.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Verified | Self::Review)
    }

    /// Whether an agent may be asked to work on it.
    pub fn is_to_do(self) -> bool {
        matches!(self, Self::Open | Self::Claimed)
    }

    /// Whether anyone says that it is done, which is what `passes` means in `tasks.json`.
    pub fn is_said_done(self) -> bool {
        self == Self::Claimed || self.is_finished()
    }
}

impl std::fmt::Display for TaskState {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(match self {
            Self::Open => "open",
            Self::Claimed => "claimed",
            Self::Verified => "verified",
            Self::Review => "review",
            Self::Parked => "parked",
            Self::Skipped => "skipped",
        })
    }
}

/// One task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// The file's own id, or its place in the list from 1.
    pub id: String,
    /// What it asks for.
    pub description: String,
    /// Its own check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    /// The tasks that it waits for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    /// The digest of what else a JSON task demands, such as its acceptance criteria.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criteria: Option<String>,
    /// Whether its box was ticked when the file was last read. Only a change of this is a claim.
    pub ticked: bool,
    /// Whether the file says that it is not wanted. Such a task is never frozen, and to drop a frozen one does nothing.
    #[serde(skip)]
    pub dropped: bool,
    /// How far it has come.
    pub state: TaskState,
    /// Where the work stood at the start of the run that claimed it. While it stands there still, nothing was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed_from: Option<String>,
    /// The iteration of this run in which it was first verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified_in: Option<u64>,
    /// The heading that it stands under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    /// Its boxes, if it is itself a heading.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
    /// Where its file speaks of it.
    #[serde(skip)]
    pub origin: Origin,
    /// Its tries, its proof, and what a person said of it.
    #[serde(skip_serializing_if = "TaskHistory::is_empty")]
    pub history: TaskHistory,
}

impl Task {
    /// How it is proved, if it is verified.
    pub fn proof(&self) -> Option<TaskProof> {
        if self.state != TaskState::Verified {
            return None;
        }
        // Format 1 stored no proof, and knew only these two.
        let by_its_checks = if self.verify.is_some() {
            TaskProof::OwnCheck
        } else {
            TaskProof::Suite
        };
        Some(self.history.proof.unwrap_or(by_its_checks))
    }

    /// The task as `handoff tasks --json` and the brief give it. `counts_tries` is whether the run does.
    pub fn to_json(&self, counts_tries: bool) -> serde_json::Value {
        let history = &self.history;
        serde_json::json!({
            "id": self.id,
            "description": self.description,
            "state": self.state,
            "tries": (counts_tries || history.cost.is_some()).then_some(history.tries),
            "proof": self.proof(),
            "why": history.review.as_ref().map(|case| &case.why),
            "commit": null,
            "cost_usd": history.cost,
        })
    }
}

/// Which part of a task file counts, and what a task is there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The heading that the tasks stand under, if not all of the file counts.
    pub section: Option<String>,
    /// Whether each heading directly over boxes is a task, and those boxes are its steps.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_heading: bool,
}

/// The tasks of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskList {
    /// The file: from the project's folder if it is inside it, else absolute.
    pub source: PathBuf,
    /// How it is read.
    #[serde(flatten)]
    pub layout: Layout,
    /// In the file's order.
    pub tasks: Vec<Task>,
}

/// Reads the tasks of a file's text, of which there may be none.
fn parse(path: &Path, text: &str, layout: &Layout, on_malformed: OnMalformed) -> Result<Vec<Task>> {
    let is_json = path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("json"))
        || text.trim_start().starts_with('{');
    if is_json && layout.by_heading {
        return Err(Error::input(
            path,
            "JSON has no headings; leave --by-heading out",
        ));
    }
    let mut tasks = if is_json {
        json::parse(path, text, layout.section.as_deref())
    } else {
        markdown::parse(path, text, layout, on_malformed)
    }?;
    if tasks.len() > TASK_LIMIT {
        return Err(Error::input(
            path,
            format!("it has more than {TASK_LIMIT} tasks; split it"),
        ));
    }
    for (index, task) in tasks.iter_mut().enumerate() {
        if task.id.is_empty() {
            task.id = (index + 1).to_string();
        }
        if task.description.len() > DESCRIPTION_LIMIT {
            return Err(Error::input(
                path,
                format!(
                    "task {} is over {DESCRIPTION_LIMIT} bytes; shorten it",
                    task.id
                ),
            ));
        }
        task.description = task
            .description
            .split_whitespace()
            .collect::<Vec<&str>>()
            .join(" ");
        if task.description.starts_with("~~") {
            task.description = task.description.replacen("~~", "", 2);
        }
        task.state = if task.ticked {
            TaskState::Claimed
        } else {
            TaskState::Open
        };
    }
    Ok(tasks)
}

impl TaskList {
    /// Reads and checks a task file, which takes over from `old`. It gives the file's text too, and may give no tasks.
    pub fn read(
        project: &Project,
        file: &Path,
        layout: Layout,
        old: Option<&Self>,
    ) -> Result<(Self, String)> {
        let missing = || {
            Error::input(
                file,
                "there is no such task file; name one with `handoff init FILE`",
            )
        };
        let text = files::read_text(file, SIZE_LIMIT)?.ok_or_else(missing)?;
        let mut tasks = parse(file, &text, &layout, OnMalformed::Refuse)?;
        old.inspect(|old| inherit(&mut tasks, &old.tasks));
        check_order(&tasks).map_err(|problem| Error::input(file, problem))?;
        tasks.retain(|task| !task.dropped);
        let file = std::path::absolute(file).context("find", file)?;
        let file = file
            .parent()
            .zip(file.file_name())
            .map_or(file.clone(), |(dir, name)| project::resolve(dir).join(name));
        let source = file
            .strip_prefix(&project.root)
            .unwrap_or(&file)
            .to_string_lossy()
            .into_owned()
            .into();
        Ok((
            Self {
                source,
                layout,
                tasks,
            },
            text,
        ))
    }

    /// How many tasks are in `state`.
    pub fn count(&self, state: TaskState) -> usize {
        self.tasks.iter().filter(|task| task.state == state).count()
    }

    /// Whether every task is finished or skipped.
    pub fn is_done(&self) -> bool {
        self.tasks
            .iter()
            .all(|task| task.state.is_finished() || task.state == TaskState::Skipped)
    }

    /// The first open task that waits for nothing unfinished, else the first claimed one.
    pub fn next(&self) -> Option<&Task> {
        let unfinished: HashSet<&String> = self
            .tasks
            .iter()
            .filter(|task| !task.state.is_finished())
            .map(|task| &task.id)
            .collect();
        let is_ready = |task: &&Task| {
            task.state == TaskState::Open && !task.after.iter().any(|id| unfinished.contains(id))
        };
        let ready = self.tasks.iter().find(is_ready);
        ready.or_else(|| {
            self.tasks
                .iter()
                .find(|task| task.state == TaskState::Claimed)
        })
    }

    /// The descriptions that more than one task has, such as "Write the test". Only a heading tells those apart.
    pub fn repeated_descriptions(&self) -> HashSet<&str> {
        let mut seen = HashSet::new();
        self.tasks
            .iter()
            .map(|task| task.description.as_str())
            .filter(|text| !seen.insert(*text))
            .collect()
    }

    /// `2 open, 0 claimed, 1 verified`, and the other states that any task is in.
    pub fn counts_in_words(&self) -> String {
        let mut counts = Vec::new();
        for state in [TaskState::Open, TaskState::Claimed, TaskState::Verified] {
            counts.push(format!("{} {state}", self.count(state)));
        }
        counts.extend(self.rarer_counts());
        counts.join(", ")
    }

    /// How many tasks are in review, parked and skipped, for each of those that has any.
    pub fn rarer_counts(&self) -> Vec<String> {
        let states = [
            (TaskState::Review, "in review"),
            (TaskState::Parked, "parked"),
            (TaskState::Skipped, "skipped"),
        ];
        let counts = states
            .into_iter()
            .map(|(state, words)| (self.count(state), words));
        counts
            .filter(|(count, _)| *count > 0)
            .map(|(count, words)| format!("{count} {words}"))
            .collect()
    }

    /// Writes `tasks.json`, the agent's copy of the list.
    pub fn publish(&self, project: &Project) -> Result<()> {
        let line = |task: &Task| {
            let (id, description) = (
                serde_json::json!(task.id),
                serde_json::json!(task.description),
            );
            format!(
                "  {{\"id\": {id}, \"description\": {description}, \"passes\": {}}}",
                task.state.is_said_done()
            )
        };
        let lines: Vec<String> = self.tasks.iter().map(line).collect();
        files::replace(
            &published(project),
            format!("[\n{}\n]\n", lines.join(",\n")),
            Durability::Synced,
        )
    }
}

/// Where `tasks.json` is.
pub fn published(project: &Project) -> PathBuf {
    project.state.join("tasks.json")
}

/// Refuses a duplicate id, and an `after:` that names no task or goes in a circle.
fn check_order(tasks: &[Task]) -> std::result::Result<(), String> {
    let mut waiting = HashMap::<&str, Vec<&Task>>::new();
    if let Some(twin) = tasks
        .iter()
        .find(|task| waiting.insert(&task.id, Vec::new()).is_some())
    {
        return Err(format!(
            "two tasks have the id `{}`; give each its own",
            twin.id
        ));
    }
    for task in tasks {
        for id in &task.after {
            let unknown = || {
                format!(
                    "task {} comes `after: {}`, which is the id of no task",
                    task.id,
                    text::clip(id, 80)
                )
            };
            waiting.get_mut(id.as_str()).ok_or_else(unknown)?.push(task);
        }
    }
    let mut unmet: HashMap<&str, usize> = tasks
        .iter()
        .map(|task| (task.id.as_str(), task.after.len()))
        .collect();
    let mut ready: Vec<&Task> = tasks.iter().filter(|task| task.after.is_empty()).collect();
    while let Some(done) = ready.pop() {
        for &task in &waiting[done.id.as_str()] {
            let left = unmet.entry(&task.id).or_insert(1);
            *left -= 1;
            ready.extend((*left == 0).then_some(task));
        }
    }
    let stuck: Vec<&str> = tasks
        .iter()
        .map(|task| task.id.as_str())
        .filter(|id| unmet[id] > 0)
        .take(10)
        .collect();
    if stuck.is_empty() {
        return Ok(());
    }
    Err(format!(
        "the `after:` lines go in a circle, so these tasks could never begin: {}",
        stuck.join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tasks() -> impl Strategy<Value = Vec<Task>> {
        let words =
            r#"[a-zé]{1,6}( ([a-z]{1,4}|`[a-z ]a`|\*\*b\*\*|"q"|<i>|\[x\]|a\\b|#1|&)){0,5}"#;
        let task = (
            words,
            proptest::option::of("[a-z][a-z $|'*]{0,9}[a-z]"),
            any::<bool>(),
            any::<bool>(),
        );
        let numbered = |((description, verify, ticked, waits), place): (_, usize)| Task {
            id: place.to_string(),
            description,
            verify,
            after: Vec::from_iter((waits && place > 1).then(|| (place - 1).to_string())),
            ticked,
            state: if ticked {
                TaskState::Claimed
            } else {
                TaskState::Open
            },
            ..Task::default()
        };
        proptest::collection::vec(task, 1..8)
            .prop_map(move |tasks| tasks.into_iter().zip(1..).map(numbered).collect())
    }

    proptest! {
        #[test]
        fn a_list_reads_back_from_its_mission_and_from_the_agents_copy(
            tasks in tasks(), bullet in r"-|\*|\+|1\.", gap in "\n|\n\n", end in "\n|\r\n", top in "|\u{feff}|# Title\n\n"
        ) {
            let item = |task: &Task| {
                let verify = task.verify.iter().map(|command| format!("\n   verify: `{command}`"));
                let terms: String = verify.chain(task.after.iter().map(|id| format!("\n   after: {id}"))).collect();
                format!("{bullet} [{}] {}{terms}{gap}", if task.ticked { "x" } else { " " }, task.description)
            };
            let scratch = tempfile::tempdir().unwrap();
            let (project, file) = (Project::in_work_tree(scratch.path(), scratch.path()), scratch.path().join("M.md"));
            std::fs::write(&file, (top + &String::from_iter(tasks.iter().map(item))).replace('\n', &end)).unwrap();
            let (list, _) = TaskList::read(&project, &file, Layout::default(), None).unwrap();
            let bare = |task: &Task| Task { heading: None, origin: Origin::Stored, ..task.clone() };
            assert_eq!(Vec::from_iter(list.tasks.iter().map(bare)), tasks);

            project.make_state().and_then(|()| list.publish(&project)).unwrap();
            let review = list.review(&project);
            assert_eq!((review.claims, review.stale), (Claims::default(), false));
            assert_eq!([review.in_mission, review.in_published].concat(), [""; 0]);
        }
    }
}
