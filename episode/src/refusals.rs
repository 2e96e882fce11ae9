//! The tool calls that the agent's own CLI refused, and the words that would allow them.

use std::collections::VecDeque;

use nightkit_core::base::{secrets, text};
use nightkit_core::model::run::RefusedCall;
use nightkit_core::sys::agents::{Agent, Blocker, Permission, ToolCall};

const MOST_REFUSED_CALLS: usize = 20;
const MOST_RECENT_CALLS: usize = 100;
const MOST_BLOCKED_IDS: usize = 5000;
const MOST_PREFIXES: usize = 5;
const LONGEST_DESCRIPTION: usize = 200;
const LONGEST_WORD: usize = 80;

struct BlockedCall {
    id: String,
    by: Blocker,
}

#[derive(Default)]
pub struct Refusals {
    calls: Vec<RefusedCall>,
    denied_count: u64,
    /// The newest first. The event that blocks a call gives only its id.
    recent: VecDeque<ToolCall>,
    /// The newest first. A result's list of denials does not say who denied each.
    blocked: VecDeque<BlockedCall>,
}

impl Refusals {
    /// Each different call once, but for those that the kit's own hook denied.
    pub fn calls(&self) -> &[RefusedCall] {
        &self.calls
    }

    /// How many calls were denied, by whomever. Not every agent lists them in its result.
    pub fn denied_count(&self) -> u64 {
        self.denied_count.max(self.blocked.len() as u64)
    }

    pub fn remember(&mut self, call: ToolCall) {
        self.recent.push_front(call);
        self.recent.truncate(MOST_RECENT_CALLS);
    }

    /// The call is noted at once, since an episode that is cut may give no result.
    pub fn add_blocked(&mut self, agent: Agent, id: String, by: Blocker) {
        if id.is_empty() {
            return;
        }
        if let Some(call) = self.recent.iter().find(|call| call.id == id).cloned() {
            self.add(agent, &call, by);
        }
        self.blocked.push_front(BlockedCall { id, by });
        self.blocked.truncate(MOST_BLOCKED_IDS);
    }

    pub fn add_denied(&mut self, agent: Agent, calls: &[ToolCall]) {
        self.denied_count += calls.len() as u64;
        for call in calls {
            let blocked = self.blocked.iter().find(|blocked| blocked.id == call.id);
            self.add(
                agent,
                call,
                blocked.map_or(Blocker::Permissions, |blocked| blocked.by),
            );
        }
    }

    fn add(&mut self, agent: Agent, call: &ToolCall, by: Blocker) {
        if by == Blocker::OwnHook || self.calls.len() >= MOST_REFUSED_CALLS {
            return;
        }
        let description = describe(call);
        if self.calls.iter().any(|known| known.call == description) {
            return;
        }
        // No flag overrules a hook.
        let allow_with = if by == Blocker::Permissions {
            words_that_allow(agent, call)
        } else {
            None
        };
        self.calls.push(RefusedCall {
            call: description,
            allow_with,
        });
    }
}

fn describe(call: &ToolCall) -> String {
    let whole = match &call.command {
        Some(command) => command.clone(),
        None => format!(
            "{} {}",
            call.tool,
            call.target.as_deref().unwrap_or_default()
        ),
    };
    let line = text::one_line(&secrets::mask(&whole));
    text::clip(line.trim(), LONGEST_DESCRIPTION).into()
}

/// A person will paste these words into a script, so only plain words of the agent's go into them.
fn words_that_allow(agent: Agent, call: &ToolCall) -> Option<String> {
    let Some(command) = &call.command else {
        if !is_plain(&secrets::mask(&call.tool)) {
            return None;
        }
        return agent.allow(Permission::Tool(&call.tool));
    };
    let mut words = Vec::new();
    for prefix in command_prefixes(&secrets::mask(command))? {
        words.push(agent.allow(Permission::Command(&prefix))?);
    }
    Some(words.join(" "))
}

/// The program of each command in a shell line, with its subcommand. There are none if a program is
/// not a plain word.
fn command_prefixes(line: &str) -> Option<Vec<String>> {
    let mut prefixes = Vec::new();
    for command in split_commands(line) {
        let mut words = command.split_whitespace();
        let program = match words.next() {
            None | Some("cd") => continue,
            Some(program) if is_plain(program) && !opens_compound_command(program) => program,
            Some(_) => return None,
        };
        let prefix = match words.next() {
            Some(word) if is_subcommand(word) => format!("{program} {word}"),
            _ => program.to_owned(),
        };
        if !prefixes.contains(&prefix) {
            prefixes.push(prefix);
        }
    }
    (1..=MOST_PREFIXES)
        .contains(&prefixes.len())
        .then_some(prefixes)
}

/// Cuts a shell line at the operators outside quotes. The text of a here-document, and all after
/// it, is left out.
fn split_commands(line: &str) -> Vec<&str> {
    let mut commands = Vec::new();
    let mut start = 0;
    let mut open_quote = None;
    let mut characters = line.char_indices();
    while let Some((at, character)) = characters.next() {
        match (open_quote, character) {
            (None | Some('"'), '\\') => {
                characters.next();
            }
            (Some(quote), _) if quote == character => open_quote = None,
            (None, '\'' | '"') => open_quote = Some(character),
            (None, '&') if line[..at].ends_with(['>', '<']) || line[at..].starts_with("&>") => {}
            (None, ';' | '|' | '&' | '\n') => {
                commands.push(&line[start..at]);
                if character == '\n' && line[..at].contains("<<") {
                    return commands;
                }
                start = at + 1;
            }
            _ => {}
        }
    }
    commands.push(&line[start..]);
    commands
}

fn is_plain(word: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "./_-+".contains(c);
    (1..=LONGEST_WORD).contains(&word.len())
        && !word.starts_with('-')
        && word.chars().all(is_allowed)
}

fn is_subcommand(word: &str) -> bool {
    is_plain(word) && word.chars().all(|c| c.is_ascii_lowercase() || c == '-')
}

fn opens_compound_command(word: &str) -> bool {
    matches!(word, "if" | "for" | "while" | "until" | "case")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_of_a_line_gives_its_program_and_subcommand() {
        for (line, wanted) in [
            ("git mv a b; git mv c d", Some("git mv")),
            ("npx -y tsc &> log && ./run.sh x.txt", Some("npx,./run.sh")),
            (r#"git commit -m "a \" | b" \; c"#, Some("git commit")),
            ("cat > notes <<END\nrm all\nEND", Some("cat")),
            ("for x in a b; do rm $x; done", None),
            ("$(evil) now", None),
            ("cd web", None),
        ] {
            assert_eq!(
                command_prefixes(line)
                    .map(|prefixes| prefixes.join(","))
                    .as_deref(),
                wanted,
                "{line}"
            );
        }
    }

    #[test]
    fn only_the_first_twenty_are_kept_and_each_is_clipped() {
        let call = |number| ToolCall {
            command: Some(format!("{number} {}", "x".repeat(900))),
            ..ToolCall::default()
        };
        let mut refusals = Refusals::default();
        refusals.add_denied(
            Agent::named("claude").unwrap(),
            &(0..30).map(call).collect::<Vec<ToolCall>>(),
        );
        assert_eq!((refusals.calls().len(), refusals.denied_count()), (20, 30));
        assert_eq!(refusals.calls()[0].call.len(), LONGEST_DESCRIPTION);
    }
}
