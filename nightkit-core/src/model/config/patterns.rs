//! The config's two kinds of pattern: globs for paths, and regular expressions for output.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// Globs from the project's folder. `*` stays within a folder, and a glob that names a folder
/// covers all in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Globs {
    sources: Vec<String>,
    /// Compiled on first use, since most calls of most tools match nothing.
    sets: OnceLock<Vec<GlobSet>>,
}

/// The most bytes that a pattern may have.
const PATTERN_LIMIT: usize = 500;
const BRACE_LIMIT: usize = 20;
/// So many patterns within those limits always compile together.
const PATTERNS_PER_SET: usize = 20;
/// See [`parse`].
const GLOBS_PER_PATTERN: usize = 2;

/// The globs that a pattern stands for: what it names, and all within that.
fn parse(pattern: &str) -> Result<[Glob; GLOBS_PER_PATTERN], globset::Error> {
    let glob = |text: &str| GlobBuilder::new(text).literal_separator(true).build();
    Ok([glob(pattern)?, glob(&format!("{pattern}/**"))?])
}

/// A pattern in its simplest spelling, or what is wrong with it.
fn normalize(given: &str) -> Result<String, String> {
    let pattern = given.trim().trim_start_matches("./").trim_matches('/');
    let leaves_the_project =
        pattern.starts_with('~') || pattern.split('/').any(|part| part == "..");
    if pattern.is_empty() || pattern.starts_with('!') || leaves_the_project {
        return Err(format!(
            "`{given}` is no pattern of files in the project; write one such as \"tests/**\""
        ));
    }
    if pattern.len() > PATTERN_LIMIT {
        return Err(format!(
            "a pattern may have at most {PATTERN_LIMIT} characters"
        ));
    }
    if pattern.matches('{').count() > BRACE_LIMIT {
        return Err(format!("a pattern may have at most {BRACE_LIMIT} braces"));
    }
    let pattern = if pattern == "." { "**" } else { pattern };
    parse(pattern).map_err(|error| error.to_string())?;
    Ok(pattern.to_owned())
}

/// The path that `pattern` spells out before its first wildcard.
fn stem(pattern: &str) -> PathBuf {
    pattern
        .split('/')
        .take_while(|part| !part.contains(['*', '?', '[', '{', '\\']))
        .collect()
}

impl TryFrom<Vec<String>> for Globs {
    type Error = String;

    fn try_from(given: Vec<String>) -> Result<Self, String> {
        let mut globs = Self::default();
        for pattern in &given {
            globs.sources.push(normalize(pattern)?);
        }
        Ok(globs)
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Self {
        globs.sources
    }
}

impl Globs {
    /// The globs as they were written.
    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    /// These globs and `others`.
    pub(crate) fn and(&self, others: &Self) -> Self {
        Self {
            sources: [&self.sources[..], &others.sources].concat(),
            sets: OnceLock::new(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// Whether any glob covers `path`.
    pub fn covers(&self, path: impl AsRef<Path>) -> bool {
        self.sets().iter().any(|set| set.is_match(&path))
    }

    /// The globs that cover none of `paths`.
    pub(crate) fn idle<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut is_used = vec![false; self.sources.len()];
        for path in paths {
            for (set, is_used) in self.sets().iter().zip(is_used.chunks_mut(PATTERNS_PER_SET)) {
                for glob_index in set.matches(path) {
                    is_used[glob_index / GLOBS_PER_PATTERN] = true;
                }
            }
        }
        let mut unused = Vec::new();
        for (index, source) in self.sources.iter().enumerate() {
            if !is_used[index] {
                unused.push(source.clone());
            }
        }
        unused
    }

    /// For each glob, the path that it spells out before its first wildcard. Nothing outside these
    /// can match.
    pub fn stems(&self) -> Vec<PathBuf> {
        self.sources.iter().map(|source| stem(source)).collect()
    }

    fn sets(&self) -> &[GlobSet] {
        self.sets.get_or_init(|| {
            let sets = self.sources.chunks(PATTERNS_PER_SET).map(compile);
            sets.map(|set| set.expect("the patterns were within the limits"))
                .collect()
        })
    }
}

fn compile(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let mut all = Vec::new();
    for pattern in patterns {
        all.extend(parse(pattern)?);
    }
    GlobSet::new(all)
}

/// A regular expression whose syntax has been checked. Only the tool that uses it compiles it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Expression(pub String);

impl Expression {
    /// Compiles it for a check's output, in which `^` and `$` match at each line.
    pub fn compile(&self) -> Result<Regex, regex::Error> {
        RegexBuilder::new(&self.0)
            .multi_line(true)
            .crlf(true)
            .build()
    }
}

impl TryFrom<String> for Expression {
    type Error = String;
    fn try_from(source: String) -> Result<Self, String> {
        match regex_syntax::ast::parse::Parser::new().parse(&source) {
            Ok(_) => Ok(Self(source)),
            Err(error) => Err(format!(
                "`{source}` is not a regular expression: {}",
                error.kind()
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_lists_that_are_taken_can_be_matched() {
        let nested = format!("{}{}", "{a,".repeat(20), "}".repeat(20));
        for pattern in ["?*".repeat(250), "[^a]".repeat(125), nested] {
            let globs = Globs::try_from(vec![pattern; 50]).unwrap();
            assert!(!globs.covers("b"));
        }
    }

    fn globs(patterns: &[&str]) -> Globs {
        let patterns: Vec<String> = patterns.iter().map(|&pattern| pattern.into()).collect();
        Globs::try_from(patterns).unwrap()
    }

    #[test]
    fn a_folder_covers_all_in_it_and_a_star_stays_in_one() {
        let globs = globs(&["./tests/", "src/*.rs"]);
        assert!(globs.covers("tests/a/b.py"));
        assert!(globs.covers("src/a.rs"));
        assert!(!globs.covers("src/a/b.rs"));
        assert_eq!(globs.stems(), [Path::new("tests"), Path::new("src")]);
    }

    #[test]
    fn a_pattern_that_cannot_name_files_of_the_project_is_refused() {
        for pattern in ["", "/", "!a", "~/a", "a/../b", "a[", &"a".repeat(501)] {
            assert!(normalize(pattern).is_err(), "{pattern}");
        }
        assert_eq!(normalize(" . ").unwrap(), "**");
    }

    #[test]
    fn a_pattern_that_covers_nothing_is_idle() {
        let globs = globs(&["tests", "spec", "Makefile"]);
        assert_eq!(globs.idle(["tests/a", "Makefile"].into_iter()), ["spec"]);
    }
}
