//! Calling the parser within its limits.

use brush_parser::ParserOptions;
use brush_parser::ast::Program;

use super::limits::{self, Result, unreadable};

/// The longest command whose first word is looked for.
const COMMAND_LIMIT: usize = 8192;

/// The syntax tree of `script`. Call it within [`limits::contained`].
pub fn script(script: &str) -> Result<Program> {
    limits::check_script(script)?;
    let options = ParserOptions::default();
    let tokens = brush_parser::uncached_tokenize_str(script, &options.tokenizer_options())
        .map_err(unreadable)?;
    limits::check_tokens(&tokens)?;
    brush_parser::parse_tokens(&tokens, &options).map_err(unreadable)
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
