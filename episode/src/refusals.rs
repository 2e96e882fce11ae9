//! The tool calls that the agent's own CLI refused, and the words that would allow them.

use std::collections::VecDeque;

use nightkit_core::run::RefusedCall;
use nightkit_core::text;
use serde_json::Value;

const MOST_CALLS: usize = 20;
const MOST_REMEMBERED: usize = 1000;
const MOST_PREFIXES: usize = 5;
/// The kit's hook begins each of its answers with this.
const OWN_HOOK: &str = "nighthook: ";

#[derive(Default)]
pub struct Refusals {
    pub calls: Vec<RefusedCall>,
    /// The ids of the calls that a hook denied, and whether that hook was the kit's.
    by_hook: VecDeque<(String, bool)>,
    /// Gemini CLI's latest calls by id, since its results do not repeat them.
    open: VecDeque<(String, RefusedCall)>,
}

impl Refusals {
    pub fn read(&mut self, event: &Value) {
        match event["type"].as_str() {
            Some("user") => self.claude_tool_results(event),
            Some("result") => self.claude_denials(event),
            Some("tool_use") => self.gemini_call(event),
            Some("tool_result") => self.gemini_result(event),
            _ => {}
        }
    }

    fn claude_tool_results(&mut self, event: &Value) {
        for block in event["message"]["content"].as_array().into_iter().flatten() {
            let words = block["content"].as_str().unwrap_or_default();
            let is_own = words.contains(OWN_HOOK);
            if block["is_error"] == true && (is_own || words.starts_with("PreToolUse:")) {
                self.by_hook.truncate(MOST_REMEMBERED);
                self.by_hook.push_front((id(&block["tool_use_id"]), is_own));
            }
        }
    }

    fn claude_denials(&mut self, result: &Value) {
        for denial in result["permission_denials"].as_array().into_iter().flatten() {
            let (tool, input) = (denial["tool_name"].as_str().unwrap_or_default(), &denial["tool_input"]);
            let call_id = id(&denial["tool_use_id"]);
            let allow_with = match self.by_hook.iter().find(|(denied, _)| *denied == call_id) {
                Some((_, true)) => continue,
                Some((_, false)) => None,
                None => allow("--allowedTools", tool, input, ":*"),
            };
            self.add(RefusedCall { call: describe(tool, input), allow_with });
        }
    }

    fn gemini_call(&mut self, event: &Value) {
        let (tool, input) = (event["tool_name"].as_str().unwrap_or_default(), &event["parameters"]);
        let call = RefusedCall { call: describe(tool, input), allow_with: allow("--allowed-tools", tool, input, "") };
        self.open.truncate(MOST_REMEMBERED);
        self.open.push_front((id(&event["tool_id"]), call));
    }

    fn gemini_result(&mut self, event: &Value) {
        let words = event["error"]["message"].as_str().unwrap_or_default();
        if event["error"]["type"] != "policy_violation" || words.contains(OWN_HOOK) {
            return;
        }
        let call_id = id(&event["tool_id"]);
        if let Some((_, call)) = self.open.iter().find(|(open, _)| *open == call_id) {
            let mut call = call.clone();
            if words.starts_with("Tool execution blocked") {
                call.allow_with = None;
            }
            self.add(call);
        }
    }

    fn add(&mut self, call: RefusedCall) {
        if self.calls.len() < MOST_CALLS && !self.calls.iter().any(|known| known.call == call.call) {
            self.calls.push(call);
        }
    }
}

fn id(value: &Value) -> String {
    text::clip(value.as_str().unwrap_or_default(), 200).into()
}

fn describe(tool: &str, input: &Value) -> String {
    let target = ["file_path", "path", "pattern", "url"].iter().find_map(|key| input[key].as_str());
    let call = match input["command"].as_str() {
        Some(command) => command.to_owned(),
        None => format!("{tool} {}", target.unwrap_or_default()),
    };
    text::clip(text::one_line(&text::without_secrets(&call)).trim(), 200).into()
}

fn allow(flag: &str, tool: &str, input: &Value, wildcard: &str) -> Option<String> {
    if !is_plain(tool) {
        return None;
    }
    let Some(command) = input["command"].as_str() else { return Some(format!("{flag} {tool}")) };
    let mut words = Vec::new();
    for prefix in prefixes(&text::without_secrets(command))? {
        words.push(format!("{flag} {}", text::shell_word(&format!("{tool}({prefix}{wildcard})"))));
    }
    Some(words.join(" "))
}

/// The program of each command in a shell line, with its subcommand. There are none if one of them is not plain.
fn prefixes(line: &str) -> Option<Vec<String>> {
    let mut prefixes = Vec::new();
    for command in commands(line) {
        let mut words = command.split_whitespace();
        let Some(program) = words.next() else { continue };
        if program == "cd" {
            continue;
        }
        if !is_plain(program) {
            return None;
        }
        let prefix = match words.next() {
            Some(word) if is_plain(word) && word.chars().all(|c| c.is_ascii_lowercase() || c == '-') => {
                format!("{program} {word}")
            }
            _ => program.to_owned(),
        };
        if !prefixes.contains(&prefix) {
            prefixes.push(prefix);
        }
        if prefixes.len() > MOST_PREFIXES {
            return None;
        }
    }
    (!prefixes.is_empty()).then_some(prefixes)
}

/// Cuts a shell line at the operators outside quotes. What follows a here-document's first line is left out.
fn commands(line: &str) -> Vec<&str> {
    let mut commands = Vec::new();
    let (mut start, mut quote, mut previous) = (0, None, ' ');
    for (at, c) in line.char_indices() {
        let is_escaped = previous == '\\' && quote != Some('\'');
        let is_redirection = c == '&' && (matches!(previous, '>' | '<') || line[at..].starts_with("&>"));
        previous = if is_escaped { ' ' } else { c };
        match (quote, c) {
            _ if is_escaped || is_redirection => {}
            (Some(open), _) if open == c => quote = None,
            (None, '\'' | '"') => quote = Some(c),
            (None, ';' | '|' | '&' | '\n') => {
                commands.push(&line[start..at]);
                if c == '\n' && line[..at].contains("<<") {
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
    (1..=80).contains(&word.len()) && !word.starts_with('-') && word.chars().all(is_allowed)
}
