//! Expanding a word as far as the line itself tells, and following the commands inside it.

use brush_parser::ParserOptions;
use brush_parser::word::{
    self, Parameter, ParameterExpr, TildeExpr, WordPiece, WordPieceWithSource,
};

use super::expansions;
use super::limits::{self, Result, unreadable};
use super::parse::unquote;
use super::scope::UNKNOWN;
use super::walker::Walker;

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Quoted,
    Unquoted,
}

/// A word while it is expanded. It splits into fields where an unquoted variable holds spaces.
#[derive(Default)]
struct Fields {
    finished: Vec<Field>,
    current: Field,
}

#[derive(Default)]
struct Field {
    text: String,
    /// The same as a wildcard pattern, with its quoted parts escaped.
    pattern: String,
    has_wildcard: bool,
    has_quotes: bool,
}

impl Fields {
    fn push(&mut self, text: &str, quoting: Quoting) {
        let field = &mut self.current;
        field.text += text;
        match quoting {
            Quoting::Quoted => {
                field.pattern += &glob::Pattern::escape(text);
                field.has_quotes = true;
            }
            Quoting::Unquoted => {
                field.pattern += text;
                field.has_wildcard |= text.contains(['*', '?', '[']);
            }
        }
    }

    fn push_quoted(&mut self, text: &str) {
        self.push(text, Quoting::Quoted);
    }

    fn push_variable(&mut self, value: &str, quoting: Quoting) {
        if quoting == Quoting::Quoted {
            self.push_quoted(value);
            return;
        }
        for (index, part) in value.split(|c: char| c.is_ascii_whitespace()).enumerate() {
            if index > 0 {
                self.finished.push(std::mem::take(&mut self.current));
            }
            self.push(part, quoting);
        }
    }

    /// As in the shell, an empty field counts only if it was quoted.
    fn finish(self) -> Vec<Field> {
        let mut fields = self.finished;
        fields.push(self.current);
        fields.retain(|field| field.has_quotes || !field.text.is_empty());
        fields
    }

    fn join(self) -> String {
        let texts: Vec<String> = self.finish().into_iter().map(|field| field.text).collect();
        texts.join(" ")
    }
}

impl Walker {
    /// The arguments that `word` becomes.
    pub(super) fn expand_to_args(&mut self, word: &str) -> Result<Vec<String>> {
        let mut args = Vec::new();
        for word in expansions::braces(word) {
            for field in self.expand(&word)?.finish() {
                let mut files = Vec::new();
                if field.has_wildcard {
                    files = expansions::wildcard(&field.pattern, &self.scope);
                }
                if files.is_empty() {
                    args.push(field.text);
                } else {
                    args.extend(files);
                }
            }
        }
        Ok(args)
    }

    /// The value of `word` where the shell neither splits it nor matches files.
    pub(super) fn expand_to_text(&mut self, word: &str) -> Result<String> {
        let text = self.expand(word)?.join();
        limits::check_size(&text)?;
        Ok(text)
    }

    /// The value of text in which quotes mean nothing, as in a here-document.
    pub(super) fn expand_document(&mut self, text: &str) -> Result<String> {
        if !text.contains(['$', '`']) {
            return Ok(text.into());
        }
        limits::check_word(text)?;
        let pieces = word::parse_heredoc(text, &ParserOptions::default()).map_err(unreadable)?;
        let mut fields = Fields::default();
        self.expand_pieces(text, &pieces, Quoting::Quoted, &mut fields)?;
        Ok(fields.join())
    }

    fn expand(&mut self, word: &str) -> Result<Fields> {
        let mut fields = Fields::default();
        if let Some(text) = within_single_quotes(word) {
            fields.push_quoted(text);
        } else if word.contains(['$', '`', '\'', '"', '\\', '~']) {
            let word = self.take_out_documents(word)?;
            limits::check_word(&word)?;
            let pieces = word::parse(&word, &ParserOptions::default()).map_err(unreadable)?;
            self.expand_pieces(&word, &pieces, Quoting::Unquoted, &mut fields)?;
        } else {
            fields.push(word, Quoting::Unquoted);
        }
        Ok(fields)
    }

    /// Follows and takes out the text of each `$(cat <<TAG … TAG)`, the agents' way to write a
    /// commit message. The parser of words would take its apostrophes and brackets for syntax.
    fn take_out_documents(&mut self, word: &str) -> Result<String> {
        let mut kept = String::new();
        let mut lines = word.split_inclusive('\n');
        while let Some(line) = lines.next() {
            kept += line;
            let Some(tag) = document_tag(line) else {
                continue;
            };
            let unquoted_tag = unquote(tag);
            let is_end = |line: &str| line.trim_matches(['\t', '\n']) == unquoted_tag;
            let Some(line_count) = lines.clone().position(is_end) else {
                continue;
            };
            let document: String = lines.by_ref().take(line_count).collect();
            // With a quoted tag, nothing in the document is expanded.
            if tag == unquoted_tag {
                self.nested(|walker| walker.expand_document(&document))?;
            }
        }
        Ok(kept)
    }

    /// Adds the values of `pieces`, which were parsed from `source`, to `fields`.
    fn expand_pieces(
        &mut self,
        source: &str,
        pieces: &[WordPieceWithSource],
        quoting: Quoting,
        fields: &mut Fields,
    ) -> Result<()> {
        for piece in pieces {
            match &piece.piece {
                WordPiece::Text(text) => fields.push(text, quoting),
                WordPiece::SingleQuotedText(text) => fields.push_quoted(text),
                WordPiece::AnsiCQuotedText(text) => {
                    fields.push_quoted(&text.replace("\\n", "\n").replace("\\'", "'"))
                }
                WordPiece::EscapeSequence(text) => {
                    fields.push_quoted(text.strip_prefix('\\').unwrap_or(text))
                }
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    // Even `""` makes a field.
                    fields.push_quoted("");
                    self.expand_pieces(source, inner, Quoting::Quoted, fields)?;
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => {
                    fields.push_quoted(&self.scope.variable("HOME"))
                }
                WordPiece::TildeExpansion(_) => fields.push_quoted(UNKNOWN),
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Named(name),
                    indirect: false,
                }) => fields.push_variable(&self.scope.variable(name), quoting),
                WordPiece::ParameterExpansion(_) => {
                    // The value is not worked out, but `${name:-$(command)}` holds a command.
                    let after_dollar = source.get(piece.start_index + 1..piece.end_index);
                    self.nested(|walker| walker.expand_document(after_dollar.unwrap_or_default()))?;
                    fields.push_quoted(UNKNOWN);
                }
                WordPiece::CommandSubstitution(script)
                | WordPiece::BackquotedCommandSubstitution(script) => {
                    self.in_subshell(|walker| walker.walk_script(script))?;
                    if script.trim() == "pwd" {
                        fields.push_quoted(&self.scope.variable("PWD"));
                    } else {
                        fields.push_quoted(UNKNOWN);
                    }
                }
                WordPiece::ArithmeticExpression(expression) => {
                    let text = self.nested(|walker| walker.expand_document(&expression.value))?;
                    match expansions::arithmetic(&text, &self.scope) {
                        Some(value) => fields.push_quoted(&value.to_string()),
                        None => fields.push_quoted(UNKNOWN),
                    }
                }
            }
            limits::check_size(&fields.current.text)?;
        }
        Ok(())
    }
}

/// The text of a word that is one pair of single quotes.
fn within_single_quotes(word: &str) -> Option<&str> {
    let text = word.strip_prefix('\'')?.strip_suffix('\'')?;
    if text.contains('\'') {
        None
    } else {
        Some(text)
    }
}

/// The tag, with its quotes, of a line whose last substitution is `$(cat <<TAG`.
fn document_tag(line: &str) -> Option<&str> {
    let (_, command) = line.rsplit_once("$(")?;
    let redirect = command.trim_start().strip_prefix("cat")?;
    let tag = redirect.trim_start().strip_prefix("<<")?;
    tag.trim_start_matches('-').split_whitespace().next()
}
