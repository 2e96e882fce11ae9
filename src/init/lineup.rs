//! Which agents a night gets, and whether the script or the config names them.

use nightkit_core::model::config::AgentConfig;
use nightkit_core::model::paths::CONFIG;
use nightkit_core::sys::agents::{self, Agent};

use crate::script::Script;

/// The agents of a night.
pub enum Lineup {
    /// The script has the command of the only one.
    InScript(Agent),
    /// They are `[[agent]]` tables, and `episode` chooses among them.
    InConfig(Vec<Agent>),
}

impl Lineup {
    /// What was `asked` for, or else what fits the `script` and the `listed` agents that are there.
    pub fn choose(asked: &[Agent], script: Option<&Script>, listed: &[AgentConfig]) -> Self {
        let mut agents = without_repeats(asked.iter().copied());
        let fits_the_files = match script {
            Some(script) => script.leaves_the_choice_to_episode(),
            None => !listed.is_empty(),
        };
        if agents.len() < 2 && !fits_the_files {
            let scripted = script.and_then(Script::agent);
            return Self::InScript(agents.pop().or(scripted).unwrap_or_else(default_agent));
        }
        agents.extend(known_agents(listed));
        if agents.is_empty() && listed.is_empty() {
            agents.push(default_agent());
        }
        Self::InConfig(without_repeats(agents))
    }

    pub fn agents(&self) -> &[Agent] {
        match self {
            Self::InScript(agent) => std::slice::from_ref(agent),
            Self::InConfig(agents) => agents,
        }
    }

    /// It completes "the loop, with …".
    pub fn in_words(&self) -> String {
        match self {
            Self::InScript(agent) => agent.name().into(),
            Self::InConfig(_) => format!("the agents of {CONFIG}"),
        }
    }
}

/// Those of the `listed` agents that the kit knows.
pub fn known_agents(listed: &[AgentConfig]) -> Vec<Agent> {
    let commands = listed.iter().map(|table| Script::default().running(table));
    commands.filter_map(|command| command.agent()).collect()
}

fn without_repeats(agents: impl IntoIterator<Item = Agent>) -> Vec<Agent> {
    let mut each_once = Vec::new();
    for agent in agents {
        if !each_once.contains(&agent) {
            each_once.push(agent);
        }
    }
    each_once
}

pub fn is_installed(agent: Agent) -> bool {
    which::which(agent.name()).is_ok()
}

pub fn installed() -> impl Iterator<Item = Agent> {
    let known = agents::ALL.iter().copied();
    known.filter(|&agent| is_installed(agent))
}

fn default_agent() -> Agent {
    installed().next().unwrap_or(agents::ALL[0])
}
