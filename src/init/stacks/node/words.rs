//! Just enough shell to take a `package.json` script apart. Words keep their quotes, so they can be
//! joined again.

use nightkit_core::base::text;

/// The words of one command, as they were written.
pub type Words = Vec<String>;

/// The commands of a script, split at `&&` and `;`. A script that branches, or uses a subshell or
/// the background, gives `None`. A `|` stays in its command, as a word.
pub fn commands(script: &str) -> Option<Vec<Words>> {
    let token = text::pattern(
        r#"&&|\|\||[;\n|&()`]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|>&|[^\s;|&()`'"\\])+|\S"#,
    );
    let mut commands = Vec::new();
    let mut words = Words::new();
    for token in token.find_iter(script) {
        match token.as_str() {
            "&&" | ";" | "\n" => commands.push(std::mem::take(&mut words)),
            "||" | "&" | "(" | ")" | "`" | "'" | "\"" | "\\" => return None,
            "if" | "for" | "while" | "case" | "{" if words.is_empty() => return None,
            word if word.starts_with('#') => return None,
            word => words.push(word.to_owned()),
        }
    }
    commands.push(words);
    commands.retain(|words| !words.is_empty());
    Some(commands)
}

pub fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

/// The name of the program that a word starts: `jest` for `./node_modules/jest/bin/jest.js`.
pub fn program(word: &str) -> &str {
    let path = unquoted(word);
    let name = path.rsplit('/').next().unwrap_or(path);
    if !path.contains("node_modules/") {
        return path;
    }
    name.split('.').next().unwrap_or(name)
}

pub fn is_assignment(word: &str) -> bool {
    text::pattern(r"^[A-Za-z_]\w*=").is_match(word)
}

/// Takes out each of `flags`, alone or with `=VALUE`.
pub fn remove_switches(words: &mut Words, flags: &[&str]) {
    words.retain(|word| !flags.contains(&word.split('=').next().unwrap_or_default()));
}

/// Takes out each of `flags` with its value, in either spelling.
pub fn remove_options(words: &mut Words, flags: &[&str]) {
    while let Some(index) = words.iter().position(|word| flags.contains(&word.as_str())) {
        words.drain(index..words.len().min(index + 2));
    }
    remove_switches(words, flags);
}

/// Adds `flags` after the other options, which is before a `--` if there is one.
pub fn add_flags(words: &mut Words, flags: &str) {
    let end = words
        .iter()
        .position(|word| word == "--")
        .unwrap_or(words.len());
    words.splice(end..end, flags.split(' ').map(String::from));
}

#[cfg(test)]
mod tests {
    use super::commands;

    #[test]
    fn quotes_hold_a_word_together() {
        let split = commands(r#"a 'b && c'&&X="1 \" 2" d 2>&1 | e; f"#).expect("a plain script");
        assert_eq!(
            split,
            [
                vec!["a", "'b && c'"],
                vec!["X=\"1 \\\" 2\"", "d", "2>&1", "|", "e"],
                vec!["f"]
            ]
        );
    }

    #[test]
    fn a_script_that_is_more_than_a_list_is_not_split() {
        for script in [
            "a || b",
            "a & b",
            "jest $(ls)",
            "if a; then b; fi",
            "jest 'open",
            "jest # why",
        ] {
            assert_eq!(commands(script), None, "{script}");
        }
    }
}
