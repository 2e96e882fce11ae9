//! The figures as text: a column for all runs, then one for each tier, unless no run had a charter.

use nightkit_core::base::clock;
use nightkit_core::base::text::count;

use super::totals::{Stats, Totals, stop_name, tier_name};

const LABEL_WIDTH: usize = 24;
const COLUMN_GAP: usize = 2;

/// One value of a column, with the label of its line.
struct Cell {
    label: String,
    value: String,
}

impl Cell {
    fn new(label: &str, value: impl ToString) -> Self {
        Self {
            label: label.to_owned(),
            value: value.to_string(),
        }
    }

    fn optional(label: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => Self::new(label, value),
            None => Self::new(label, "-"),
        }
    }
}

pub fn render(stats: &Stats) -> String {
    let has_tiers = stats.by_tier.keys().any(Option::is_some);
    let corner = if has_tiers { "Charter tier" } else { "" };
    let overall = column(Cell::new(corner, "all"), &stats.overall, stats);
    let mut lines: Vec<String> = overall
        .iter()
        .map(|cell| format!("{:LABEL_WIDTH$}", cell.label))
        .collect();
    append_column(&mut lines, &overall);
    if has_tiers {
        for (&tier, totals) in &stats.by_tier {
            let heading = Cell::new(corner, tier_name(tier));
            append_column(&mut lines, &column(heading, totals, stats));
        }
    }

    let mut table = String::new();
    for line in lines {
        table += line.trim_end();
        table.push('\n');
    }
    if stats.unreadable_runs > 0 {
        let runs = count(stats.unreadable_runs, "run");
        table += &format!("\nLeft out: {runs} that could not be read.\n");
    }
    table
}

fn append_column(lines: &mut [String], cells: &[Cell]) {
    let widest = cells.iter().map(|cell| cell.value.len()).max().unwrap_or(0);
    let width = widest + COLUMN_GAP;
    for (line, cell) in lines.iter_mut().zip(cells) {
        *line += &format!("{:>width$}", cell.value);
    }
}

/// Every column has a line for each stop reason that any run in `stats` had.
fn column(heading: Cell, totals: &Totals, stats: &Stats) -> Vec<Cell> {
    let episodes = &totals.episodes;
    let lost = &totals.lost_episodes;
    let lost_count = with_percentage(
        lost.count().to_string(),
        lost.count() as f64,
        episodes.count() as f64,
    );
    let lost_time = with_percentage(
        clock::length(lost.total()),
        lost.total().as_secs_f64(),
        episodes.total().as_secs_f64(),
    );
    let mut cells = vec![
        heading,
        Cell::new("Runs", totals.runs),
        Cell::new("Episodes", episodes.count()),
        Cell::new("  with nothing recorded", lost_count),
        Cell::new("Time in episodes", clock::length(episodes.total())),
        Cell::new("  with nothing recorded", lost_time),
        Cell::optional("Median episode", episodes.percentile(50).map(clock::length)),
        Cell::optional(
            "90th percentile",
            episodes.percentile(90).map(clock::length),
        ),
        Cell::new("Nudges", totals.nudges),
        Cell::new("Alarms", totals.alarms),
        Cell::new("Spent", totals.spent),
        Cell::new("  runs with unknown cost", totals.runs_with_unknown_cost),
        Cell::new("Tasks verified", totals.verified_tasks),
        Cell::optional("  cost of each", totals.cost_per_task()),
        Cell::new("Stop reasons", ""),
    ];
    for reason in stats.overall.stop_reasons.keys() {
        let runs = totals.stop_reasons.get(reason).unwrap_or(&0);
        cells.push(Cell::new(&format!("  {}", stop_name(*reason)), runs));
    }
    cells
}

fn with_percentage(value: String, part: f64, whole: f64) -> String {
    if whole == 0.0 {
        return value;
    }
    format!("{value} ({:.0}%)", 100.0 * part / whole)
}
