//! What one run leaves for the next.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::base::clock::Time;

/// Something that was said, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct DatedText {
    pub at: Time,
    pub text: String,
}

/// A person's answer to a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Answer {
    pub at: Time,
    pub question: String,
    pub answer: String,
}

/// What outlives a run, the oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Memory {
    pub questions: Vec<DatedText>,
    pub lessons: VecDeque<DatedText>,
    pub answers: VecDeque<Answer>,
}
