//! Expanding a word as far as the line itself tells, and following the commands inside it.

use brush_parser::ParserOptions;
use brush_parser::ast::{ArithmeticExpr, ArithmeticTarget, BinaryOperator};
use brush_parser::word::{
    self, BraceExpressionMember, BraceExpressionOrText, Parameter, ParameterExpr, TildeExpr, WordPiece,
    WordPieceWithSource,
};
use nightkit_core::Result;

use super::{Reader, UNKNOWN, bounds, unreadable};

/// The most words that braces or a wildcard are expanded to.
const MATCH_LIMIT: usize = 1000;
/// Longer braces and sums are not worked out.
const SHORT: usize = 256;

/// A word after expansion, split where an unquoted variable holds spaces.
#[derive(Default)]
struct Fields {
    done: Vec<Field>,
    last: Field,
}

#[derive(Default)]
struct Field {
    text: String,
    /// The same as a wildcard pattern, with its quoted parts escaped.
    pattern: String,
    is_wild: bool,
    is_quoted: bool,
}

impl Fields {
    fn push(&mut self, text: &str, quoted: bool) {
        self.last.text += text;
        self.last.pattern += &if quoted { glob::Pattern::escape(text) } else { text.into() };
        self.last.is_wild |= !quoted && text.contains(['*', '?', '[']);
        self.last.is_quoted |= quoted;
    }

    fn push_value(&mut self, value: &str, quoted: bool) {
        for (index, part) in value.split(|c: char| !quoted && c.is_ascii_whitespace()).enumerate() {
            self.done.extend((index > 0).then(|| std::mem::take(&mut self.last)));
            self.push(part, quoted);
        }
    }

    fn into_iter(self) -> impl Iterator<Item = Field> {
        self.done.into_iter().chain([self.last]).filter(|field| field.is_quoted || !field.text.is_empty())
    }

    fn joined(self) -> String {
        self.into_iter().map(|field| field.text).collect::<Vec<_>>().join(" ")
    }
}

impl Reader {
    /// The arguments that `word` becomes.
    pub(super) fn fields(&mut self, word: &str) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for word in braces(word) {
            for field in self.expand(&word)?.into_iter() {
                let matches = if field.is_wild { self.matches(&field.pattern) } else { Vec::new() };
                if matches.is_empty() { all.push(field.text) } else { all.extend(matches) }
            }
        }
        Ok(all)
    }

    /// The value of `word` where the shell neither splits it nor matches files.
    pub(super) fn text(&mut self, word: &str) -> Result<String> {
        let text = self.expand(word)?.joined();
        bounds::check_size(&text).map(|()| text)
    }

    /// The value of text in which quotes mean nothing, as in a here-document.
    pub(super) fn document(&mut self, text: &str) -> Result<String> {
        if !text.contains(['$', '`']) {
            return Ok(text.into());
        }
        bounds::check_word(text)?;
        let mut fields = Fields::default();
        self.pieces(
            text,
            &word::parse_heredoc(text, &ParserOptions::default()).map_err(unreadable)?,
            true,
            &mut fields,
        )?;
        Ok(fields.joined())
    }

    fn expand(&mut self, word: &str) -> Result<Fields> {
        let mut fields = Fields::default();
        let single_quoted =
            word.strip_prefix('\'').and_then(|it| it.strip_suffix('\'')).filter(|it| !it.contains('\''));
        if let Some(text) = single_quoted {
            fields.push(text, true);
        } else if word.contains(['$', '`', '\'', '"', '\\', '~']) {
            let word = &self.without_documents(word)?;
            bounds::check_word(word)?;
            self.pieces(word, &word::parse(word, &ParserOptions::default()).map_err(unreadable)?, false, &mut fields)?;
        } else {
            fields.push(word, false);
        }
        Ok(fields)
    }

    /// Reads and takes out the text of each `$(cat <<TAG … TAG)`, the agents' way to write a commit message. The
    /// parser of words would take its apostrophes and brackets for syntax.
    fn without_documents(&mut self, word: &str) -> Result<String> {
        let (mut kept, mut lines) = (String::new(), word.split_inclusive('\n'));
        while let Some(line) = lines.next() {
            kept += line;
            let tag = line
                .rsplit_once("$(")
                .and_then(|(_, it)| it.trim_start().strip_prefix("cat")?.trim_start().strip_prefix("<<"));
            let Some(tag) = tag.and_then(|tag| tag.trim_start_matches('-').split_whitespace().next()) else { continue };
            let end = brush_parser::unquote_str(tag);
            let Some(length) = lines.clone().position(|line| line.trim_matches(['\t', '\n']) == end) else { continue };
            let text: String = lines.by_ref().take(length).collect();
            if end == tag {
                self.deeper(|reader| reader.document(&text).map(drop))?;
            }
        }
        Ok(kept)
    }

    fn pieces(&mut self, source: &str, pieces: &[WordPieceWithSource], quoted: bool, out: &mut Fields) -> Result<()> {
        for piece in pieces {
            match &piece.piece {
                WordPiece::Text(text) => out.push(text, quoted),
                WordPiece::SingleQuotedText(text) => out.push(text, true),
                WordPiece::AnsiCQuotedText(text) => out.push(&text.replace("\\n", "\n").replace("\\'", "'"), true),
                WordPiece::EscapeSequence(text) => out.push(text.strip_prefix('\\').unwrap_or(text), true),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    out.push("", true);
                    self.pieces(source, inner, true, out)?;
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => out.push(&self.variable("HOME"), true),
                WordPiece::TildeExpansion(_) => out.push(UNKNOWN, true),
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Named(name),
                    indirect: false,
                }) => out.push_value(&self.variable(name), quoted),
                WordPiece::ParameterExpansion(_) => {
                    // Such as `${name:-$(command)}`.
                    let inner = source.get(piece.start_index + 1..piece.end_index).unwrap_or_default();
                    self.deeper(|reader| reader.document(inner).map(drop))?;
                    out.push(UNKNOWN, true);
                }
                WordPiece::CommandSubstitution(script) | WordPiece::BackquotedCommandSubstitution(script) => {
                    self.apart(|reader| reader.script(script))?;
                    out.push(&if script.trim() == "pwd" { self.variable("PWD") } else { UNKNOWN.into() }, true);
                }
                WordPiece::ArithmeticExpression(sum) => self.deeper(|reader| {
                    let sum = Some(reader.document(&sum.value)?).filter(|sum| sum.len() <= SHORT);
                    let value = sum.and_then(|sum| reader.number(&brush_parser::arithmetic::parse(&sum).ok()?));
                    out.push(&value.map_or(UNKNOWN.into(), |value| value.to_string()), true);
                    Ok(())
                })?,
            }
            bounds::check_size(&out.last.text)?;
        }
        Ok(())
    }

    /// The hook has the agent's environment, so its variables are those that the line starts with.
    pub(super) fn variable(&self, name: &str) -> String {
        let value = match name {
            "PWD" => self.scope.folder.as_ref().map(|folder| folder.to_string_lossy().into()),
            "OLDPWD" => self.scope.previous.as_ref().map(|folder| folder.to_string_lossy().into()),
            _ => self.scope.variables.get(name).cloned().or_else(|| std::env::var(name).ok()),
        };
        value.unwrap_or_else(|| UNKNOWN.into())
    }

    fn number(&self, sum: &ArithmeticExpr) -> Option<i64> {
        match sum {
            ArithmeticExpr::Literal(number) => Some(*number),
            ArithmeticExpr::Reference(ArithmeticTarget::Variable(name)) => self.variable(name).parse().ok(),
            ArithmeticExpr::BinaryOp(operator, left, right) => {
                let operation = match operator {
                    BinaryOperator::Add => i64::checked_add,
                    BinaryOperator::Subtract => i64::checked_sub,
                    BinaryOperator::Multiply => i64::checked_mul,
                    BinaryOperator::Divide => i64::checked_div,
                    _ => return None,
                };
                operation(self.number(left)?, self.number(right)?)
            }
            _ => None,
        }
    }

    /// The files that `pattern` matches.
    fn matches(&self, pattern: &str) -> Vec<String> {
        let folder = if pattern.starts_with('/') { Some("".into()) } else { self.scope.folder.clone() };
        let Some(folder) = folder.filter(|_| !pattern.contains(UNKNOWN)) else { return Vec::new() };
        // To the shell `**` is `*` unless it is told otherwise, and a walk of the whole tree would be slow.
        let full =
            std::path::Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern.replace("**", "*"));
        let options = glob::MatchOptions {
            require_literal_leading_dot: !pattern.contains("/.") && !pattern.starts_with('.'),
            ..glob::MatchOptions::new()
        };
        let found = glob::glob_with(&full.to_string_lossy(), options).into_iter().flatten().flatten();
        found
            .take(MATCH_LIMIT)
            .map(|path| path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy().into())
            .collect()
    }
}

/// The words that `a{b,c}` stands for.
fn braces(word: &str) -> Vec<String> {
    let is_plain_list = word.len() <= SHORT && word.contains(',') && (1..=4).contains(&word.matches('{').count());
    let parsed = is_plain_list.then(|| word::parse_brace_expansions(word, &ParserOptions::default()).ok()?).flatten();
    parsed.map_or_else(|| vec![word.into()], |parts| spell(&parts))
}

fn spell(parts: &[BraceExpressionOrText]) -> Vec<String> {
    let member = |member: &BraceExpressionMember| match member {
        BraceExpressionMember::Child(parts) => spell(parts),
        _ => vec![UNKNOWN.into()],
    };
    parts.iter().fold(vec![String::new()], |heads, part| {
        let tails = match part {
            BraceExpressionOrText::Text(text) => vec![text.clone()],
            BraceExpressionOrText::Expr(members) => members.iter().flat_map(member).collect(),
        };
        heads.iter().flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}"))).take(MATCH_LIMIT).collect()
    })
}
