//! An agent that the kit does not know: will anything tell what it costs?

use nightkit_core::Result;
use nightkit_core::base::{files, home};
use nightkit_core::model::config::{Limits, on};
use nightkit_core::model::run::Run;
use nightkit_core::sys::agents::{self, NightScript};
use nightkit_core::sys::project::Project;

use super::report::Report;
use crate::script::Script;

/// A larger program is no wrapper.
const WRAPPER_LIMIT: u64 = 1 << 18;

/// With no figure for its cost, a cap on dollars or tokens ends the night after one iteration.
pub fn cost(
    report: &mut Report,
    project: &Project,
    script: &Script,
    limits: &Limits,
    last: &Run,
) -> Result<()> {
    let (cap, flag) = if limits.dollar_cap().is_some() {
        ("max_usd", "--usd")
    } else if on(limits.max_tokens).is_some() {
        ("max_tokens", "--tokens")
    } else {
        return Ok(());
    };
    let Some(program) = script.command.first() else {
        return Ok(());
    };
    if script.agent().is_some() {
        return Ok(());
    }
    let way_out = format!("have it call `nightlog cost {flag} N WORDS`, or take `{cap}` out");
    let ledger = &last.ledger;
    let unknown = if cap == "max_usd" {
        &ledger.cost_unknown
    } else {
        &ledger.tokens_unknown
    };
    let was_counted_before = ledger.iterations > 0 && unknown.is_none();
    if was_counted_before || program.contains('$') || may_give_a_figure(project, script) {
        return report.note(format!(
            "this agent may report no cost, and `{cap}` would then end the night after one \
             iteration; if so, {way_out}"
        ));
    }
    report.fail(format!(
        "the cost of `{program}` cannot be read, so `{cap}` would end the night after one \
         iteration; {way_out}"
    ))
}

/// Whether the script, or a small file that its command names, logs a cost, runs a known agent, or
/// prints a known agent's events.
fn may_give_a_figure(project: &Project, script: &Script) -> bool {
    let mut texts = vec![script.command.join(" ")];
    for word in script.command.iter().map(home::expand) {
        let found = which::which_in(&word, std::env::var_os("PATH"), &project.root);
        let path = found.unwrap_or(project.root.join(word));
        if let Ok(Some(text)) = files::read_text(&path, WRAPPER_LIMIT) {
            texts.push(text);
        }
    }
    let shows_a_figure = |text: &String| {
        let signs = [
            "nightlog cost",
            "stream-json",
            "total_cost_usd",
            "input_tokens",
        ];
        signs.iter().any(|sign| text.contains(sign)) || agents::is_called_in(text)
    };
    script.mentions("--usd") || script.mentions("--tokens") || texts.iter().any(shows_a_figure)
}
