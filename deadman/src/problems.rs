//! A look gives up at no error, since it must page even when it cannot tell. Errors gather here.

use nightkit_core::Result;
use nightkit_core::base::cli;

/// Why a look cannot tell.
#[derive(Default)]
pub struct Problems(Vec<String>);

impl Problems {
    /// The value, or else nothing and one more problem.
    pub fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.0.push(error.to_string());
                None
            }
        }
    }

    pub fn messages(&self) -> &[String] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Says each on stderr.
    pub fn report(&self) {
        for message in &self.0 {
            cli::say(message);
        }
    }
}
