//! Merging commits and files, away from any work tree.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::command::{as_path, fields, scratch_folder};
use super::entries::{self, Entry};
use super::index::Index;
use super::repo::Repo;
use super::version::Version;
use crate::model::ids::{CommitId, TreeId};
use crate::{Context, Error, Result};

/// The first git that has `merge-tree --write-tree`.
const HAS_MERGE_TREE: Version = Version(2, 38);

/// What two lines of work give together.
pub enum Merge {
    /// This tree.
    Clean(TreeId),
    /// A conflict in these files.
    Conflict(Vec<PathBuf>),
}

impl Repo {
    /// Merges two commits.
    pub fn merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<Merge> {
        if self.version()? < HAS_MERGE_TREE {
            return self.merge_file_by_file(ours, theirs);
        }
        let merge = self.git("merge-tree --write-tree --name-only --no-messages -z");
        let output = merge.arg(ours).arg(theirs).outcome()?;
        let mut fields = fields(&output.stdout);
        let tree = String::from_utf8_lossy(fields.next().unwrap_or_default());
        if output.status.success() {
            return Ok(Merge::Clean(TreeId::from(&*tree)));
        }
        Ok(Merge::Conflict(
            fields.map(|path| as_path(path).to_owned()).collect(),
        ))
    }

    /// It follows no renames, so a file that one side moved and the other changed is a conflict.
    fn merge_file_by_file(&self, ours: &CommitId, theirs: &CommitId) -> Result<Merge> {
        let base = self.git("merge-base").arg(ours).arg(theirs).text()?;
        let index = Index::empty(self)?;
        let read = index.git("read-tree -i -m --aggressive");
        read.arg(base).arg(ours).arg(theirs).run()?;

        // Each path has its base, our side and their side, in that order, as far as they exist.
        let mut unmerged = BTreeMap::<PathBuf, Vec<Entry>>::new();
        let listed = index.git("ls-files -z --unmerged").bytes()?;
        for (path, [mode, id, _stage]) in fields(&listed).filter_map(entries::split_line) {
            let sides = unmerged.entry(path.into()).or_default();
            sides.push(Entry::new(path, mode, id));
        }
        let mut merged = Vec::new();
        let mut conflicts = Vec::new();
        for (path, sides) in unmerged {
            match self.merge_sides(&sides)? {
                Some(entry) => merged.push(entry),
                None => conflicts.push(path),
            }
        }
        if !conflicts.is_empty() {
            return Ok(Merge::Conflict(conflicts));
        }
        index.insert(&merged)?;
        Ok(Merge::Clean(index.write()?.whole))
    }

    fn merge_sides(&self, sides: &[Entry]) -> Result<Option<Entry>> {
        let [base, ours, theirs] = sides else {
            return Ok(None);
        };
        if !sides.iter().all(Entry::is_regular_file) {
            return Ok(None);
        }
        let blobs = self.blobs(sides)?;
        let Some(bytes) = self.merge_bytes(&blobs[1], &blobs[0], &blobs[2])? else {
            return Ok(None);
        };
        let mode = if ours.mode == base.mode {
            &theirs.mode
        } else {
            &ours.mode
        };
        Ok(Some(Entry::new(
            &base.path,
            mode,
            &self.store_blob(&bytes)?,
        )))
    }

    /// Both sides' changes to `base` together, unless they conflict.
    pub(super) fn merge_bytes(
        &self,
        ours: &[u8],
        base: &[u8],
        theirs: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        let scratch = scratch_folder()?;
        let mut merge = self.git("merge-file -q -p");
        for (name, bytes) in [("ours", ours), ("base", base), ("theirs", theirs)] {
            let copy = scratch.path().join(name);
            fs::write(&copy, bytes).context("write", &copy)?;
            merge = merge.arg(copy);
        }
        match merge.bytes() {
            Ok(merged) => Ok(Some(merged)),
            // Its exit code is the number of conflicts, and it refuses a binary file.
            Err(Error::Git { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
