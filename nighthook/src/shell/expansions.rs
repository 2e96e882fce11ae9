//! The expansions that hold no commands: braces, wildcards and arithmetic.

use std::path::Path;

use brush_parser::ParserOptions;
use brush_parser::ast::{ArithmeticExpr, ArithmeticTarget, BinaryOperator};
use brush_parser::word::{self, BraceExpressionMember, BraceExpressionOrText};

use super::scope::{ShellScope, UNKNOWN};

/// The most words that braces or a wildcard are expanded to.
const WORD_LIMIT: usize = 1000;
/// Longer braces and arithmetic are not worked out.
const LENGTH_LIMIT: usize = 256;
/// Nor is a word with more pairs of braces.
const BRACE_LIMIT: usize = 4;

/// The words that `a{b,c}` stands for.
pub fn braces(word: &str) -> Vec<String> {
    let has_list = word.contains(',') && word.contains('{');
    if has_list
        && word.len() <= LENGTH_LIMIT
        && word.matches('{').count() <= BRACE_LIMIT
        && let Ok(Some(parts)) = word::parse_brace_expansions(word, &ParserOptions::default())
    {
        return combinations(&parts);
    }
    vec![word.into()]
}

fn combinations(parts: &[BraceExpressionOrText]) -> Vec<String> {
    let mut words = vec![String::new()];
    for part in parts {
        let endings = alternatives(part);
        words = words
            .iter()
            .flat_map(|word| endings.iter().map(move |ending| format!("{word}{ending}")))
            .take(WORD_LIMIT)
            .collect();
    }
    words
}

fn alternatives(part: &BraceExpressionOrText) -> Vec<String> {
    let members = match part {
        BraceExpressionOrText::Text(text) => return vec![text.clone()],
        BraceExpressionOrText::Expr(members) => members,
    };
    let mut words = Vec::new();
    for member in members {
        match member {
            BraceExpressionMember::Child(parts) => words.extend(combinations(parts)),
            // A sequence, such as `{1..9}`.
            _ => words.push(UNKNOWN.into()),
        }
    }
    words
}

/// The files that `pattern` matches.
pub fn wildcard(pattern: &str, scope: &ShellScope) -> Vec<String> {
    if pattern.contains(UNKNOWN) {
        return Vec::new();
    }
    let folder = if pattern.starts_with('/') {
        Path::new("")
    } else if let Some(folder) = &scope.folder {
        folder
    } else {
        return Vec::new();
    };
    let escaped_folder = glob::Pattern::escape(&folder.to_string_lossy());
    // To the shell `**` is `*` unless it is told otherwise, and a walk of the whole tree is slow.
    let full_pattern = Path::new(&escaped_folder).join(pattern.replace("**", "*"));
    let names_hidden_files = pattern.starts_with('.') || pattern.contains("/.");
    let options = glob::MatchOptions {
        require_literal_leading_dot: !names_hidden_files,
        ..glob::MatchOptions::new()
    };
    let Ok(found) = glob::glob_with(&full_pattern.to_string_lossy(), options) else {
        return Vec::new();
    };
    let mut files = Vec::new();
    for path in found.flatten().take(WORD_LIMIT) {
        let relative = path.strip_prefix(folder).unwrap_or(&path);
        files.push(relative.to_string_lossy().into_owned());
    }
    files
}

/// The value of `expression`, if it has only numbers, known variables and `+ - * /`.
pub fn arithmetic(expression: &str, scope: &ShellScope) -> Option<i64> {
    if expression.len() > LENGTH_LIMIT {
        return None;
    }
    evaluate(&brush_parser::arithmetic::parse(expression).ok()?, scope)
}

fn evaluate(expression: &ArithmeticExpr, scope: &ShellScope) -> Option<i64> {
    match expression {
        ArithmeticExpr::Literal(number) => Some(*number),
        ArithmeticExpr::Reference(ArithmeticTarget::Variable(name)) => {
            scope.variable(name).parse().ok()
        }
        ArithmeticExpr::BinaryOp(operator, left, right) => {
            let left = evaluate(left, scope)?;
            let right = evaluate(right, scope)?;
            match operator {
                BinaryOperator::Add => left.checked_add(right),
                BinaryOperator::Subtract => left.checked_sub(right),
                BinaryOperator::Multiply => left.checked_mul(right),
                BinaryOperator::Divide => left.checked_div(right),
                _ => None,
            }
        }
        _ => None,
    }
}
