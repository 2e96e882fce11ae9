//! What each agent's file has to say.

use super::reading::ReadOutput;

/// Something that an agent may be allowed to use.
#[derive(Clone, Copy)]
pub enum Permission<'a> {
    /// The shell commands that begin with these words.
    Command(&'a str),
    /// One of the agent's own tools, by its name.
    Tool(&'a str),
}

/// An agent CLI.
pub trait AgentCli: ReadOutput + Sync {
    /// Its command, which is also its name in flags and in the record.
    fn name(&self) -> &'static str;

    /// Its name in a sentence.
    fn title(&self) -> &'static str;

    /// The subcommand that runs it without a terminal, if a flag is not enough.
    fn headless_subcommand(&self) -> Option<&'static str> {
        None
    }

    /// The shell words to add to its command so that it has `permission`, if it takes such words.
    fn allow(&self, _permission: Permission) -> Option<String> {
        None
    }

    /// The project's file that holds its hooks.
    fn hook_settings(&self) -> &'static str;
}
