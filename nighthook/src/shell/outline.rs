//! The commands of a whole script as they are written, for a reader that wants no expansion.
//!
//! It goes by the tokens and needs no syntax tree, so it also reads what the grammar refuses:
//! `for ((;;))`, much of zsh, or a script with a mistake in it.

use brush_parser::word::{self, WordPiece, WordPieceWithSource};
use brush_parser::{ParserOptions, Token};

use super::args::{is_shell, program_name};
use super::limits::{self, Result};
use super::parse::{self, unquote};

/// What a script says. Words have lost their quotes, and their variables are not expanded.
#[derive(Debug, Default)]
pub struct ShellOutline {
    /// The words of each command, without its redirections. A keyword such as `while`, or an
    /// assignment, stays in front of the program. Those within `$(…)` and `sh -c` are here too.
    pub commands: Vec<Vec<String>>,
    /// Each `name=(…)`.
    pub arrays: Vec<ShellArray>,
}

/// An array that a script assigns.
#[derive(Debug)]
pub struct ShellArray {
    /// The variable.
    pub name: String,
    /// Its elements.
    pub items: Vec<String>,
}

/// The outline of `script`. It fails if a quote is left open, or the script is past a limit.
pub fn shell_outline(script: &str) -> nightkit_core::Result<ShellOutline> {
    let script = script.to_owned();
    let outline = limits::contained(move || {
        let mut outline = ShellOutline::default();
        outline.add_script(&script, 0)?;
        Ok(outline)
    })?;
    outline.map_err(|limits::Unreadable(why)| nightkit_core::Error::refused(why))
}

impl ShellOutline {
    fn add_script(&mut self, script: &str, depth: usize) -> Result<()> {
        limits::check_depth(depth)?;
        let tokens = parse::tokens(script)?;
        let mut tokens = tokens.iter().peekable();
        let mut words = Vec::new();
        while let Some(token) = tokens.next() {
            match token {
                Token::Operator(operator, _) if operator == "<<" || operator == "<<-" => {
                    // Passes over the tag, the document, and the tag again.
                    tokens.nth(2);
                }
                Token::Operator(operator, _) if is_redirection(operator) => {
                    tokens.next_if(|target| matches!(target, Token::Word(..)));
                }
                Token::Operator(..) => self.end_command(&mut words),
                Token::Word(word, _) => {
                    let attached = tokens
                        .peek()
                        .and_then(|next| attached_operator(token, next));
                    if attached == Some("(")
                        && let Some(name) = word.strip_suffix('=')
                    {
                        self.add_array(name, &mut tokens);
                        continue;
                    }
                    let is_descriptor =
                        attached.is_some_and(is_redirection) && word.parse::<u32>().is_ok();
                    if is_descriptor {
                        continue;
                    }
                    for inner in inner_scripts(word, &words) {
                        // One that cannot be read hides nothing of the script around it.
                        let _ = self.add_script(&inner, depth + 1);
                    }
                    words.push(unquote(word));
                }
            }
        }
        self.end_command(&mut words);
        Ok(())
    }

    fn end_command(&mut self, words: &mut Vec<String>) {
        if !words.is_empty() {
            self.commands.push(std::mem::take(words));
        }
    }

    /// Takes `tokens` up to the closing bracket.
    fn add_array<'a>(&mut self, name: &str, tokens: impl Iterator<Item = &'a Token>) {
        let mut items = Vec::new();
        for token in tokens {
            match token {
                Token::Word(word, _) => items.push(unquote(word)),
                Token::Operator(operator, _) if operator == ")" => break,
                Token::Operator(..) => {}
            }
        }
        self.arrays.push(ShellArray {
            name: name.to_owned(),
            items,
        });
    }
}

fn is_redirection(operator: &str) -> bool {
    operator.contains(['<', '>'])
}

/// The operator that follows `word` with no space between, as in `2>` and `name=(`.
fn attached_operator<'a>(word: &Token, next: &'a Token) -> Option<&'a str> {
    match next {
        Token::Operator(operator, span) if span.start.index == word.location().end.index => {
            Some(operator)
        }
        _ => None,
    }
}

/// The scripts that `word` holds, when it comes after the words `before`.
fn inner_scripts(word: &str, before: &[String]) -> Vec<String> {
    if let [.., shell, flag] = before
        && is_shell(program_name(shell))
        && flag == "-c"
    {
        let script = word
            .strip_prefix(['\'', '"'])
            .and_then(|rest| rest.strip_suffix(['\'', '"']));
        return vec![script.unwrap_or(word).to_owned()];
    }
    let has_substitution = word.contains("$(") || word.contains('`');
    if has_substitution
        && limits::check_word(word).is_ok()
        && let Ok(pieces) = word::parse(word, &ParserOptions::default())
    {
        return substitutions(pieces);
    }
    Vec::new()
}

fn substitutions(pieces: Vec<WordPieceWithSource>) -> Vec<String> {
    let mut scripts = Vec::new();
    for piece in pieces {
        match piece.piece {
            WordPiece::CommandSubstitution(script)
            | WordPiece::BackquotedCommandSubstitution(script) => scripts.push(script),
            WordPiece::DoubleQuotedSequence(inner) => scripts.extend(substitutions(inner)),
            _ => {}
        }
    }
    scripts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(script: &str) -> Vec<String> {
        let outline = shell_outline(script).unwrap();
        outline
            .commands
            .iter()
            .map(|words| words.join("|"))
            .collect()
    }

    #[test]
    fn comments_documents_and_redirections_are_no_words() {
        let script = "a 'b; c' \\\n 3 > log 2>&1 # d\ncat <<E | e\nf\nE\ng &> /dev/null \"$h\"";
        assert_eq!(commands(script), ["a|b; c|3", "cat", "e", "g|$h"]);
    }

    #[test]
    fn scripts_within_words_are_read() {
        assert_eq!(commands("x=\"$(a b)\""), ["a|b", "x=$(a b)"]);
        assert_eq!(commands("sh -c 'a; b'"), ["a", "b", "sh|-c|a; b"]);
    }

    #[test]
    fn what_the_grammar_refuses_is_still_read() {
        assert_eq!(commands("for ((;;)); do a; done"), ["for", "do|a", "done"]);
        assert!(shell_outline("a 'b").is_err());
    }

    #[test]
    fn an_array_may_have_comments_and_brackets_in_quotes() {
        let outline = shell_outline("agent=(a # it's (b)\n 'Bash(c:*)')\nd").unwrap();
        assert_eq!(outline.arrays[0].name, "agent");
        assert_eq!(outline.arrays[0].items, ["a", "Bash(c:*)"]);
        assert_eq!(outline.commands, [["d"]]);
    }
}
