//! The live view on a terminal: three lines, drawn again in place.

use std::io::IsTerminal;
use std::time::Duration;

use nightkit_core::base::{cli, clock, secrets, text};
use nightkit_core::model::config::EpisodeConfig;
use nightkit_core::sys::process::Relay;
use unicode_truncate::UnicodeTruncateStr;

use crate::bounds::{self, Cut, RunStatus};
use crate::report::EpisodeReport;

const LONGEST_LINE: usize = 100;
const BOLD: &str = "\x1b[1m";
const PLAIN: &str = "\x1b[m";
const CURSOR_UP: &str = "\x1b[A";
const CLEAR_BELOW: &str = "\x1b[J";

pub struct Screen {
    relay: Relay,
    shown: String,
    last_line: String,
}

impl Screen {
    /// There is none unless stdout is a terminal that can move its cursor.
    pub fn open() -> Option<Self> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        if is_dumb || !std::io::stdout().is_terminal() {
            return None;
        }
        Some(Self {
            relay: Relay::to_screen(),
            shown: String::new(),
            last_line: String::new(),
        })
    }

    pub fn draw(&mut self, view: &LiveView) {
        if cli::is_terminal_shared() {
            return self.add_line(view);
        }
        let columns = terminal_size::terminal_size().map_or(80, |(width, _)| usize::from(width.0));
        // A line that fills the last column would wrap.
        let width = columns.max(2) - 1;
        let mut heading = fit(&view.heading(width), width);
        if std::env::var_os("NO_COLOR").is_none() {
            heading = format!("{BOLD}{heading}{PLAIN}");
        }
        let activity = fit(&secrets::mask(&view.activity()), width);
        let checkpoint = fit(&view.checkpoint(), width);
        let frame = format!("{heading}\n{activity}\n{checkpoint}\n");
        if frame != self.shown && !self.relay.is_full() {
            self.replace(frame);
        }
    }

    /// Among other workers' lines nothing can be drawn again, so each new activity gets one of its own.
    fn add_line(&mut self, view: &LiveView) {
        self.shown.clear();
        let activity = fit(&secrets::mask(&view.activity()), LONGEST_LINE);
        if activity != self.last_line {
            cli::say(&activity);
            self.last_line = activity;
        }
    }

    fn replace(&mut self, frame: String) {
        let to_top = CURSOR_UP.repeat(self.shown.lines().count());
        self.relay
            .send(format!("\r{to_top}{CLEAR_BELOW}{frame}").as_bytes());
        self.shown = frame;
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if !cli::is_terminal_shared() {
            self.replace(String::new());
        }
    }
}

fn fit(line: &str, width: usize) -> String {
    let line = text::printable(&text::one_line(line)).into_owned();
    let (fitting, _) = line.unicode_truncate(width);
    if fitting.len() == line.len() {
        return line;
    }
    let (start, _) = line.unicode_truncate(width - 1);
    format!("{start}…")
}

/// What the screen shows.
pub struct LiveView<'a> {
    pub config: &'a EpisodeConfig,
    pub run: &'a RunStatus,
    pub report: &'a EpisodeReport,
    pub cut: Option<&'a Cut>,
    pub elapsed: Duration,
}

impl LiveView<'_> {
    /// The episode's number is left out if there is no room for it.
    fn heading(&self, width: usize) -> String {
        let mut figures = clock::length(self.elapsed);
        if let Some(left) = self.time_left() {
            figures += &format!(", {} left", clock::length(left));
        }
        if let Some(money) = self.money() {
            figures += &format!(" · {money}");
        }
        let with_number = format!("episode {} · {figures}", self.run.episode_number);
        if with_number.chars().count() <= width {
            with_number
        } else {
            figures
        }
    }

    fn time_left(&self) -> Option<Duration> {
        let in_episode = self
            .config
            .timeout()
            .map(|timeout| timeout.saturating_sub(self.elapsed));
        let in_run = self
            .run
            .caps
            .deadline
            .map(|deadline| clock::between(self.report.now(), deadline));
        [in_episode, in_run].into_iter().flatten().min()
    }

    /// The spend against the nearer of the two caps.
    fn money(&self) -> Option<String> {
        let spend = self.report.spend();
        let run_usd = self.run.spent_elsewhere.usd + spend.usd;
        let own_cap = bounds::own_dollar_cap(self.config);
        if let Some(run_cap) = self.run.caps.dollars
            && own_cap.is_none_or(|own_cap| own_cap - spend.usd > run_cap - run_usd)
        {
            return Some(format!("{run_usd} of {run_cap}"));
        }
        if let Some(own_cap) = own_cap {
            return Some(format!("{} of {own_cap}", spend.usd));
        }
        if spend.priced || spend.tokens > 0 {
            return Some(spend.usd.to_string());
        }
        None
    }

    fn activity(&self) -> String {
        match self.cut {
            Some(Cut::For(reason)) => return format!("ending: {}", reason.detail),
            Some(Cut::Lingered) => return "ending: it has given its result".into(),
            Some(Cut::Waiting) => return "ending: it is waiting for its provider".into(),
            None => {}
        }
        if let Some(setback) = self.report.setback() {
            return format!("error: {}", setback.failure.words);
        }
        if let Some(tool) = self.report.last_tool() {
            return format!("tool: {tool}");
        }
        match self.report.last_lines().next() {
            Some(line) => format!("output: {line}"),
            None => "no tool call yet".into(),
        }
    }

    fn checkpoint(&self) -> String {
        match &self.run.checkpoint {
            Some(last) => format!(
                "checkpoint {}: {}",
                clock::ago(last.at, self.report.now()),
                last.text
            ),
            None => "no checkpoint yet".into(),
        }
    }
}
