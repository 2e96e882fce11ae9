//! The crate's one engine for regular expressions. It is the gate's too, so `limit_patterns` and
//! `expect` read alike.

use regex::Regex;

/// Compiles a pattern that is part of the program.
pub fn pattern(source: &'static str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}
