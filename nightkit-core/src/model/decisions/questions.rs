//! The open questions, the answers and the lessons, which outlive a run.

use std::collections::{HashMap, VecDeque};

use crate::base::text;
use crate::model::log::Entry;
use crate::model::run::{Answer, DatedText, Memory};
use crate::model::tasks::{ParkCause, Task};

/// The most open questions that are held in memory or carried over. The rest stay in their log.
const QUESTION_LIMIT: usize = 5000;
/// The most bytes of a question or a lesson that are remembered.
pub(crate) const TEXT_LIMIT: usize = 2000;
/// How many of the newest lessons, and of the newest answers, are carried over.
const MEMORY_LIMIT: usize = 500;

#[derive(Default)]
pub struct Questions {
    /// Its questions are all that were asked, answered since or not.
    memory: Memory,
    /// Each open question's place among them.
    open: HashMap<String, usize>,
    /// How much of the log had been written when each question was last answered.
    answered_at: HashMap<String, u64>,
    /// How much of the log had been written when the mission was last replaced.
    mission_began_at: u64,
    /// How many questions came past the limit.
    pub overflow: u64,
}

impl Questions {
    pub fn inherit(&mut self, memory: &Memory) {
        self.memory = memory.clone();
        for (place, question) in memory.questions.iter().enumerate() {
            self.open.insert(question.text.clone(), place);
        }
    }

    /// Takes in a `blocked` entry at this `offset` of the log.
    pub fn ask(&mut self, offset: u64, entry: &Entry) {
        let message = entry.text();
        let question = &*text::clip(&message, TEXT_LIMIT);
        let is_of_an_old_mission = offset < self.mission_began_at;
        if is_of_an_old_mission
            || self.open.contains_key(question)
            || self.was_answered_after(question, offset)
        {
            return;
        }
        if self.open.len() >= QUESTION_LIMIT {
            self.overflow += 1;
            return;
        }
        self.open
            .insert(question.into(), self.memory.questions.len());
        self.memory.questions.push(dated(entry));
    }

    /// Closes a question, which the log had asked by `log_length`. A later entry opens it again.
    pub fn close(&mut self, question: &str, log_length: u64) {
        self.open.remove(question);
        self.answered_at.insert(question.into(), log_length);
    }

    /// Whether `question` has been answered since the log had its entry at `offset`.
    pub fn was_answered_after(&self, question: &str, offset: u64) -> bool {
        let answered_at = self.answered_at.get(question);
        answered_at.is_some_and(|&log_length| offset < log_length)
    }

    /// Forgets all but the lessons, and the questions that the log had asked by `log_length`.
    pub fn leave_behind(&mut self, log_length: u64) {
        self.memory.questions.clear();
        self.memory.answers.clear();
        self.open.clear();
        self.mission_began_at = log_length;
    }

    /// Whether `task` is parked for a question that is open.
    pub fn hold_up(&self, task: &Task) -> bool {
        let Some(ParkCause::Questions(asked)) = &task.history.parked else {
            return false;
        };
        asked.iter().any(|text| self.open.contains_key(text))
    }

    pub fn remember_answer(&mut self, answer: Answer) {
        self.memory
            .answers
            .retain(|old| old.question != answer.question);
        keep_newest(&mut self.memory.answers, answer);
    }

    pub fn remember_lesson(&mut self, entry: &Entry) {
        let lesson = dated(entry);
        self.memory.lessons.retain(|old| old.text != lesson.text);
        keep_newest(&mut self.memory.lessons, lesson);
    }

    /// The open questions, the oldest first.
    pub fn open(&self) -> Vec<DatedText> {
        let mut open = Vec::new();
        for (place, question) in self.memory.questions.iter().enumerate() {
            if self.open.get(&question.text) == Some(&place) {
                open.push(question.clone());
            }
        }
        open
    }

    pub fn memory(&self) -> Memory {
        Memory {
            questions: self.open(),
            lessons: self.memory.lessons.clone(),
            answers: self.memory.answers.clone(),
        }
    }
}

fn dated(entry: &Entry) -> DatedText {
    DatedText {
        at: entry.at,
        text: text::clip(&entry.message(), TEXT_LIMIT).into(),
    }
}

fn keep_newest<T>(newest: &mut VecDeque<T>, item: T) {
    if newest.len() == MEMORY_LIMIT {
        newest.pop_front();
    }
    newest.push_back(item);
}
