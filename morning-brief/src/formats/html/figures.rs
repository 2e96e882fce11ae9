//! The night in a few numbers.

use nightkit_core::base::clock;
use nightkit_core::base::units::Money;
use nightkit_core::model::metric;
use nightkit_core::model::run::Verdict;
use nightkit_core::model::tasks::TaskState;

use crate::night::{Brief, Category};

pub struct Figure {
    pub name: &'static str,
    pub value: String,
    /// Such as `of 3`. It may be empty.
    pub out_of: String,
}

pub fn all(brief: &Brief) -> Vec<Figure> {
    let figures = [
        best_number(brief),
        verified_work(brief),
        passing_checks(brief),
        spend(brief),
        length(brief),
    ];
    figures.into_iter().flatten().collect()
}

fn best_number(brief: &Brief) -> Option<Figure> {
    let curve = &brief.run.curve;
    Some(Figure {
        name: "The number",
        value: curve.best()?.in_words(),
        out_of: format!("from {}", metric::show(curve.first.as_ref()?.figure)),
    })
}

/// Tasks if there are any, and otherwise the log's claims.
fn verified_work(brief: &Brief) -> Option<Figure> {
    let tasks = brief.tasks();
    if tasks.is_empty() {
        let verified = brief.log_index.count(Category::VerifiedClaim);
        return fraction("Claims verified", verified, brief.log_index.claims());
    }
    let verified = tasks
        .iter()
        .filter(|task| task.state == TaskState::Verified)
        .count();
    fraction("Tasks verified", verified as u64, tasks.len() as u64)
}

fn passing_checks(brief: &Brief) -> Option<Figure> {
    let checks = &brief.checks;
    let passing = checks
        .iter()
        .filter(|check| check.last.status == Verdict::Pass)
        .count();
    fraction("Checks passing", passing as u64, checks.len() as u64)
}

fn fraction(name: &'static str, part: u64, total: u64) -> Option<Figure> {
    if total == 0 {
        return None;
    }
    Some(Figure {
        name,
        value: part.to_string(),
        out_of: format!("of {total}"),
    })
}

fn spend(brief: &Brief) -> Option<Figure> {
    let spent = brief.spend().usd;
    if spent <= Money::ZERO {
        return None;
    }
    let out_of = match brief.dollar_cap() {
        Some(cap) => format!("of {cap}"),
        None => String::new(),
    };
    let is_estimate = brief.history.has_an_estimate();
    Some(Figure {
        name: if is_estimate {
            "Spent, estimated"
        } else {
            "Spent"
        },
        value: spent.to_string(),
        out_of,
    })
}

fn length(brief: &Brief) -> Option<Figure> {
    let value = clock::length(brief.period()?.length());
    Some(Figure {
        name: "Length",
        value,
        out_of: String::new(),
    })
}
