//! What each agent's file has to say.

use super::hooks::Hooks;
use super::reading::ReadOutput;
use super::setup::SetUp;

/// An agent CLI.
pub trait AgentCli: ReadOutput + SetUp + Sync {
    /// Its command, which is also its name in flags and in the record.
    fn name(&self) -> &'static str;

    /// Its name in a sentence.
    fn title(&self) -> &'static str;

    /// The subcommand that runs it without a terminal, if a flag is not enough.
    fn headless_subcommand(&self) -> Option<&'static str> {
        None
    }

    /// Its hooks, if it has any that `nighthook` can answer.
    fn hooks(&self) -> Option<&'static dyn Hooks> {
        None
    }
}
