//! Calling the parser within its limits.

use brush_parser::ast::Program;
use brush_parser::{ParserOptions, Token};

use super::limits::{self, Result, unreadable};

/// The longest command whose first word is looked for.
const COMMAND_LIMIT: usize = 8192;

/// The words and operators of `script`. Call it within [`limits::contained`].
pub fn tokens(script: &str) -> Result<Vec<Token>> {
    limits::check_script(script)?;
    let options = ParserOptions::default().tokenizer_options();
    brush_parser::uncached_tokenize_str(script, &options).map_err(unreadable)
}

/// The syntax tree of `script`. Call it within [`limits::contained`].
pub fn script(script: &str) -> Result<Program> {
    let tokens = tokens(script)?;
    limits::check_tokens(&tokens)?;
    brush_parser::parse_tokens(&tokens, &ParserOptions::default()).map_err(unreadable)
}

/// The first word of `command`, without its quotes.
pub fn first_word(command: &str) -> Option<String> {
    if command.len() >= COMMAND_LIMIT {
        return None;
    }
    let tokens = brush_parser::tokenize_str(command).ok()?;
    Some(unquote(tokens.first()?.to_str()))
}

/// `word` without its quotes. Nothing in it is expanded.
pub fn unquote(word: &str) -> String {
    brush_parser::unquote_str(word)
}
