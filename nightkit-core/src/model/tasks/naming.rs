//! The names of a task: its id, its file's own id, and its place. Any of them finds it, unless it
//! could mean another task too. The id, which is what the tools print, never could.

use std::collections::HashMap;
use std::fmt;

use super::task::{Origin, Task};
use crate::base::text;
use crate::model::ids::TaskId;

/// How many tasks a message names, and how many bytes of their words.
const TASKS_NAMED: usize = 10;
const WORDS_LIMIT: usize = 50;

/// Why a name finds no task.
#[derive(Debug)]
pub enum NoSuchTask {
    /// None has this name.
    Unknown(String),
    /// Several have it.
    Ambiguous {
        /// The name.
        name: String,
        /// The id and the first words of each.
        tasks: Vec<String>,
    },
}

impl fmt::Display for NoSuchTask {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown(name) => {
                write!(
                    out,
                    "no task has the id `{name}`; `handoff tasks` lists them"
                )
            }
            Self::Ambiguous { name, tasks } => write!(
                out,
                "`{name}` could mean more than one task; write {}",
                tasks.join(" or ")
            ),
        }
    }
}

/// The tasks of a list, by each of their names.
pub struct Names<'a> {
    tasks: &'a [Task],
    by_id: HashMap<&'a str, usize>,
    /// By own id, in lower case.
    by_own_id: HashMap<String, Vec<usize>>,
    /// By every name, in lower case and without its marks.
    by_any_name: HashMap<String, Vec<usize>>,
}

impl<'a> Names<'a> {
    pub fn of(tasks: &'a [Task]) -> Self {
        let mut names = Self {
            tasks,
            by_id: HashMap::new(),
            by_own_id: HashMap::new(),
            by_any_name: HashMap::new(),
        };
        for (index, task) in tasks.iter().enumerate() {
            names.by_id.insert(&task.id, index);
            if let Some(own_id) = &task.own_id {
                let namesakes = names.by_own_id.entry(own_id.to_lowercase());
                namesakes.or_default().push(index);
            }
            for name in task.own_id.iter().chain(&task.place).chain([&task.id]) {
                let namesakes = names.by_any_name.entry(plainly(name)).or_default();
                if namesakes.last() != Some(&index) {
                    namesakes.push(index);
                }
            }
        }
        names
    }

    pub fn find(&self, name: &str) -> Result<&'a Task, NoSuchTask> {
        let name = name.trim();
        if let Some(&index) = self.by_id.get(name) {
            return Ok(&self.tasks[index]);
        }
        match self.meanings(name) {
            [] => Err(NoSuchTask::Unknown(name.into())),
            [only] => Ok(&self.tasks[*only]),
            several => {
                let shown = several.iter().take(TASKS_NAMED);
                Err(NoSuchTask::Ambiguous {
                    name: name.into(),
                    tasks: shown.map(|&index| in_words(&self.tasks[index])).collect(),
                })
            }
        }
    }

    /// Where `task` stands in the list.
    pub fn index_of(&self, task: &Task) -> Option<usize> {
        self.by_id.get(&*task.id).copied()
    }

    /// An own id as it is written, such as `4.`, means no place.
    fn meanings(&self, name: &str) -> &[usize] {
        let as_written = self.by_own_id.get(&name.to_lowercase());
        let found = as_written.or_else(|| self.by_any_name.get(&plainly(name)));
        found.map_or(&[], Vec::as_slice)
    }

    /// The first name of `task` that can mean no other: its own id without marks, that id as it is
    /// written, or its place.
    fn surest_name(&self, task: &Task) -> TaskId {
        let mut names = Vec::new();
        if let Some(own_id) = &task.own_id {
            names.extend([without_marks(own_id), own_id]);
        }
        names.push(&task.id);
        match names.iter().find(|name| self.meanings(name).len() == 1) {
            Some(&name) => name.into(),
            None => format!("box-{}", task.id).into(),
        }
    }
}

fn in_words(task: &Task) -> String {
    let words = text::clip(&task.description, WORDS_LIMIT);
    format!("`{}` for \"{words}\"", text::shell_word(&task.id))
}

/// `17` for `#17`, and `4` for `4.`.
pub(super) fn without_marks(name: &str) -> &str {
    name.trim_start_matches('#').trim_end_matches('.')
}

fn plainly(name: &str) -> String {
    without_marks(name).to_lowercase()
}

/// Tasks go by their places, unless they are issues or the file's own numbers contradict those
/// places. Then they go by their own ids.
pub fn choose_ids(tasks: &mut [Task]) {
    forget_repeated_numbers(tasks);
    if tasks.iter().all(|task| task.own_id.is_none()) {
        return;
    }
    let names = Names::of(tasks);
    let needs_own_ids = tasks
        .iter()
        .any(|task| matches!(task.origin, Origin::Json(_)) || names.meanings(&task.id).len() > 1);
    if !needs_own_ids {
        return;
    }
    let ids: Vec<TaskId> = tasks.iter().map(|task| names.surest_name(task)).collect();
    for (task, id) in tasks.iter_mut().zip(ids) {
        if task.id != id {
            task.place = Some(std::mem::replace(&mut task.id, id));
        }
    }
}

/// Numbers that begin again under each heading are no ids.
fn forget_repeated_numbers(tasks: &mut [Task]) {
    let is_number = |task: &Task| task.own_id.as_ref().is_some_and(|id| id.ends_with('.'));
    let first_numbers = tasks
        .iter()
        .filter(|task| task.own_id.as_deref() == Some("1."));
    if first_numbers.count() > 1 {
        for task in tasks.iter_mut().filter(|task| is_number(task)) {
            task.own_id = None;
        }
    }
}

/// `task 3`, or `tasks 3, 5 and 2 more`.
pub fn some_tasks(ids: &[&str]) -> String {
    let noun = if ids.len() == 1 { "task" } else { "tasks" };
    let named = text::some_of(ids.iter().copied(), TASKS_NAMED, ids.len() as u64);
    format!("{noun} {named}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A task for each own id, of which an empty one is none.
    fn with_own_ids(own_ids: &[impl AsRef<str>]) -> Vec<Task> {
        let mut tasks = Vec::new();
        for (index, own_id) in own_ids.iter().map(AsRef::as_ref).enumerate() {
            tasks.push(Task {
                id: (index + 1).to_string().into(),
                own_id: (!own_id.is_empty()).then(|| own_id.into()),
                ..Task::default()
            });
        }
        choose_ids(&mut tasks);
        tasks
    }

    #[test]
    fn places_are_the_ids_until_the_files_numbers_contradict_them() {
        for (own_ids, ids) in [
            (["T001", "T005", "", "T006"], "1 2 3 4"),
            (["1.", "2.", "2.1", "2.2"], "1 2 3 4"),
            (["1.", "2.", "1.", "2."], "1 2 3 4"),
            (["1.", "1.1", "2.", ""], "1 1.1 2. 4"),
            (["", "1.", "9.", "9."], "box-1 1. 3 4"),
        ] {
            let tasks = with_own_ids(&own_ids);
            assert_eq!(
                Vec::from_iter(tasks.iter().map(|it| &*it.id)).join(" "),
                ids
            );
        }
    }

    proptest! {
        #[test]
        fn an_id_finds_its_task_and_a_place_or_an_own_id_finds_no_other(
            own_ids in proptest::collection::vec(r"|[1-6]\.|#[1-6]|[12]\.[12]|T[12]", 1..8)
        ) {
            let tasks = with_own_ids(&own_ids);
            let names = Names::of(&tasks);
            for (index, task) in tasks.iter().enumerate() {
                let found = |name: &str| names.find(name).ok().and_then(|it| names.index_of(it));
                assert_eq!(found(&task.id), Some(index));
                let place = (index + 1).to_string();
                for name in task.own_id.as_deref().into_iter().chain([&*place]) {
                    assert!(found(name).is_none_or(|found| found == index), "{name}");
                }
            }
        }
    }
}
