//! `nightlog LEVEL WORDS`.

use std::ffi::OsString;

use nightkit_core::base::units::Money;
use nightkit_core::base::{cli, clock, files};
use nightkit_core::model::log::{Entry, Extra, Level, MESSAGE_LIMIT};
use nightkit_core::sys::log;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Result};

/// What is to be logged.
pub struct NewEntry {
    pub level: Level,
    /// The message, or a lone `-` for stdin.
    pub words: Vec<OsString>,
    pub from: Option<String>,
    pub usd: Option<Money>,
    pub tokens: Option<u64>,
}

pub fn append(project: &Project, entry: NewEntry) -> Result<()> {
    let has_amount = entry.usd.is_some() || entry.tokens.is_some();
    if has_amount && entry.level != Level::Cost {
        return Err(Error::refused(
            "only a cost entry counts toward the caps; write `nightlog cost --usd N WORDS`",
        ));
    }
    let message = read_message(&entry.words)?;
    let now = clock::now();
    let mut extra = Extra {
        from: entry.from,
        usd: entry.usd,
        tokens: entry.tokens,
        ..Extra::default()
    };
    if has_amount {
        // The id tells two equal amounts in the same second apart.
        extra.id = Some(format!(
            "{}.{}",
            std::process::id(),
            now.timestamp_subsec_millis()
        ));
    }
    log::append(project, &[Entry::new(now, entry.level, &message, &extra)])
}

fn read_message(words: &[OsString]) -> Result<String> {
    let bytes = match words {
        [word] if word == "-" => {
            files::decode(&cli::read_stdin(MESSAGE_LIMIT as u64)?).into_bytes()
        }
        words => words.join(" ".as_ref()).into_encoded_bytes(),
    };
    let message = bytes.trim_ascii();
    if message.is_empty() || bytes.len() > MESSAGE_LIMIT {
        return Err(Error::refused(
            "a message must have some words, and at most 1M bytes",
        ));
    }
    Ok(String::from_utf8_lossy(message).into_owned())
}
