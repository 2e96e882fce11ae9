//! The waits of a run or of one worker, each as long as it really lasted.

use nightkit_core::base::clock::Time;
use nightkit_core::model::run::{Event, Wait};

#[derive(Default)]
pub struct Waits(Vec<Wait>);

impl Waits {
    pub fn all(&self) -> &[Wait] {
        &self.0
    }

    pub fn apply(&mut self, at: Time, event: &Event) {
        match event {
            Event::IterationBegan(_) | Event::Stopped(_) => self.end(at),
            Event::Waiting(wait) => self.add(at, *wait),
            _ => {}
        }
    }

    /// Ends the last wait at `at`, if it has not ended by then.
    pub fn end(&mut self, at: Time) {
        if let Some(wait) = self.0.last_mut() {
            wait.until = wait.until.min(at);
        }
    }

    /// A wait that overlaps the one before begins where that one ended.
    fn add(&mut self, at: Time, mut wait: Wait) {
        self.end(at);
        if let Some(previous) = self.0.last() {
            wait.from = wait.from.max(previous.until);
        }
        self.0.push(wait);
    }
}
