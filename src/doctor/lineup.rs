//! The agents that the night will run: the one in the script, or else each `[[agent]]`.

use nightkit_core::Result;
use nightkit_core::base::text;
use nightkit_core::model::config::{AgentConfig, Config, Limits, on};
use nightkit_core::model::paths::CONFIG;
use nightkit_core::sys::project::Project;

use super::agent;
use super::report::Report;
use crate::script::Script;

/// Has `look` examine the script once for each agent that it runs, with that agent's command in it.
/// An agent of the config is named in each finding.
pub fn for_each(
    report: &mut Report,
    script: &Script,
    config: Option<&Config>,
    mut look: impl FnMut(&mut Report, &Script) -> Result<()>,
) -> Result<()> {
    if !script.leaves_the_choice_to_episode() {
        return look(report, script);
    }
    for table in config.map_or(&[][..], |config| &config.agents) {
        report.about(&table.name, |report| look(report, &script.running(table)))?;
    }
    Ok(())
}

/// Whether one agent can start, is heard by the hook, and is billed as the person expects.
pub fn readiness(report: &mut Report, project: &Project, script: &Script) -> Result<()> {
    report.attempt(|report| agent::command(report, project, script))?;
    report.attempt(|report| agent::hook(report, project, script))?;
    report.attempt(|report| agent::billing(report, script))?;
    Ok(())
}

/// The script and the config must agree on who names the agent.
pub fn fits(report: &mut Report, script: &Script, config: &Config, limits: &Limits) -> Result<()> {
    if script.leaves_the_choice_to_episode() {
        if config.agents.is_empty() {
            return report.fail(format!(
                "the script runs no agent; give `episode` a command, as in `episode -i -- claude \
                 -p …`, or add an [[agent]] to {CONFIG}"
            ));
        }
        for table in &config.agents {
            from_try(report, table, limits)?;
        }
    } else if !config.agents.is_empty() && !script.command.is_empty() {
        report.note(format!(
            "the script names its own agent, so no [[agent]] of {CONFIG} takes over from it; give \
             `episode` no command"
        ))?;
    }
    Ok(())
}

fn from_try(report: &mut Report, table: &AgentConfig, limits: &Limits) -> Result<()> {
    let Some(from) = on(table.from_try).filter(|&from| from > 1) else {
        return Ok(());
    };
    let problem = match on(limits.max_tries) {
        Some(most) if most >= from => return Ok(()),
        Some(most) => format!("a task is parked after {}", text::tries(most)),
        None => "no tries are counted without `max_tries`".to_owned(),
    };
    report.note(format!(
        "{} is preferred from try {from}, and {problem}; set `max_tries` to {from} or more",
        table.name
    ))
}
