//! The figures for scripts.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::totals::{Stats, Totals, stop_name, tier_name};

pub fn render(stats: &Stats) -> Value {
    let mut by_tier = Map::new();
    for (&tier, totals) in &stats.by_tier {
        by_tier.insert(tier_name(tier), totals_json(totals));
    }
    let mut json = totals_json(&stats.overall);
    json["by_tier"] = by_tier.into();
    json["unreadable_runs"] = stats.unreadable_runs.into();
    json
}

fn totals_json(totals: &Totals) -> Value {
    let mut stop_reasons = BTreeMap::new();
    for (&reason, runs) in &totals.stop_reasons {
        stop_reasons.insert(stop_name(reason), runs);
    }
    json!({
        "runs": totals.runs,
        "episodes": totals.episodes.count(),
        "minutes": minutes(totals.episodes.total()),
        "lost_episodes": totals.lost_episodes.count(),
        "lost_minutes": minutes(totals.lost_episodes.total()),
        "median_minutes": totals.episodes.percentile(50).map(minutes),
        "p90_minutes": totals.episodes.percentile(90).map(minutes),
        "nudges": totals.nudges,
        "alarms": totals.alarms,
        "stop_reasons": stop_reasons,
        "spent_usd": totals.spent,
        "runs_with_unknown_cost": totals.runs_with_unknown_cost,
        "verified_tasks": totals.verified_tasks,
        "usd_per_verified_task": totals.cost_per_task(),
    })
}

/// To two decimal places.
fn minutes(time: Duration) -> f64 {
    let hundredths = (time.as_secs_f64() / 0.6).round();
    hundredths / 100.0
}
