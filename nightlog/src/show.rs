//! `nightlog show`.

use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use nightkit_core::clock::{self, Time};
use nightkit_core::log::{Entry, Level, Lines};
use nightkit_core::project::Project;
use nightkit_core::units::Span;
use nightkit_core::{Result, cli, files, text};

const FOLLOW_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[command(after_help = "Example:\n  nightlog show --level checkpoint --since 2h --follow")]
pub struct Filter {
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

struct Printer<'a> {
    filter: &'a Filter,
    from: Option<&'a str>,
    now: Time,
    unreadable: u64,
}

pub fn show(project: &Project, filter: &Filter, from: Option<&str>) -> Result<()> {
    let path = project.log();
    let mut printer = Printer { filter, from: filter.from.as_deref().or(from), now: clock::now(), unreadable: 0 };
    let mut place = (0, 0);
    loop {
        cli::stream(|out| printer.print_from(&path, &mut place, out))?;
        if printer.unreadable > 0 {
            cli::say(format!("skipped {} that could not be read", text::count(printer.unreadable, "line")));
            printer.unreadable = 0;
        }
        if !filter.follow {
            return Ok(());
        }
        std::thread::sleep(FOLLOW_EVERY);
    }
}

impl Printer<'_> {
    /// `place` is the log's inode and how far it has been read. Another or a shorter file is a new night's.
    fn print_from(&mut self, path: &Path, place: &mut (u64, u64), out: &mut dyn Write) -> io::Result<()> {
        let Some(mut file) = files::open_if_present(path).map_err(io::Error::other)? else { return Ok(()) };
        let about = file.metadata()?;
        let offset = if about.ino() == place.0 && about.len() >= place.1 { place.1 } else { 0 };
        file.seek(SeekFrom::Start(offset))?;
        let lines = Lines::new(file, offset);
        let mut lines = if self.filter.follow { lines.whole_only() } else { lines };
        while let Some(line) = lines.next_line()? {
            match line.entry {
                Some(entry) => self.print(&entry, out)?,
                None => self.unreadable += 1,
            }
        }
        *place = (about.ino(), lines.position());
        Ok(())
    }

    fn print(&self, entry: &Entry, out: &mut dyn Write) -> io::Result<()> {
        let Filter { level, since, json, .. } = self.filter;
        let too_old = since.is_some_and(|since| clock::between(entry.at, self.now) > since.0);
        if too_old || !(level.is_empty() || level.contains(&entry.level)) {
            return Ok(());
        }
        let (at, (message, extra)) = (clock::stamp(entry.at), entry.parts());
        if self.from.is_some() && extra.from.as_deref() != self.from {
            return Ok(());
        }
        if *json {
            let (level, from, usd, tokens) = (entry.level, extra.from, extra.usd, extra.tokens);
            let line = serde_json::json!({"time": at, "level": level, "message": message, "from": from, "usd": usd, "tokens": tokens});
            return writeln!(out, "{line}");
        }
        let from = extra.from.map(|from| format!("[{}] ", text::one_line(&from))).unwrap_or_default();
        let amounts = [extra.usd.map(|usd| usd.to_string()), extra.tokens.map(|tokens| text::count(tokens, "token"))];
        let amounts: String = amounts.iter().flatten().map(|amount| format!(" ({amount})")).collect();
        writeln!(out, "{at}\t{}\t{}", entry.level.word(), text::printable(&format!("{from}{message}{amounts}")))
    }
}
