//! The live view on a terminal: three lines, drawn again in place.

use std::io::IsTerminal;
use std::time::Duration;

use nightkit_core::clock::{self, Time};
use nightkit_core::config::EpisodeConfig;
use nightkit_core::process::Relay;
use nightkit_core::run::Run;
use nightkit_core::text;
use nightkit_core::units::Money;
use unicode_truncate::UnicodeTruncateStr;

use crate::bounds::Cut;
use crate::report::Report;

pub struct Screen {
    relay: Relay,
    shown: String,
}

/// What the view shows.
pub struct Scene<'a> {
    pub config: &'a EpisodeConfig,
    pub run: &'a Run,
    pub report: &'a Report,
    pub cut: Option<&'a Cut>,
    pub elapsed: Duration,
    pub now: Time,
}

impl Screen {
    pub fn open() -> Option<Self> {
        let capable = std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        capable.then(|| Self { relay: Relay::to_screen(), shown: String::new() })
    }

    pub fn draw(&mut self, scene: &Scene) {
        let width = terminal_size::terminal_size().map_or(80, |(width, _)| usize::from(width.0)).max(2) - 1;
        let [head, rest @ ..] = scene.lines(width).map(|line| fit(&line, width));
        let (bold, plain) = if std::env::var_os("NO_COLOR").is_some() { ("", "") } else { ("\x1b[1m", "\x1b[m") };
        let frame = format!("{bold}{head}{plain}\n{}\n", rest.join("\n"));
        if frame != self.shown && !self.relay.is_full() {
            self.replace(frame);
        }
    }

    fn replace(&mut self, frame: String) {
        let up = "\x1b[A".repeat(self.shown.lines().count());
        self.relay.send(format!("\r{up}\x1b[J{frame}").as_bytes());
        self.shown = frame;
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.replace(String::new());
    }
}

fn fit(line: &str, width: usize) -> String {
    let line = text::printable(&text::one_line(line)).into_owned();
    if line.unicode_truncate(width).0.len() == line.len() {
        line
    } else {
        format!("{}…", line.unicode_truncate(width - 1).0)
    }
}

impl Scene<'_> {
    fn lines(&self, width: usize) -> [String; 3] {
        let (run, spend) = (self.run, self.report.spend());
        let own_left = self.config.timeout().map(|timeout| timeout.saturating_sub(self.elapsed));
        let left = own_left.into_iter().chain(run.deadline().map(|deadline| clock::between(self.now, deadline))).min();
        let left = left.map(|left| format!(", {} left", clock::length(left))).unwrap_or_default();
        let money = match (run.limits.dollar_cap(), self.config.max_usd.filter(|&cap| cap > Money::ZERO)) {
            (Some(cap), own) if own.is_none_or(|own| own - spend.usd > cap - run.spend().usd) => {
                format!(" · {} of {cap}", run.spend().usd)
            }
            (_, Some(cap)) => format!(" · {} of {cap}", spend.usd),
            _ if spend.priced || spend.tokens > 0 => format!(" · {}", spend.usd),
            _ => String::new(),
        };
        let head = format!("{}{left}{money}", clock::length(self.elapsed));
        let named = format!("episode {} · {head}", run.episodes);
        let doing = match (self.cut, &self.report.last_tool, self.report.last_lines.last()) {
            (Some(Cut::For(_, why)), ..) => format!("ending: {why}"),
            (Some(Cut::Lingered), ..) => "ending: it has given its result".into(),
            (_, Some(tool), _) => format!("tool: {tool}"),
            (_, _, Some((_, line))) => format!("output: {line}"),
            _ => "no tool call yet".into(),
        };
        let checkpoint =
            run.checkpoint.as_ref().map(|it| format!("checkpoint {}: {}", clock::ago(it.at, self.now), it.text));
        let head = if named.chars().count() <= width { named } else { head };
        [head, text::without_secrets(&doing), checkpoint.unwrap_or("no checkpoint yet".into())]
    }
}
