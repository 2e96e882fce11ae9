//! Calling the parser within its limits.

use brush_parser::ast::Program;
use brush_parser::{ParserOptions, Token};

use super::limits::{self, Result, unreadable};

/// The words and operators of `script`. Call it within [`limits::contained`].
pub fn tokens(script: &str) -> Result<Vec<Token>> {
    limits::check_script(script)?;
    let options = ParserOptions::default().tokenizer_options();
    // The tokenizer never returns if the text ends on a line such as `cat <<'' x`. It takes two
    // line ends to be sure of one, since a backslash may escape the first.
    let ended = format!("{script}\n\n");
    brush_parser::uncached_tokenize_str(&ended, &options).map_err(unreadable)
}

/// The syntax tree of `script`. Call it within [`limits::contained`].
pub fn script(script: &str) -> Result<Program> {
    let tokens = tokens(script)?;
    limits::check_tokens(&tokens)?;
    brush_parser::parse_tokens(&tokens, &ParserOptions::default()).map_err(unreadable)
}

/// The first word of `command`, without its quotes.
pub fn first_word(command: &str) -> Option<String> {
    let command = command.to_owned();
    let Ok(Ok(tokens)) = limits::contained(move || tokens(&command)) else {
        return None;
    };
    match tokens.first()? {
        Token::Word(word, _) => Some(unquote(word)),
        Token::Operator(..) => None,
    }
}

/// `word` without its quotes. Nothing in it is expanded.
pub fn unquote(word: &str) -> String {
    brush_parser::unquote_str(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_here_document_with_an_empty_tag_ends_with_the_text() {
        for line in [
            "cat <<'' x",
            "cat <<-\"\" ",
            "cat <<'' x \\",
            "cat <<'' # x",
        ] {
            assert_eq!(first_word(line).as_deref(), Some("cat"), "{line}");
        }
    }

    #[test]
    fn a_command_that_is_empty_or_breaks_the_parser_has_no_first_word() {
        assert_eq!(first_word(" "), None);
        assert_eq!(first_word("$(<<-$((\t)"), None);
    }
}
