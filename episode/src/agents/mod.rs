//! One reader for each agent CLI. A new agent is one file here, and one entry in [`ALL`].

mod claude;
mod codex;
mod gemini;

use std::path::{Path, PathBuf};

use nightkit_core::clock::Time;
use serde_json::Value;

use crate::report::Report;

pub const ALL: [&dyn Agent; 3] = [&claude::Claude, &codex::Codex, &gemini::Gemini];

pub trait Agent {
    /// As `nighthook install` knows it.
    fn name(&self) -> &'static str;

    /// Takes in an event of the output if it is one of this agent's, and says whether it was.
    fn event(&self, event: &Value, report: &mut Report) -> bool;

    /// The folders in which its transcripts appear, for work in `cwd` and for the `sessions` that are known so far.
    fn transcript_folders(&self, cwd: &Path, sessions: &[&str]) -> Vec<PathBuf>;

    /// Takes in a line of a transcript that has been written to during the episode. Older lines come too.
    fn transcript_line(&self, line: &Value, transcript: &mut Transcript, report: &mut Report);

    /// The HTTP status that an exit code stands for.
    fn status_of_exit(&self, _code: i32) -> Option<u64> {
        None
    }
}

/// What a reader knows of one transcript file.
pub struct Transcript {
    pub path: PathBuf,
    /// The folder that the episode runs in.
    pub cwd: PathBuf,
    /// The session that it belongs to, once a line has shown that it could be this episode's.
    pub session: Option<String>,
    pub model: Option<String>,
    pub is_subagent: bool,
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()).collect()
}

/// Whether an id from an agent's output can be part of a path.
fn is_plain(id: &str) -> bool {
    !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

fn count(value: &Value) -> u64 {
    value.as_u64().or(value.as_f64().map(|count| count.ceil() as u64)).unwrap_or(0)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(String::from)
}

/// A time as RFC 3339, or as seconds or milliseconds since 1970.
fn time(value: &Value) -> Option<Time> {
    match value.as_f64() {
        Some(number) => Time::from_timestamp((if number > 1e11 { number / 1000.0 } else { number }) as i64, 0),
        None => value.as_str()?.parse().ok(),
    }
}
