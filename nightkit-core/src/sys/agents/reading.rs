//! How an agent's output and transcripts are read.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::events::AgentEvent;
use crate::base::clock::Time;
use crate::model::run::Tokens;

/// The readers of one agent. They keep no totals: `episode` folds the events that they give.
pub trait ReadOutput {
    /// Whether this JSON object of the output can only be this agent's, even with nothing before
    /// it.
    fn is_own_output(&self, object: &Value) -> bool;

    /// Whether it is this agent's, given that earlier output was.
    fn continues_own_output(&self, object: &Value) -> bool;

    /// Reads an object that is this agent's.
    fn read_output(&self, object: &Value) -> OutputEvents;

    /// Text that stands near the start of its result, by which a result that is cut off is known.
    fn result_marks(&self) -> &'static [&'static str] {
        &[]
    }

    /// Text that stands near the start of the only event that has a call's counts, by which one
    /// that is cut off is known.
    fn call_mark(&self) -> Option<&'static str> {
        None
    }

    /// Whether it says when it has finished. If not, its exit status does.
    fn gives_result(&self) -> bool {
        true
    }

    /// The reader of the rest, if it prints only text and this line is how that begins.
    fn text_reader(&self, _line: &str) -> Option<Box<dyn ReadText>> {
        None
    }

    /// What a line of plain text means, if it is a fixed phrase of this agent's.
    fn read_plain_line(&self, _line: &str) -> Option<PlainLine> {
        None
    }

    /// The HTTP status that an exit code stands for.
    fn status_of_exit(&self, _code: i32) -> Option<u64> {
        None
    }

    /// Whether its counts say how long the prompt cache lives.
    fn reports_cache_life(&self) -> bool {
        false
    }

    /// The folders in which its transcripts appear, for work in `cwd` and for the `sessions` that
    /// are known so far.
    fn transcript_folders(&self, _cwd: &Path, _sessions: &[&str]) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Reads a line of a transcript that has been written to during the episode. Its older lines
    /// come too.
    fn read_transcript(
        &self,
        _line: &Value,
        _transcript: &mut Transcript,
        _context: &TranscriptContext,
    ) -> Option<TranscriptEvents> {
        None
    }
}

/// The reader of an agent that prints only text.
pub trait ReadText {
    /// Reads the next line of stdout that is not blank.
    fn read_line(&mut self, line: &str) -> Vec<AgentEvent>;

    /// Gives what it has held back in case the next line went on with it.
    fn finish(&mut self) -> Vec<AgentEvent>;
}

/// What one object of the output says.
pub struct OutputEvents {
    /// The conversation's id, unless it is left to the objects before.
    pub session: Option<String>,
    /// Whether this is a format that prints events as they happen, so that silence means something.
    pub is_streamed: bool,
    /// The events, in order.
    pub events: Vec<AgentEvent>,
}

/// What one line of a transcript says.
pub struct TranscriptEvents {
    /// The conversation's id.
    pub session: String,
    /// The events, in order.
    pub events: Vec<AgentEvent>,
}

/// The meaning of a fixed phrase in plain output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PlainLine {
    /// It follows any error, and says nothing of how the work went.
    SignOff,
    /// On stdout it means that the agent was interrupted, whatever its exit code.
    Interrupted,
    /// On stderr it means that the agent has no key and no login. Advice follows it.
    NotLoggedIn,
}

/// What a reader has learned of one transcript file.
#[derive(Default)]
pub struct Transcript {
    pub(super) path: PathBuf,
    pub(super) session: Option<String>,
    pub(super) model: Option<String>,
    pub(super) service_tier: Option<String>,
    /// Whether it has a line for each call, which makes its running totals superfluous.
    pub(super) records_each_call: bool,
    pub(super) is_subagent: bool,
    pub(super) is_in_this_folder: bool,
    /// The conversation's tokens in the last line from before the episode.
    pub(super) earlier_tokens: Option<Tokens>,
}

impl Transcript {
    /// A file of which nothing has been read.
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            ..Self::default()
        }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The conversation that it belongs to, once a line has shown that it could be this episode's.
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }
}

/// What a reader needs to tell the episode's lines from old ones and from a stranger's.
pub struct TranscriptContext<'a> {
    /// The folder that the episode runs in.
    pub cwd: &'a Path,
    /// When the episode began.
    pub began: Time,
    /// This agent's conversations that are known so far.
    pub sessions: Vec<KnownSession<'a>>,
}

impl TranscriptContext<'_> {
    /// Whether the output has named this conversation.
    pub(super) fn is_named(&self, id: &str) -> bool {
        self.sessions
            .iter()
            .any(|known| known.is_named && known.id == id)
    }

    /// Whether a line with this time was written before the episode.
    pub(super) fn is_old(&self, at: Option<Time>) -> bool {
        at.is_some_and(|at| at < self.began)
    }
}

/// A conversation that the output or a transcript has shown.
pub struct KnownSession<'a> {
    /// Its id.
    pub id: &'a str,
    /// Whether the output named it.
    pub is_named: bool,
}

/// The folders in `folder`. One that cannot be read has none.
pub(super) fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(folder) else {
        return Vec::new();
    };
    let folders = entries
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|entry| entry.path()).collect()
}

/// The path, with a dash for each UTF-16 unit that is no ASCII letter or digit.
pub(super) fn project_folder_name(cwd: &Path) -> String {
    let mut name = String::new();
    for unit in cwd.to_string_lossy().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() => name.push(char::from(byte)),
            _ => name.push('-'),
        }
    }
    name
}

/// Whether an id from an agent's output can be part of a path.
pub(super) fn is_safe_in_path(id: &str) -> bool {
    !id.is_empty()
        && id
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}
