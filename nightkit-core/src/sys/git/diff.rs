//! What differs between two trees.

use std::path::PathBuf;

use super::{Repo, as_path, fields};
use crate::Result;

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ChangeKind {
    Added,
    Changed,
    Removed,
}

impl ChangeKind {
    /// The word for it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Changed => "changed",
            Self::Removed => "removed",
        }
    }
}

/// One file that differs. A renamed file is one removed and one added.
#[derive(Clone, Debug)]
pub struct Change {
    /// From the top of the trees.
    pub path: PathBuf,
    /// What happened to it.
    pub kind: ChangeKind,
    /// The lines added. A binary file has none.
    pub added: u64,
    /// The lines removed.
    pub removed: u64,
}

impl Repo {
    /// The files that differ between two trees.
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        // Attributes come from the older tree, or a new `* -diff` would make every file count for no lines.
        let diff = self
            .git("diff-tree -r -z --no-renames --raw --numstat")
            .env("GIT_ATTR_SOURCE", from);
        let output = diff.arg(from).arg(to).bytes()?;
        let (mut fields, mut changes) = (fields(&output).peekable(), Vec::new());
        while let Some(raw) = fields.next_if(|field| field.starts_with(b":")) {
            let kind = match raw.last() {
                Some(b'A') => ChangeKind::Added,
                Some(b'D') => ChangeKind::Removed,
                _ => ChangeKind::Changed,
            };
            changes.extend(fields.next().map(|path| Change {
                path: as_path(path).into(),
                kind,
                added: 0,
                removed: 0,
            }));
        }
        for (change, counts) in changes.iter_mut().zip(fields) {
            let mut counts = counts
                .split(|&byte| byte == b'\t')
                .map(|count| str::from_utf8(count).ok()?.parse().ok());
            change.added = counts.next().flatten().unwrap_or(0);
            change.removed = counts.next().flatten().unwrap_or(0);
        }
        Ok(changes)
    }
}
