//! What could not be read or recorded. A bad night is when the page matters most, so it is noted
//! and passed over.

use nightkit_core::base::cli;
use nightkit_core::{Exit, Result};

#[derive(Default)]
pub struct Problems {
    messages: Vec<String>,
}

impl Problems {
    /// Gives the value, or notes the error, unless it has been noted already.
    pub fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        let message = match result {
            Ok(value) => return Some(value),
            Err(error) => error.to_string(),
        };
        if !self.messages.contains(&message) {
            self.messages.push(message);
        }
        None
    }

    pub fn messages(&self) -> &[String] {
        &self.messages
    }

    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub fn report(&self) {
        for message in &self.messages {
            cli::say(message);
        }
    }

    pub fn exit(&self) -> Exit {
        if self.is_empty() {
            Exit::Yes
        } else {
            Exit::Unknown
        }
    }
}
