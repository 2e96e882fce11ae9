//! `--stats`: how the nights go, across all of a project's runs. Each record is read once, and no log at all.

use std::collections::BTreeMap;
use std::time::Duration;

use nightkit_core::base::text::count;
use nightkit_core::base::units::Money;
use nightkit_core::base::{cli, clock};
use nightkit_core::model::config::Authority;
use nightkit_core::model::run::{Run, StopReason};
use nightkit_core::model::tasks::TaskState;
use nightkit_core::store::vault::Vault;
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};
use serde_json::{Value, json};

use crate::source::{self, Troubles};
use crate::story::{Catch, Story};

#[derive(Default)]
struct Totals {
    runs: u64,
    /// Every episode's length.
    lengths: Vec<Duration>,
    /// The lengths of those that left no checkpoint.
    lost: Vec<Duration>,
    nudges: u64,
    alarms: u64,
    /// A run that has not stopped has no reason.
    stops: BTreeMap<Option<StopReason>, u64>,
    spent: Money,
    /// How many runs have a ledger that may be wrong.
    unpriced: u64,
    verified: u64,
}

pub fn show(project: &Project, as_json: bool) -> Result<Exit> {
    let (mut all, mut tiers) = (
        Totals::default(),
        BTreeMap::<Option<Authority>, Totals>::new(),
    );
    let (mut troubles, mut unreadable) = (Troubles::default(), 0);
    let runs = Vault::of(project)?.runs()?;
    troubles.note(source::settle(project));
    for folder in runs {
        let mut story = Story::default();
        match troubles.note(folder.replay(|at, event, before| story.event(at, event, before))) {
            Some(run) if run.begun.is_some() => {
                all.add(&run, &story);
                tiers
                    .entry(story.tier(project, &run))
                    .or_default()
                    .add(&run, &story);
            }
            Some(_) => {}
            None => unreadable += 1,
        }
    }
    troubles.0.iter().for_each(cli::say);
    if all.runs == 0 && troubles.0.is_empty() {
        cli::say("this project has had no run yet. `runaway-guard` begins one");
        return Ok(Exit::No);
    }
    let name = |tier: Option<Authority>| tier.map_or("none".into(), |tier| tier.to_string());
    let mut groups = vec![("all".to_string(), all)];
    groups.extend(tiers.into_iter().map(|(tier, totals)| (name(tier), totals)));
    groups
        .iter_mut()
        .for_each(|(_, totals)| totals.lengths.sort_unstable());
    if as_json {
        let mut stats = groups[0].1.json();
        stats["by_tier"] = groups[1..]
            .iter()
            .map(|(name, totals)| (name.clone(), totals.json()))
            .collect();
        stats["unreadable_runs"] = unreadable.into();
        cli::print_json(&stats)?;
    } else {
        cli::print(table(&groups, unreadable))?;
    }
    Ok(if troubles.0.is_empty() {
        Exit::Yes
    } else {
        Exit::Unknown
    })
}

impl Totals {
    fn add(&mut self, run: &Run, story: &Story) {
        self.runs += 1;
        for episode in &story.episodes {
            self.lengths.push(episode.length());
            // One that the provider turned away at the door had nothing to record.
            let never_worked =
                episode.ending.outcome.is_limited() && episode.ending.spend.tokens == 0;
            self.lost.extend(
                (episode.ending.checkpoints == 0 && !never_worked).then(|| episode.length()),
            );
            self.nudges = self.nudges.saturating_add(episode.ending.hook.nudges);
        }
        self.alarms += story
            .catches
            .iter()
            .filter(|(_, catch)| matches!(catch, Catch::Alarm(_)))
            .count() as u64;
        *self
            .stops
            .entry(run.stop.as_ref().map(|(_, stop)| stop.reason))
            .or_default() += 1;
        self.spent = self.spent + run.spend().usd;
        let has_unpriced = story
            .episodes
            .iter()
            .any(|episode| !episode.ending.spend.priced);
        self.unpriced += u64::from(has_unpriced || run.cost_unknown.is_some());
        let tasks = run.tasks.iter().flat_map(|list| &list.tasks);
        self.verified += tasks
            .filter(|it| it.state == TaskState::Verified && it.verified_in.is_some())
            .count() as u64;
    }

    /// The shortest length that `percent` of the episodes are within. The lengths are sorted by now.
    fn percentile(&self, percent: usize) -> Option<Duration> {
        self.lengths
            .get(
                (self.lengths.len() * percent)
                    .div_ceil(100)
                    .checked_sub(1)?,
            )
            .copied()
    }

    /// With no dollar figure at all, tasks were not free: their price is unknown.
    fn per_task(&self) -> Option<Money> {
        let is_blank = self.spent == Money::ZERO && self.unpriced > 0;
        (self.verified > 0 && !is_blank).then(|| self.spent.times(1, self.verified))
    }

    fn json(&self) -> Value {
        let minutes = |time: Duration| (time.as_secs_f64() / 0.6).round() / 100.0;
        json!({
            "runs": self.runs,
            "episodes": self.lengths.len(),
            "minutes": minutes(self.lengths.iter().sum()),
            "lost_episodes": self.lost.len(),
            "lost_minutes": minutes(self.lost.iter().sum()),
            "median_minutes": self.percentile(50).map(minutes),
            "p90_minutes": self.percentile(90).map(minutes),
            "nudges": self.nudges,
            "alarms": self.alarms,
            "stop_reasons": BTreeMap::from_iter(self.stops.iter().map(|(reason, runs)| (stop_name(*reason), runs))),
            "spent_usd": self.spent,
            "runs_with_unknown_cost": self.unpriced,
            "verified_tasks": self.verified,
            "usd_per_verified_task": self.per_task(),
        })
    }

    /// One column of the table, with a line for each of `stops`.
    fn column(&self, stops: &[Option<StopReason>]) -> Vec<(String, String)> {
        let (time, lost): (Duration, Duration) =
            (self.lengths.iter().sum(), self.lost.iter().sum());
        let share = |shown: String, part: f64, all: f64| match all {
            0.0 => shown,
            _ => format!("{shown} ({:.0}%)", 100.0 * part / all),
        };
        let or_dash = |value: Option<String>| value.unwrap_or("-".into());
        let (episodes, lost_episodes) = (self.lengths.len(), self.lost.len());
        let lines = [
            ("Runs", self.runs.to_string()),
            ("Episodes", episodes.to_string()),
            (
                "  with nothing recorded",
                share(
                    lost_episodes.to_string(),
                    lost_episodes as f64,
                    episodes as f64,
                ),
            ),
            ("Time in episodes", clock::length(time)),
            (
                "  with nothing recorded",
                share(clock::length(lost), lost.as_secs_f64(), time.as_secs_f64()),
            ),
            (
                "Median episode",
                or_dash(self.percentile(50).map(clock::length)),
            ),
            (
                "90th percentile",
                or_dash(self.percentile(90).map(clock::length)),
            ),
            ("Nudges", self.nudges.to_string()),
            ("Alarms", self.alarms.to_string()),
            ("Spent", self.spent.to_string()),
            ("  runs with unknown cost", self.unpriced.to_string()),
            ("Tasks verified", self.verified.to_string()),
            (
                "  cost of each",
                or_dash(self.per_task().map(|usd| usd.to_string())),
            ),
            ("Stop reasons", String::new()),
        ];
        let stops = stops.iter().map(|it| {
            (
                format!("  {}", stop_name(*it)),
                self.stops.get(it).unwrap_or(&0).to_string(),
            )
        });
        lines
            .map(|(name, value)| (name.into(), value))
            .into_iter()
            .chain(stops)
            .collect()
    }
}

fn stop_name(reason: Option<StopReason>) -> String {
    reason.map_or("unfinished".into(), |reason| reason.to_string())
}

/// A column for all runs, then one for each tier, unless no run had a charter.
fn table(groups: &[(String, Totals)], unreadable: u64) -> String {
    let groups = if matches!(groups, [_, (only, _)] if only == "none") {
        &groups[..1]
    } else {
        groups
    };
    let stops = Vec::from_iter(groups[0].1.stops.keys().copied());
    let mut lines = vec![format!(
        "{:24}",
        if groups.len() > 1 { "Charter tier" } else { "" }
    )];
    lines.extend(
        groups[0]
            .1
            .column(&stops)
            .into_iter()
            .map(|(name, _)| format!("{name:24}")),
    );
    for (name, totals) in groups {
        let values = totals.column(&stops).into_iter().map(|(_, value)| value);
        let cells = Vec::from_iter([name.clone()].into_iter().chain(values));
        let width = 2 + cells.iter().map(String::len).max().unwrap_or(0);
        lines
            .iter_mut()
            .zip(cells)
            .for_each(|(line, cell)| line.push_str(&format!("{cell:>width$}")));
    }
    lines.extend((unreadable > 0).then(|| {
        format!(
            "\nLeft out: {} that could not be read.",
            count(unreadable, "run")
        )
    }));
    lines
        .iter()
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect()
}
