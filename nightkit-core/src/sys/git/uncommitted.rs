//! The person's uncommitted work: what it is, and whether the night has wiped any of it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::command::{as_path, fields, status_paths};
use super::copies::{BULK, COPY_LIMIT, Copies};
use super::images::Images;
use super::index::Tree;
use super::repo::Repo;
use super::stand_in;
use crate::Result;
use crate::base::clock::Time;
use crate::model::ids::CommitId;
use crate::model::tree::SavedTree;

/// The files that differ from `HEAD`, from the project's folder.
#[derive(Default)]
pub struct Uncommitted {
    /// All of them.
    pub files: Vec<PathBuf>,
    /// Those that stay out of git's objects, by their name or their size.
    pub kept_out_of_git: Vec<PathBuf>,
    /// Those that are too large for any copy.
    pub too_large: Vec<PathBuf>,
    /// The size of those that go into git's objects.
    pub bytes_for_git: u64,
}

impl Repo {
    /// What is uncommitted, beside the kit's own files and those of `left_out`. It stores nothing.
    pub fn uncommitted(&self, left_out: &[PathBuf]) -> Result<Uncommitted> {
        let status = self.git("status --porcelain -z --no-renames --untracked-files=all --");
        let listed = status.arg(self.pathspec()).bytes()?;
        let mut found = Uncommitted::default();
        for from_top in status_paths(&listed).filter(|path| !self.is_own(path, left_out)) {
            let path = from_top.strip_prefix(&self.prefix).unwrap_or(from_top);
            let size = self.size_of(from_top);
            if size > COPY_LIMIT {
                found.too_large.push(path.into());
            } else if size >= BULK || stand_in::is_named_like_a_secret(path) {
                found.kept_out_of_git.push(path.into());
            } else {
                found.bytes_for_git += size;
            }
            found.files.push(path.into());
        }
        Ok(found)
    }

    /// Whether the repository at `folder` within this one, from the top, has uncommitted work.
    pub fn has_uncommitted_work_in(&self, folder: &Path) -> Result<bool> {
        let status = self.inner(folder).git("status --porcelain");
        Ok(!status.bytes()?.is_empty())
    }

    /// Whether `HEAD` was committed after `time`.
    pub(crate) fn has_commit_after(&self, time: Time) -> Result<bool> {
        let ask = self.git("rev-list -1 --ignore-missing --max-age");
        let ask = ask.arg((time.timestamp() + 1).to_string());
        Ok(!ask.arg("HEAD").arg("--").text()?.is_empty())
    }

    /// The commit from which the work in `saved` was uncommitted.
    pub(crate) fn base_of_uncommitted(&self, saved: &SavedTree) -> Result<CommitId> {
        if let Some(head) = &saved.head {
            return Ok(head.clone());
        }
        let empty = self.git("mktree").text()?.into();
        self.commit_tree(&empty, &[], "No commit")
    }

    /// The files, from the top, in which little or nothing is left of the work that was uncommitted
    /// at `start`. Work that has been built on or moved is still there.
    pub(crate) fn wiped_since(&self, start: &SavedTree, now: &Tree) -> Result<Vec<PathBuf>> {
        let mut suspects = self.shrunk_since(start)?;
        let mut changed = Vec::new();
        if now.id != start.tree {
            let uncommitted = self.uncommitted_in(start)?;
            if !uncommitted.is_empty() {
                changed = self.changed_paths(&start.commit, &now.whole)?;
            }
            suspects.extend(
                changed
                    .iter()
                    .filter(|path| uncommitted.contains(*path))
                    .cloned(),
            );
        }
        // Bulk that is still bulk is taken to be there, and is not read.
        suspects.retain(|path| self.size_of(path) < BULK);
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let suspects = Vec::from_iter(suspects);
        let committed = self.checked_out(&self.base_of_uncommitted(start)?, &suspects)?;
        let persons = self.kept_images(&start.commit, &suspects)?;
        // The work may have moved to any file that has changed.
        let present = self.small_files(changed.iter().chain(&suspects))?;
        let present_lines: HashSet<&[u8]> = present.values().flat_map(|file| lines(file)).collect();

        let mut wiped = Vec::new();
        for path in &suspects {
            let is_wiped = match bytes_in(&persons, path) {
                Some(persons) => {
                    let committed = bytes_in(&committed, path).unwrap_or_default();
                    let now = present.get(path).map(Vec::as_slice);
                    now.is_some_and(|now| is_undone(committed, persons, now))
                        || is_mostly_gone(committed, persons, &present_lines)
                }
                // There is no copy of it.
                None => !self.top.join(path).exists(),
            };
            if is_wiped {
                wiped.push(path.clone());
            }
        }
        Ok(wiped)
    }

    /// The files in which `start` has work that its commit lacks.
    fn uncommitted_in(&self, start: &SavedTree) -> Result<HashSet<PathBuf>> {
        let base = self.base_of_uncommitted(start)?;
        let diff = self.git("diff-tree -r -z --no-renames --name-only --diff-filter=d");
        let diff = diff.arg(base).arg(&start.commit).arg("--");
        let listed = diff.arg(self.pathspec()).bytes()?;
        Ok(fields(&listed).map(|name| as_path(name).into()).collect())
    }

    /// The files that had more in them at `start` than git keeps, such as a notebook's outputs, and
    /// that are still there and smaller.
    fn shrunk_since(&self, start: &SavedTree) -> Result<BTreeSet<PathBuf>> {
        let mut shrunk = BTreeSet::new();
        let copies = Copies::of(self)?;
        if copies.is_empty() {
            return Ok(shrunk);
        }
        for (path, name) in self.copied_files(&start.commit)? {
            let copy = copies.find(&name).and_then(|copy| copy.metadata().ok());
            if copy.is_some_and(|copy| self.size_of(&path) < copy.len()) && self.has_file_at(&path)
            {
                shrunk.insert(path);
            }
        }
        Ok(shrunk)
    }

    fn size_of(&self, path: &Path) -> u64 {
        let metadata = self.top.join(path).symlink_metadata();
        metadata.map_or(0, |file| file.len())
    }

    /// The bytes of those of the files at `paths` that exist and are no bulk.
    fn small_files<'a>(
        &self,
        paths: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<HashMap<&'a PathBuf, Vec<u8>>> {
        let mut files = HashMap::new();
        for path in paths.filter(|path| self.size_of(path) < BULK) {
            if let Some(image) = self.image_at(path)? {
                files.insert(path, image.bytes);
            }
        }
        Ok(files)
    }
}

fn bytes_in<'a>(images: &'a Images, path: &Path) -> Option<&'a [u8]> {
    Some(&images.get(path)?.as_ref()?.bytes)
}

/// Whether a file that the person had changed is as it was committed again.
fn is_undone(committed: &[u8], persons: &[u8], now: &[u8]) -> bool {
    lines(now).eq(lines(committed)) && !lines(persons).eq(lines(committed))
}

/// The lines that say something, without their indent. A lone bracket could be anybody's.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let says_something = |line: &&[u8]| line.iter().any(|byte| !byte.is_ascii_punctuation());
    let all = text.split(|&byte| byte == b'\n');
    all.map(<[u8]>::trim_ascii).filter(says_something)
}

/// Whether less than a quarter is `present` of the lines that the person added to `committed`.
fn is_mostly_gone(committed: &[u8], persons: &[u8], present: &HashSet<&[u8]>) -> bool {
    let old: HashSet<&[u8]> = lines(committed).collect();
    let added: HashSet<&[u8]> = lines(persons).filter(|line| !old.contains(line)).collect();
    added.intersection(present).count() * 4 < added.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_was_built_on_is_not_gone() {
        let is_gone = |present: &str| {
            let present = lines(present.as_bytes()).collect();
            is_mostly_gone(b"old\n", b"old\nif a {\n  b\n}\n", &present)
        };
        assert!(is_gone("old\nthe agent's {\n}\n"));
        assert!(!is_gone("old\nif a {\n    b\n    c\n}\n"));
        assert!(!is_gone("if not a {\nb\n}\n"));
    }
}
