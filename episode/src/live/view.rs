//! What there is to say of an episode that is under way.

use std::time::Duration;

use nightkit_core::base::{clock, secrets, text};
use nightkit_core::model::config::EpisodeConfig;
use unicode_truncate::UnicodeTruncateStr;

use crate::bounds::{self, Cut, RunStatus};
use crate::report::EpisodeReport;

pub struct LiveView<'a> {
    pub config: &'a EpisodeConfig,
    pub run: &'a RunStatus,
    pub report: &'a EpisodeReport,
    pub cut: Option<&'a Cut>,
    pub elapsed: Duration,
}

impl LiveView<'_> {
    /// The episode's number is left out if there is no room for it.
    pub(super) fn figures(&self, width: usize) -> String {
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

    pub(super) fn last_verdict(&self) -> Option<String> {
        let verdict = self.run.last_verdict.as_ref()?;
        Some(format!("last verdict: {verdict}"))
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

    /// What the agent is doing, once it has shown any sign of that.
    pub(super) fn activity(&self) -> Option<String> {
        match self.cut {
            Some(Cut::For(reason)) => return Some(format!("ending: {}", reason.detail)),
            Some(Cut::Lingered) => return Some("ending: it has given its result".into()),
            Some(Cut::Waiting) => return Some("ending: it is waiting for its provider".into()),
            None => {}
        }
        if let Some(setback) = self.report.setback() {
            return Some(format!("error: {}", setback.failure.words));
        }
        if let Some(tool) = self.report.last_tool() {
            return Some(format!("tool: {tool}"));
        }
        let line = self.report.last_lines().next()?;
        Some(format!("output: {line}"))
    }

    pub(super) fn checkpoint(&self) -> String {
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

/// One line of at most `width` columns, with no secret in it.
pub(super) fn fit(line: &str, width: usize) -> String {
    let line = text::printable(&text::one_line(&secrets::mask(line))).into_owned();
    let (fitting, _) = line.unicode_truncate(width);
    if fitting.len() == line.len() {
        return line;
    }
    let (start, _) = line.unicode_truncate(width - 1);
    format!("{start}…")
}
