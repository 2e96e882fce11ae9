//! The order in which a JSON file wants its tasks taken.

use std::cmp::Ordering;

use serde_json::Value;

use super::raw::{Object, as_line};
use super::status::{self, Status};

const MEDIUM: f64 = 2.0;

/// A task's `priority`. The lowest figure comes first.
#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    Missing,
    Unknown,
    /// `1` or `"P1"`, as in `prd.json`.
    Number(f64),
    /// `"high"`, as in Task Master.
    Word(f64),
}

/// What decides when a task has its turn.
pub struct Urgency {
    pub priority: Priority,
    /// Whether it is under way and has subtasks left.
    is_half_done: bool,
    dependencies: usize,
}

impl Urgency {
    pub fn of(task: &Object, dependencies: usize) -> Self {
        let is_left =
            |subtask: &Object| matches!(status::of(subtask), Status::Open | Status::UnderWay);
        Self {
            priority: task.value("priority").map_or(Priority::Missing, read),
            is_half_done: status::of(task) == Status::UnderWay
                && status::subtasks(task).iter().any(is_left),
            dependencies,
        }
    }

    fn figure_or(&self, default: f64) -> f64 {
        match self.priority {
            Priority::Number(figure) | Priority::Word(figure) => figure,
            Priority::Missing | Priority::Unknown => default,
        }
    }

    /// Task Master's order: what is half done, then by priority, then by fewest dependencies.
    fn by_words(&self, other: &Self) -> Ordering {
        let priority = self.figure_or(MEDIUM).total_cmp(&other.figure_or(MEDIUM));
        let half_done_first = other.is_half_done.cmp(&self.is_half_done);
        half_done_first
            .then(priority)
            .then(self.dependencies.cmp(&other.dependencies))
    }

    fn by_numbers(&self, other: &Self) -> Ordering {
        let last = f64::INFINITY;
        self.figure_or(last).total_cmp(&other.figure_or(last))
    }
}

fn read(value: Value) -> Priority {
    let word = as_line(&value).to_lowercase();
    match word.as_str() {
        "" => Priority::Missing,
        "critical" | "urgent" | "highest" => Priority::Word(0.0),
        "high" => Priority::Word(1.0),
        "medium" | "normal" => Priority::Word(MEDIUM),
        "low" => Priority::Word(3.0),
        "lowest" => Priority::Word(4.0),
        _ => match word.trim_start_matches('p').parse::<f64>() {
            Ok(number) if number.is_finite() => Priority::Number(number),
            _ => Priority::Unknown,
        },
    }
}

/// For each task, how many others are more urgent.
pub fn ranks(tasks: &[Urgency]) -> Vec<usize> {
    let has_word = |task: &Urgency| matches!(task.priority, Priority::Word(_));
    let compare = if tasks.iter().any(has_word) {
        Urgency::by_words
    } else {
        Urgency::by_numbers
    };
    let mut sorted: Vec<&Urgency> = tasks.iter().collect();
    sorted.sort_by(|one, other| compare(one, other));
    let rank = |task| sorted.partition_point(|other| compare(other, task).is_lt());
    tasks.iter().map(rank).collect()
}
