//! What could not be read or recorded. A bad night is when the page matters most, so it is noted
//! and passed over.

use nightkit_core::base::cli;
use nightkit_core::{Error, Exit, Result};

#[derive(Default)]
pub struct Problems {
    messages: Vec<String>,
    /// How many of them are only of something that took too long.
    delays: usize,
}

impl Problems {
    /// Gives the value, or notes the error, unless it has been noted already.
    pub fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let is_delay = matches!(error, Error::Stuck(_));
        let message = if is_delay {
            format!("this page is of the run as last recorded, since it {error}")
        } else {
            error.to_string()
        };
        if !self.messages.contains(&message) {
            self.delays += usize::from(is_delay);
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

    /// Whether something has taken too long, so that the files had better not be looked at.
    pub fn has_delay(&self) -> bool {
        self.delays > 0
    }

    pub fn report(&self) {
        for message in &self.messages {
            cli::say(message);
        }
    }

    pub fn exit(&self) -> Exit {
        if self.messages.len() == self.delays {
            Exit::Yes
        } else {
            Exit::Unknown
        }
    }
}
