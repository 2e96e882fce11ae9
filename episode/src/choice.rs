//! Which agent runs: the one on the command line, or the one of the config whose turn it is.

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::{cli, secrets, text};
use nightkit_core::model::config::AgentConfig;
use nightkit_core::model::paths::CONFIG;
use nightkit_core::model::run::{Roster, Standing};
use nightkit_core::store::view::View;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Result};

use crate::options::AgentCommand;
use crate::recorder::Preparation;

pub enum Choice {
    Agent(AgentCommand),
    /// All that are not out, that is.
    AllResting,
    AllOut,
}

/// Refuses a call that has nothing to choose from, before anything is read or written for it.
pub fn require_agents(project: &Project) -> Result<()> {
    let config = View::as_recorded(project)?.config(project)?;
    if config.agents.is_empty() {
        return Err(Error::refused(format!(
            "there is no agent to run; give its command, as in `episode -i -- claude -p`, or add \
             an [[agent]] to {CONFIG}"
        )));
    }
    Ok(())
}

/// Finds the agent whose turn it is, and says why any other cannot work. One that is not installed
/// is put out on the way.
pub fn choose(record: &mut Preparation, agents: &[AgentConfig]) -> Result<Choice> {
    record.list_agents(agents)?;
    let now = clock::now();
    while let Some(agent) = record.next_agent(agents, now) {
        let command = AgentCommand::of_config(agent);
        if which::which(&command.program).is_ok() {
            tell_who_cannot_work(record.roster(), now);
            return Ok(Choice::Agent(command));
        }
        let program = secrets::mask(&command.program.to_string_lossy());
        let why = format!(
            "`{}` is not installed, or not on the PATH",
            text::clip(&text::one_line(&program), 100)
        );
        record.put_agent_out(&agent.name, &why)?;
    }

    record.record_that_no_agent_is_fit()?;
    tell_who_cannot_work(record.roster(), now);
    let mut agents = record.roster().agents().iter();
    if agents.all(|agent| agent.dismissal().is_some()) {
        cli::say(
            "nothing was started, since every agent is out. Put that right, and \
             `runaway-guard start --fresh` begins another run",
        );
        return Ok(Choice::AllOut);
    }
    cli::say("nothing was started; `runaway-guard` waits until an agent is back");
    Ok(Choice::AllResting)
}

fn tell_who_cannot_work(roster: &Roster, now: Time) {
    for agent in roster.agents() {
        if agent.standing(now) != Standing::Ready {
            cli::say(agent.standing_in_words(now));
        }
    }
}
