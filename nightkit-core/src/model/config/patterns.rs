//! The config's two kinds of pattern: globs for paths, and regular expressions for output.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

/// Globs from the project's folder. `*` stays within a folder, and a glob that names a folder covers all in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Globs {
    sources: Vec<String>,
    /// Compiled on first use, since most calls of most tools match nothing.
    set: OnceLock<GlobSet>,
}

fn globs(source: &str) -> Result<[Glob; 2], globset::Error> {
    let glob = |source: &str| GlobBuilder::new(source).literal_separator(true).build();
    Ok([glob(source)?, glob(&format!("{source}/**"))?])
}

impl TryFrom<Vec<String>> for Globs {
    type Error = String;
    fn try_from(given: Vec<String>) -> Result<Self, String> {
        let tidy = |given: &String| {
            let source = given.trim().trim_start_matches("./").trim_matches('/');
            if source.is_empty()
                || source.starts_with(['!', '~'])
                || source.split('/').any(|part| part == "..")
            {
                return Err(format!(
                    "`{given}` is no pattern of files in the project; write one such as \"tests/**\""
                ));
            }
            if source.len() > 500 {
                return Err("a pattern may have at most 500 characters".into());
            }
            let source = if source == "." { "**" } else { source };
            globs(source)
                .map(|_| source.to_owned())
                .map_err(|error| error.to_string())
        };
        Ok(Self {
            sources: given.iter().map(tidy).collect::<Result<_, _>>()?,
            set: OnceLock::new(),
        })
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
    pub(super) fn and(&self, others: &Self) -> Self {
        Self {
            sources: [&self.sources[..], &others.sources].concat(),
            set: OnceLock::new(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// Whether any glob covers `path`.
    pub fn covers(&self, path: impl AsRef<Path>) -> bool {
        !self.is_empty() && self.set().is_match(path)
    }

    /// The globs that cover none of `paths`.
    pub(crate) fn idle<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut used = vec![false; self.sources.len()];
        paths
            .flat_map(|path| self.set().matches(path))
            .for_each(|index| used[index / 2] = true);
        self.sources
            .iter()
            .zip(used)
            .filter(|(_, used)| !used)
            .map(|(source, _)| source.clone())
            .collect()
    }

    /// For each glob, the path that it spells out before its first wildcard. Nothing outside these can match.
    pub fn stems(&self) -> Vec<PathBuf> {
        let literal = |part: &&str| !part.contains(['*', '?', '[', '{', '\\']);
        self.sources
            .iter()
            .map(|source| source.split('/').take_while(literal).collect())
            .collect()
    }

    fn set(&self) -> &GlobSet {
        self.set.get_or_init(|| {
            let all = self
                .sources
                .iter()
                .flat_map(|source| globs(source).expect("it parsed when it was read"));
            GlobSet::new(all).expect("the config is too small to outgrow a glob set")
        })
    }
}

/// A regular expression whose syntax has been checked. Only the tool that uses it compiles it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Expression(pub String);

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
