//! What differs between two trees.

use std::path::PathBuf;

use super::command::{as_path, fields, scratch_folder};
use super::index::Index;
use super::repo::Repo;
use super::version::Version;
use crate::Result;
use crate::model::ids::TreeId;
use crate::model::tree::{Change, ChangeKind};

const DIFF: &str = "diff-tree -r -z --no-renames --raw --numstat";
/// The first git that knows `GIT_ATTR_SOURCE`.
const HAS_ATTRIBUTE_SOURCE: Version = Version(2, 41);

impl Repo {
    /// The files that differ between two trees.
    pub fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        let diff = self.git(DIFF);
        // Attributes come from the older tree, or a new `* -diff` would make every file count for
        // no lines.
        let output = diff
            .env("GIT_ATTR_SOURCE", from)
            .arg(from)
            .arg(to)
            .bytes()?;
        let has_binary_file = memchr::memmem::find(&output, b"\0-\t-\t").is_some();
        if has_binary_file && self.version()? < HAS_ATTRIBUTE_SOURCE {
            return self.changes_by_old_git(from, to);
        }
        Ok(parse_changes(&output))
    }

    /// An older git reads attributes from the work tree, and failing that from the index. So it gets
    /// an empty work tree, and the older tree for an index.
    fn changes_by_old_git(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        let index = Index::of_tree(self, from)?;
        let empty = scratch_folder()?;
        let diff = index.git(DIFF).in_folder(empty.path());
        let diff = diff
            .env("GIT_DIR", self.git_folder()?)
            .env("GIT_WORK_TREE", empty.path());
        Ok(parse_changes(&diff.arg(from).arg(to).bytes()?))
    }

    /// The paths of `changes` between two of the project's trees, from the top of the repository.
    pub fn paths_of(&self, changes: &[Change]) -> Vec<PathBuf> {
        let paths = changes.iter().map(|change| self.prefix.join(&change.path));
        paths.collect()
    }

    /// The tree of `revision`, from the top of the repository.
    pub fn whole_tree_of(&self, revision: &str) -> Result<TreeId> {
        let parse = self.git("rev-parse --verify --end-of-options");
        Ok(parse.arg(format!("{revision}^{{tree}}")).text()?.into())
    }
}

/// First come a status and a path for each file, and then the counts of lines in the same order.
fn parse_changes(output: &[u8]) -> Vec<Change> {
    let mut fields = fields(output).peekable();
    let mut changes = Vec::new();
    while let Some(status) = fields.next_if(|field| field.starts_with(b":"))
        && let Some(path) = fields.next()
    {
        let kind = match status.last() {
            Some(b'A') => ChangeKind::Added,
            Some(b'D') => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        };
        changes.push(Change {
            path: as_path(path).into(),
            kind,
            added: 0,
            removed: 0,
        });
    }
    for (change, counts) in changes.iter_mut().zip(fields) {
        let mut counts = counts.split(|&byte| byte == b'\t');
        change.added = counts.next().and_then(parse_count).unwrap_or(0);
        change.removed = counts.next().and_then(parse_count).unwrap_or(0);
    }
    changes
}

/// A binary file has a dash instead.
fn parse_count(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}
