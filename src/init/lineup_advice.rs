//! What `init` has to say of a night's agents, once the files are there.

use nightkit_core::base::cli;
use nightkit_core::model::config::AgentConfig;
use nightkit_core::model::paths::{CONFIG, SCRIPT};
use nightkit_core::sys::agents::{Agent, NightNeeds};

use super::folder::Workplace;
use super::lineup::{Lineup, installed, is_installed, known_agents};
use super::{config, upgrade};
use crate::script::Script;

/// Says what the `script` and the `listed` agents lack, since files that were there are kept.
pub fn describe_gaps(lineup: &Lineup, script: &Script, listed: &[AgentConfig], needs: &NightNeeds) {
    match lineup {
        Lineup::InScript(agent) => {
            if script.agent().is_some_and(|scripted| scripted != *agent) {
                cli::say(format!(
                    "{SCRIPT} runs another agent. Remove it and run this again to have a new \
                     one"
                ));
            }
        }
        Lineup::InConfig(agents) => describe_changes(agents, script, listed, needs),
    }
    let file = match lineup {
        Lineup::InScript(_) => SCRIPT,
        Lineup::InConfig(_) => CONFIG,
    };
    let agents = lineup.agents().iter();
    for agent in agents.filter(|&&agent| !is_installed(agent)) {
        cli::say(format!(
            "`{}` is not on the PATH. Install it, or name your agent in {file}",
            agent.name()
        ));
    }
}

/// Tells of the installed agents that the night does not use. Each may cost money of its own,
/// so none is added unasked.
pub fn offer_others(lineup: &Lineup, workplace: Workplace) {
    let is_unused = |agent: &Agent| !lineup.agents().contains(agent);
    let unused: Vec<Agent> = installed().filter(is_unused).collect();
    if unused.is_empty() {
        return;
    }
    let names: Vec<&str> = unused.iter().map(|agent| agent.name()).collect();
    let mut command = "nightkit init".to_owned();
    if workplace == Workplace::Branch {
        command += " --branch";
    }
    for agent in lineup.agents().iter().chain(&unused) {
        command += &format!(" --agent {}", agent.name());
    }
    cli::say(format!(
        "also installed: {}. To have another agent take over at a limit, remove {CONFIG} and \
         {SCRIPT}, and name them in order:\n    {command}",
        names.join(", ")
    ));
}

fn describe_changes(agents: &[Agent], script: &Script, listed: &[AgentConfig], needs: &NightNeeds) {
    let present = known_agents(listed);
    let mut missing = agents.to_vec();
    missing.retain(|agent| !present.contains(agent));

    let mut steps = Vec::new();
    if !missing.is_empty() {
        let tables = upgrade::indented(&config::agent_tables(&missing, needs));
        steps.push(format!("At the end of the config, add:\n{tables}"));
    }
    for file in missing.iter().filter_map(|agent| agent.permissions_file()) {
        steps.push(format!("Under [gate], add to `protect`:\n    \"{file}\""));
    }
    if !script.leaves_the_choice_to_episode() {
        steps.push(
            "In the script, give `episode` no command:\n    handoff prompt | episode -i".to_owned(),
        );
    }
    if !steps.is_empty() {
        cli::say(format!(
            "nothing is overwritten, so these agents take these changes. Or remove {CONFIG} and \
             {SCRIPT}, and run this again.\n{}",
            steps.join("\n")
        ));
    }
}
