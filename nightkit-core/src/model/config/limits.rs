//! The run's limits: at once the guard's flags, the config's `[limits]` and what the record keeps.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::units::{Count, Money, Percent, Size, Span, TimeOfDay};

// The headings of the flags in `--help`.
const CAPS: &str = "Caps (one is required; 0 is none)";
const WASTE: &str = "Signs of a wasted night";
const WAITS: &str = "Waits";

const DEFAULT_MAX_WAIT: Duration = Duration::from_hours(12);
/// About 500 years. Many more would overflow the date that they are added to.
const MOST_MINUTES: u64 = 1 << 28;

/// When a run must stop or wait. A zero turns a limit off.
#[derive(clap::Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(about = None, long_about = None)]
pub struct Limits {
    /// Stop after N iterations
    #[arg(
        long,
        value_name = "N",
        help_heading = CAPS,
        allow_negative_numbers = true
    )]
    pub max_iters: Option<Count>,
    /// Stop M minutes after the run began
    #[arg(
        long,
        value_name = "M",
        help_heading = CAPS,
        allow_negative_numbers = true
    )]
    pub max_minutes: Option<Count>,
    /// Stop this long after the run began, such as 8h
    #[arg(long, value_name = "D", help_heading = CAPS)]
    pub max_time: Option<Span>,
    /// Stop when the local clock first shows this time
    #[arg(long, value_name = "HH:MM", help_heading = CAPS)]
    pub until: Option<TimeOfDay>,
    /// Stop before the spend would pass this many dollars
    #[arg(
        long,
        value_name = "N",
        help_heading = CAPS,
        allow_negative_numbers = true
    )]
    pub max_usd: Option<Money>,
    /// Stop before the tokens would pass N
    #[arg(
        long,
        value_name = "N",
        help_heading = CAPS,
        allow_negative_numbers = true
    )]
    pub max_tokens: Option<Count>,
    /// Allow a run with no cap
    #[arg(long, help_heading = CAPS)]
    pub no_caps: bool,

    /// Give each iteration one task, and park a task after N tries
    #[arg(long, value_name = "N", help_heading = WASTE)]
    pub max_tries: Option<Count>,
    /// Stop when N episodes in a row go wrong and change nothing
    #[arg(long, value_name = "N", help_heading = WASTE)]
    pub max_errors: Option<Count>,
    /// Stop when N iterations in a row end with the gate closed
    #[arg(long, value_name = "N", help_heading = WASTE)]
    pub max_gate_failures: Option<Count>,
    /// Stop when N iterations in a row end in a state already seen
    #[arg(long, value_name = "N", help_heading = WASTE)]
    pub stuck_after: Option<Count>,
    /// Take this command's output as the state, instead of the tree
    #[arg(long, value_name = "CMD", help_heading = WASTE)]
    pub progress: Option<String>,
    /// Stop under half a verified task per iteration over the last N
    #[arg(long, value_name = "N", help_heading = WASTE)]
    pub pace_window: Option<Count>,
    /// Stop when the disk of the project or of its record has less room, such as 1G
    #[arg(long, value_name = "SIZE", help_heading = WASTE)]
    pub min_free_disk: Option<Size>,

    /// Pause this long between iterations
    #[arg(long, value_name = "D", help_heading = WAITS)]
    pub cooldown: Option<Span>,
    /// The first wait after an episode that went wrong; it doubles up to 15m [default: 30s]
    #[arg(long, value_name = "D", help_heading = WAITS)]
    pub backoff: Option<Span>,
    /// The most that the run may wait for usage limits and outages in all [default: 12h]
    #[arg(long, value_name = "D", help_heading = WAITS)]
    pub max_wait: Option<Span>,
    /// Treat a subscription window that is this far used as a limit, such as 80%
    #[arg(long, value_name = "PERCENT", help_heading = WAITS)]
    pub max_quota: Option<Percent>,
    /// Exit 75 instead of waiting, for cron
    #[arg(long, help_heading = WAITS)]
    pub no_wait: bool,
}

/// The value of a limit that is set and not zero.
pub fn on(limit: Option<Count>) -> Option<u64> {
    match limit {
        None | Some(Count(0)) => None,
        Some(Count(count)) => Some(count),
    }
}

impl Limits {
    /// These limits, and those of `config` wherever these are silent.
    pub fn over(self, config: Self) -> Self {
        // Minutes and time are two spellings of one limit, so a flag for either hides the config's
        // for both.
        let has_own_time = self.max_minutes.is_some() || self.max_time.is_some();
        let time_source = if has_own_time { &self } else { &config };
        Self {
            max_minutes: time_source.max_minutes,
            max_time: time_source.max_time,
            max_iters: self.max_iters.or(config.max_iters),
            until: self.until.or(config.until),
            max_usd: self.max_usd.or(config.max_usd),
            max_tokens: self.max_tokens.or(config.max_tokens),
            no_caps: self.no_caps || config.no_caps,
            max_tries: self.max_tries.or(config.max_tries),
            max_errors: self.max_errors.or(config.max_errors),
            max_gate_failures: self.max_gate_failures.or(config.max_gate_failures),
            stuck_after: self.stuck_after.or(config.stuck_after),
            progress: self.progress.or(config.progress),
            pace_window: self.pace_window.or(config.pace_window),
            min_free_disk: self.min_free_disk.or(config.min_free_disk),
            cooldown: self.cooldown.or(config.cooldown),
            backoff: self.backoff.or(config.backoff),
            max_wait: self.max_wait.or(config.max_wait),
            max_quota: self.max_quota.or(config.max_quota),
            no_wait: self.no_wait || config.no_wait,
        }
    }

    /// How long the run may wait for its provider, in all.
    pub fn wait_cap(&self) -> Duration {
        self.max_wait.map_or(DEFAULT_MAX_WAIT, |span| span.0)
    }

    /// How long the run may last.
    pub fn time_cap(&self) -> Option<Duration> {
        let from_minutes =
            on(self.max_minutes).map(|minutes| Duration::from_mins(minutes.min(MOST_MINUTES)));
        let from_time = self
            .max_time
            .map(|span| span.0)
            .filter(|time| !time.is_zero());
        [from_minutes, from_time].into_iter().flatten().min()
    }

    /// How much the run may spend.
    pub fn dollar_cap(&self) -> Option<Money> {
        self.max_usd.filter(|&cap| cap > Money::ZERO)
    }

    /// How much of a subscription window the run may use.
    pub fn quota_cap(&self) -> Option<Percent> {
        self.max_quota.filter(|share| share.0 > 0)
    }

    /// Whether anything bounds iterations, time, dollars or tokens.
    pub fn has_cap(&self) -> bool {
        on(self.max_iters).is_some()
            || on(self.max_tokens).is_some()
            || self.time_cap().is_some()
            || self.until.is_some()
            || self.dollar_cap().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(table: &str) -> Limits {
        toml::from_str(table).unwrap()
    }

    #[test]
    fn the_shorter_time_counts_and_a_zero_does_not() {
        let both = limits("max_minutes = 90\nmax_time = '1h'");
        assert_eq!(both.time_cap(), Some(Duration::from_hours(1)));
        let one = limits("max_minutes = 90\nmax_time = '0s'");
        assert_eq!(one.time_cap(), Some(Duration::from_mins(90)));
    }

    #[test]
    fn a_flag_for_either_spelling_of_time_hides_the_configs() {
        let merged = limits("max_time = '8h'").over(limits("max_minutes = 5\nmax_iters = 3"));
        assert_eq!(merged.time_cap(), Some(Duration::from_hours(8)));
        assert_eq!(on(merged.max_iters), Some(3));
    }

    #[test]
    fn only_a_limit_on_iterations_time_or_spending_is_a_cap() {
        assert!(!limits("max_iters = 0\nmax_usd = 0\nmax_errors = 3").has_cap());
        assert!(limits("max_tokens = 1").has_cap());
    }
}
