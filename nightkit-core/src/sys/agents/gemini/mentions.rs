//! Gemini CLI takes `@word` in a prompt for a file to paste in, and finds one for any part of a
//! name. Once it has found one, it also puts a space before every other `@`, as in `a @1.3`. So each
//! `@` for which it would find something gets a backslash, and then it changes nothing.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use ignore::WalkBuilder;
use regex_lite::{Captures, Regex};

use crate::base::text::pattern;

/// Past either limit, every mention is escaped without a search.
const MOST_MENTIONS: usize = 200;
const MOST_FILES: usize = 50_000;
/// The subagents that it has built in, which a mention calls.
const SUBAGENTS: [&str; 4] = [
    "browser_agent",
    "cli_help",
    "codebase_investigator",
    "generalist",
];

/// A mention, with any backslash that it has already.
static MENTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(\\?)@("[^"\n]*"|[^\s,;!?()\[\]{}"'`@]+)"#));

/// The prompt with those backslashes, if it needs any.
pub fn escape(prompt: &str, cwd: &Path) -> Option<String> {
    if !prompt.contains('@') {
        return None;
    }
    let names = MENTION
        .captures_iter(prompt)
        .map(|found| name_in(&found[2]));
    let harmless = not_to_be_found(names.collect(), cwd);
    let escaped = MENTION.replace_all(prompt, |found: &Captures| {
        if found[1].is_empty() && !harmless.contains(&name_in(&found[2])) {
            format!("\\{}", &found[0])
        } else {
            found[0].to_owned()
        }
    });
    (escaped != prompt).then(|| escaped.into_owned())
}

/// What it searches for: the word without quotes, a full stop or a line number.
fn name_in(word: &str) -> String {
    let name = word.split([':', '#']).next().unwrap_or_default();
    let name = name.trim_matches('"');
    name.strip_suffix('.').unwrap_or(name).to_owned()
}

/// Those of `names` that are no path, no subagent, and no part of a file's path.
fn not_to_be_found(mut names: HashSet<String>, cwd: &Path) -> HashSet<String> {
    if names.len() > MOST_MENTIONS {
        return HashSet::new();
    }
    names.retain(|name| !cwd.join(name).exists() && !SUBAGENTS.contains(&name.as_str()));
    let files = WalkBuilder::new(cwd)
        .hidden(false)
        .ignore(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    for (number, file) in files.flatten().enumerate() {
        if names.is_empty() || number >= MOST_FILES {
            return HashSet::new();
        }
        let path = file.path().strip_prefix(cwd).unwrap_or(file.path());
        let path = path.to_string_lossy().to_lowercase();
        names.retain(|name| !path.contains(&name.to_lowercase()));
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mention_that_would_be_found_is_escaped() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("src")).unwrap();
        std::fs::write(folder.path().join("src/Types.ts"), "").unwrap();
        let plain = "Pin a@1.3, write to me@example.com, keep \\@src and @ alone.";
        assert_eq!(escape(plain, folder.path()), None);
        assert_eq!(
            escape(
                "a@1.3 @src/Types.ts:4, (@types) @generalist.",
                folder.path()
            )
            .unwrap(),
            r"a@1.3 \@src/Types.ts:4, (\@types) \@generalist."
        );
    }
}
