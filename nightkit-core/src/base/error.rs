//! Why a tool could not tell. Each of these is exit 2, and names its cause and the way out.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The result of anything that can end in exit 2.
pub type Result<T> = std::result::Result<T, Error>;

/// An anticipated failure.
#[derive(Debug, thiserror::Error)]
#[allow(
    missing_docs,
    reason = "each variant's message says what its fields are"
)]
pub enum Error {
    #[error("cannot {action} {}: {source}{}", path.display(), way_out(source))]
    Io {
        action: &'static str,
        path: PathBuf,
        source: io::Error,
    },

    #[error("{}{}: {problem}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
    Input {
        path: PathBuf,
        line: Option<usize>,
        problem: String,
    },

    #[error(
        "cannot read the record {}: {problem}\nThe run's counts are unknown, so nothing may go \
         on. Restore the file, or begin a new run with `runaway-guard start --fresh`, which \
         leaves it in place.",
        path.display()
    )]
    Record { path: PathBuf, problem: String },

    #[error("`git {command}` failed: {problem}")]
    Git { command: String, problem: String },

    #[error("{0}")]
    Refused(String),

    /// A lock or a program has taken too long.
    #[error("{0}")]
    Stuck(String),

    /// Whoever read stdout has left. It is no failure, and the tool ends quietly.
    #[error("stdout is closed")]
    ClosedPipe,
}

impl Error {
    /// Something is wrong with a file as a whole.
    pub fn input(path: &Path, problem: impl Into<String>) -> Self {
        Self::Input {
            path: path.into(),
            line: None,
            problem: problem.into(),
        }
    }

    /// Something is wrong at a byte `offset` of a file's `text`.
    pub fn input_at(path: &Path, text: &str, offset: usize, problem: impl Into<String>) -> Self {
        let line = super::text::line_number(text, offset);
        Self::Input {
            path: path.into(),
            line: Some(line),
            problem: problem.into(),
        }
    }

    /// The call cannot be made as it stands.
    pub fn refused(why: impl Into<String>) -> Self {
        Self::Refused(why.into())
    }
}

fn way_out(error: &io::Error) -> &'static str {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            ". Free some space there, then try again"
        }
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            ". Check its owner and mode, then try again"
        }
        _ => "",
    }
}

/// Gives a failed system call its operation and its object.
pub trait Context<T> {
    /// `action` completes "cannot …", before the path.
    fn context(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for std::result::Result<T, E> {
    fn context(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| Error::Io {
            action,
            path: path.as_ref().into(),
            source: error.into(),
        })
    }
}
