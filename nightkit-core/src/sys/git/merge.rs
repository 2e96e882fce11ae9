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

/// The tree of a merge, with markers in the files that conflict.
pub struct MarkedTree {
    /// From the top of the repository.
    pub tree: TreeId,
    /// The files that conflict. One that is binary, or that a side removed, has no markers.
    pub conflicts: Vec<PathBuf>,
}

struct MergedFile {
    entry: Option<Entry>,
    has_conflict: bool,
}

/// What `merge-file` made of three versions.
enum MergedBytes {
    Clean(Vec<u8>),
    WithMarkers(Vec<u8>),
    Binary,
}

impl Repo {
    /// Merges two commits.
    pub fn merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<Merge> {
        let MarkedTree { tree, conflicts } = self.merge_with_markers(ours, theirs)?;
        if conflicts.is_empty() {
            Ok(Merge::Clean(tree))
        } else {
            Ok(Merge::Conflict(conflicts))
        }
    }

    /// The same, for somebody who is to resolve the conflicts. Each marker names its commit.
    pub(super) fn merge_with_markers(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
    ) -> Result<MarkedTree> {
        if self.version()? < HAS_MERGE_TREE {
            return self.merge_file_by_file(ours, theirs);
        }
        let merge = self.git("merge-tree --write-tree --name-only --no-messages -z");
        let output = merge.arg(ours).arg(theirs).outcome()?;
        let mut fields = fields(&output.stdout);
        let tree = String::from_utf8_lossy(fields.next().unwrap_or_default());
        let mut conflicts: Vec<PathBuf> = fields.map(|path| as_path(path).to_owned()).collect();
        // Some conflicts are of a whole folder, and name no file.
        if !output.status.success() && conflicts.is_empty() {
            conflicts.push(".".into());
        }
        Ok(MarkedTree {
            tree: TreeId::from(&*tree),
            conflicts,
        })
    }

    /// It follows no renames, so a file that one side moved and the other changed is a conflict.
    fn merge_file_by_file(&self, ours: &CommitId, theirs: &CommitId) -> Result<MarkedTree> {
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
            let file = self.merge_sides(&sides, [ours, theirs])?;
            merged.extend(file.entry);
            if file.has_conflict {
                conflicts.push(path);
            }
        }
        index.insert(&merged)?;
        let tree = index.write()?.whole;
        Ok(MarkedTree { tree, conflicts })
    }

    /// What cannot be merged line by line stays as the last side has it.
    fn merge_sides(
        &self,
        sides: &[Entry],
        [our_name, their_name]: [&CommitId; 2],
    ) -> Result<MergedFile> {
        let last_side = MergedFile {
            entry: sides.last().cloned(),
            has_conflict: true,
        };
        let [base, ours, theirs] = sides else {
            return Ok(last_side);
        };
        if !sides.iter().all(Entry::is_regular_file) {
            return Ok(last_side);
        }
        let blobs = self.blobs(sides)?;
        let versions = [
            (&**our_name, &*blobs[1]),
            ("base", &blobs[0]),
            (their_name, &blobs[2]),
        ];
        let merged = self.merge_versions(versions)?;
        let (MergedBytes::Clean(bytes) | MergedBytes::WithMarkers(bytes)) = &merged else {
            return Ok(last_side);
        };
        let mode = if ours.mode == base.mode {
            &theirs.mode
        } else {
            &ours.mode
        };
        Ok(MergedFile {
            entry: Some(Entry::new(&base.path, mode, &self.store_blob(bytes)?)),
            has_conflict: !matches!(merged, MergedBytes::Clean(_)),
        })
    }

    /// Both sides' changes to `base` together, unless they conflict.
    pub(super) fn merge_bytes(
        &self,
        ours: &[u8],
        base: &[u8],
        theirs: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        match self.merge_versions([("ours", ours), ("base", base), ("theirs", theirs)])? {
            MergedBytes::Clean(bytes) => Ok(Some(bytes)),
            MergedBytes::WithMarkers(_) | MergedBytes::Binary => Ok(None),
        }
    }

    /// Merges our version, the base and theirs, each with its name for the markers.
    fn merge_versions(&self, versions: [(&str, &[u8]); 3]) -> Result<MergedBytes> {
        let scratch = scratch_folder()?;
        let mut merge = self.git("merge-file -q");
        for (name, _) in versions {
            merge = merge.arg("-L").arg(name);
        }
        for (name, bytes) in versions {
            let copy = scratch.path().join(name);
            fs::write(&copy, bytes).context("write", &copy)?;
            merge = merge.arg(copy);
        }
        let outcome = merge.run();
        // The result replaces our version.
        let (our_name, our_bytes) = versions[0];
        let result = scratch.path().join(our_name);
        let bytes = fs::read(&result).context("read", &result)?;
        match outcome {
            Ok(()) => Ok(MergedBytes::Clean(bytes)),
            // Its exit code is the number of conflicts, and it refuses a binary file.
            Err(Error::Git { .. }) if bytes == our_bytes => Ok(MergedBytes::Binary),
            Err(Error::Git { .. }) => Ok(MergedBytes::WithMarkers(bytes)),
            Err(error) => Err(error),
        }
    }
}
