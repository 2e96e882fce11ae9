//! `nightlog show`.

use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use nightkit_core::Result;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::units::Span;
use nightkit_core::base::{cli, files, secrets, text};
use nightkit_core::model::log::{Entry, Extra, Level};
use nightkit_core::sys::log::Lines;
use nightkit_core::sys::project::Project;
use serde_json::json;

const FOLLOW_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[command(after_help = "Example:\n  nightlog show --level checkpoint --since 2h --follow")]
pub struct ShowFlags {
    /// Only entries of this level; may be repeated
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    level: Vec<Level>,
    /// Only entries of this subagent or step
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    /// Only entries this recent, such as 2h
    #[arg(long, value_name = "D")]
    since: Option<Span>,
    /// Go on printing entries as they come
    #[arg(long)]
    follow: bool,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
}

/// Which entries to print, and how.
pub struct LogQuery {
    /// With none, every level is wanted.
    levels: Vec<Level>,
    from: Option<String>,
    max_age: Option<Duration>,
    follow: bool,
    format: EntryFormat,
}

enum EntryFormat {
    Text,
    Json,
}

impl ShowFlags {
    /// `--from` may also stand before `show`, which gives `outer_from`.
    pub fn into_query(self, outer_from: Option<String>) -> LogQuery {
        LogQuery {
            levels: self.level,
            from: self.from.or(outer_from),
            max_age: self.since.map(|span| span.0),
            follow: self.follow,
            format: if self.json {
                EntryFormat::Json
            } else {
                EntryFormat::Text
            },
        }
    }
}

pub fn show(project: &Project, query: &LogQuery) -> Result<()> {
    let path = project.log();
    let mut printer = LogPrinter {
        query,
        now: clock::now(),
        inode: 0,
        offset: 0,
        unreadable_lines: 0,
    };
    loop {
        cli::stream(|out| printer.print_new_entries(&path, out))?;
        if printer.unreadable_lines > 0 {
            let lines = text::count(printer.unreadable_lines, "line");
            cli::say(format!("skipped {lines} that could not be read"));
            printer.unreadable_lines = 0;
        }
        if !query.follow {
            return Ok(());
        }
        std::thread::sleep(FOLLOW_EVERY);
    }
}

struct LogPrinter<'a> {
    query: &'a LogQuery,
    now: Time,
    /// Which file has been read, and how far.
    inode: u64,
    offset: u64,
    unreadable_lines: u64,
}

impl LogPrinter<'_> {
    fn print_new_entries(&mut self, path: &Path, out: &mut dyn Write) -> io::Result<()> {
        let Some(mut file) = files::open_if_present(path).map_err(io::Error::other)? else {
            return Ok(());
        };
        let metadata = file.metadata()?;
        if metadata.ino() != self.inode || metadata.len() < self.offset {
            // Another file, or a shorter one, is a new night's.
            self.inode = metadata.ino();
            self.offset = 0;
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let mut lines = Lines::new(file, self.offset);
        if self.query.follow {
            lines = lines.whole_only();
        }
        while let Some(line) = lines.next_line()? {
            match line.entry {
                Some(entry) => self.print_if_wanted(&entry, out)?,
                None => self.unreadable_lines += 1,
            }
        }
        self.offset = lines.position();
        Ok(())
    }

    fn print_if_wanted(&self, entry: &Entry, out: &mut dyn Write) -> io::Result<()> {
        let query = self.query;
        if query
            .max_age
            .is_some_and(|max_age| clock::between(entry.at, self.now) > max_age)
        {
            return Ok(());
        }
        if !query.levels.is_empty() && !query.levels.contains(&entry.level) {
            return Ok(());
        }
        let (message, extra) = entry.parts();
        if query.from.is_some() && extra.from != query.from {
            return Ok(());
        }

        let message = secrets::mask(&message);
        let time = clock::stamp(entry.at);
        match query.format {
            EntryFormat::Text => {
                let text = with_speaker_and_amounts(&message, &extra);
                writeln!(
                    out,
                    "{time}\t{}\t{}",
                    entry.level.word(),
                    text::printable(&text)
                )
            }
            EntryFormat::Json => {
                let object = json!({
                    "time": time,
                    "level": entry.level,
                    "message": message,
                    "from": extra.from,
                    "usd": extra.usd,
                    "tokens": extra.tokens,
                });
                writeln!(out, "{object}")
            }
        }
    }
}

fn with_speaker_and_amounts(message: &str, extra: &Extra) -> String {
    let mut text = match &extra.from {
        Some(speaker) => format!("[{}] {message}", text::one_line(speaker)),
        None => message.to_owned(),
    };
    if let Some(usd) = extra.usd {
        text += &format!(" ({usd})");
    }
    if let Some(tokens) = extra.tokens {
        text += &format!(" ({})", text::count(tokens, "token"));
    }
    text
}
