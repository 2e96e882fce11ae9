//! What differs between two trees as a person sees it, to whom a moved file is one change.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::Result;
use crate::model::ids::TreeId;
use crate::model::tree::{Change, ChangeKind};
use crate::sys::git::{self, Repo};

/// A change, which for a renamed file has its new path and counts only the lines that differ.
pub struct FileChange {
    /// What happened.
    pub change: Change,
    /// The path that it had, if that was another.
    pub renamed_from: Option<PathBuf>,
}

/// As [`Repo::changes`], with each rename as one change.
pub fn changes(repo: &Repo, from: &TreeId, to: &TreeId) -> Result<Vec<FileChange>> {
    let plain = repo.changes(from, to)?;
    let has = |kind| plain.iter().any(|change| change.kind == kind);
    let mut renames = HashMap::new();
    if has(ChangeKind::Added) && has(ChangeKind::Removed) {
        renames = renames_by_new_path(repo, from, to)?;
    }
    let old_paths: HashSet<PathBuf> = renames
        .values()
        .filter_map(|rename| rename.renamed_from.clone())
        .collect();

    let mut all = Vec::new();
    for change in plain {
        if let Some(rename) = renames.remove(&change.path) {
            all.push(rename);
        } else if !old_paths.contains(&change.path) {
            all.push(FileChange {
                change,
                renamed_from: None,
            });
        }
    }
    Ok(all)
}

fn renames_by_new_path(
    repo: &Repo,
    from: &TreeId,
    to: &TreeId,
) -> Result<HashMap<PathBuf, FileChange>> {
    // Past 1,000 files git looks only for exact copies, since the rest takes quadratic time.
    let diff = repo.git("diff-tree -r -z -M -l1000 --diff-filter=R --numstat");
    let output = diff.arg(from).arg(to).bytes()?;
    let mut fields = git::fields(&output);
    let mut renames = HashMap::new();
    while let (Some(counts), Some(old), Some(new)) = (fields.next(), fields.next(), fields.next()) {
        // What git takes for binary has no counts. It stays a removal, so no loss can hide in it.
        let counts = String::from_utf8_lossy(counts);
        let mut numbers = counts.split('\t').map(str::parse);
        let (Some(Ok(added)), Some(Ok(removed))) = (numbers.next(), numbers.next()) else {
            continue;
        };
        let change = Change {
            path: git::as_path(new).into(),
            kind: ChangeKind::Changed,
            added,
            removed,
        };
        let rename = FileChange {
            change,
            renamed_from: Some(git::as_path(old).into()),
        };
        renames.insert(git::as_path(new).into(), rename);
    }
    Ok(renames)
}
