//! Finding a tree's supplement in the files, and making the copies that it needs. Only what has been
//! written since the last survey is read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::command::{as_path, fields, side_by_side};
use super::copies::{BULK, Copies};
use super::entries::Entry;
use super::index::Tree;
use super::repo::Repo;
use super::supplement::{DEFAULT_MODE, Detail, Source, Supplement, folders_above};
use crate::Result;
use crate::model::tree::SavedTree;

/// So few files, if they are small, are read without first asking git whether it filters them.
const FEW_FILES: usize = 200;
/// The attributes with which git changes a file's bytes.
const CONVERSIONS: [&str; 6] = [
    "filter",
    "text",
    "eol",
    "crlf",
    "ident",
    "working-tree-encoding",
];

/// A file of the tree that is on the disk.
struct File {
    entry: Entry,
    metadata: Metadata,
    source: Source,
}

impl File {
    fn changed_at(&self) -> i128 {
        i128::from(self.metadata.ctime()) * 1_000_000_000 + i128::from(self.metadata.ctime_nsec())
    }

    fn may_have_changed_after(&self, time: i128) -> bool {
        let has_whole_seconds = self.metadata.ctime_nsec() == 0;
        self.changed_at() > time || (has_whole_seconds && self.changed_at() == time)
    }
}

/// The last survey, and the files that the tree has changed since.
struct Earlier {
    supplement: Supplement,
    changed: HashSet<PathBuf>,
}

impl Earlier {
    fn source_of(&self, file: &File) -> Option<Source> {
        let is_the_same = !file.may_have_changed_after(self.supplement.newest_change)
            && !self.changed.contains(&file.entry.path);
        is_the_same.then(|| self.supplement.file(&file.entry).source)
    }
}

/// What a survey found.
pub(super) struct Survey {
    pub supplement: Supplement,
    /// Whether the earlier tree was kept with the very same.
    pub is_as_earlier: bool,
}

impl Repo {
    /// Finds the supplement of `tree`, which the ref `kept` is to keep.
    pub(super) fn survey(
        &self,
        tree: &Tree,
        kept: &str,
        earlier: Option<&SavedTree>,
    ) -> Result<Survey> {
        let (mut files, earlier) = side_by_side(
            || self.files_on_disk(tree),
            || self.earlier_survey(tree, earlier),
        )?;
        let stand_ins: HashMap<&PathBuf, &String> =
            HashMap::from_iter(tree.stand_ins.iter().map(|(path, copy)| (path, copy)));
        let changed_since: HashSet<&PathBuf> = tree.changed_since.iter().collect();

        let mut to_read = Vec::new();
        for file in &mut files {
            if let Some(&copy) = stand_ins.get(&file.entry.path) {
                file.source = Source::Copy(copy.clone());
            } else if changed_since.contains(&file.entry.path) {
                file.source = Source::Checkout;
            } else if let Some(source) = earlier.as_ref().and_then(|last| last.source_of(file)) {
                file.source = source;
            } else {
                to_read.push(file);
            }
        }
        self.find_sources(to_read)?;

        let mut copies = Copies::of(self)?;
        for File { entry, source, .. } in &files {
            if let Source::Copy(name) = source
                && !changed_since.contains(&entry.path)
            {
                copies.save(name, &self.top.join(&entry.path), kept)?;
            }
        }
        let mut supplement = self.describe(files);
        // A file that has gone since is no longer on the disk to be described.
        for entry in self.entries_that_changed_since(tree)? {
            if !self.has_file_at(&entry.path) {
                supplement.take_from(None, &[entry]);
            }
        }
        copies.hold(kept, &supplement.copies())?;
        Ok(Survey {
            is_as_earlier: earlier.is_some_and(|earlier| earlier.supplement == supplement),
            supplement,
        })
    }

    fn entries_that_changed_since(&self, tree: &Tree) -> Result<Vec<Entry>> {
        if tree.changed_since.is_empty() {
            return Ok(Vec::new());
        }
        self.entries_at(&tree.whole, &tree.changed_since)
    }

    fn earlier_survey(&self, tree: &Tree, saved: Option<&SavedTree>) -> Result<Option<Earlier>> {
        let Some(saved) = saved else {
            return Ok(None);
        };
        // It only saves time, and git may have let go of it.
        let Ok(Some(supplement)) = self.supplement_of(&saved.commit) else {
            return Ok(None);
        };
        let mut changed = HashSet::new();
        if saved.tree != tree.id {
            changed.extend(self.changed_paths(&saved.commit, &tree.whole)?);
        }
        Ok(Some(Earlier {
            supplement,
            changed,
        }))
    }

    fn files_on_disk(&self, tree: &Tree) -> Result<Vec<File>> {
        let mut files = Vec::new();
        for entry in self.entries(&tree.whole)? {
            if entry.is_regular_file()
                && (!self.is_nested() || entry.path.starts_with(&self.prefix))
                && let Ok(metadata) = fs::symlink_metadata(self.top.join(&entry.path))
                && metadata.is_file()
            {
                files.push(File {
                    entry,
                    metadata,
                    source: Source::Blob,
                });
            }
        }
        Ok(files)
    }

    /// Gives each file whose bytes are not those of its blob another source.
    fn find_sources(&self, mut files: Vec<&mut File>) -> Result<()> {
        let size: u64 = files.iter().map(|file| file.metadata.len()).sum();
        if files.len() > FEW_FILES || size >= BULK {
            files = self.those_that_git_may_change(files)?;
        }
        let paths: Vec<&Path> = files.iter().map(|file| &*file.entry.path).collect();
        let raw_ids = self.raw_ids(&paths)?;
        let (unlike, contents): (Vec<&mut File>, Vec<String>) = files
            .into_iter()
            .zip(raw_ids)
            .filter(|(file, raw_id)| file.entry.id != *raw_id)
            .unzip();
        for (file, name) in unlike.into_iter().zip(self.copy_names(&contents)?) {
            file.source = Source::Copy(name);
        }
        Ok(())
    }

    /// Leaves out the files that no filter touches, and those that Git LFS holds for `HEAD`.
    fn those_that_git_may_change<'a>(&self, files: Vec<&'a mut File>) -> Result<Vec<&'a mut File>> {
        let paths: Vec<&Path> = files.iter().map(|file| &*file.entry.path).collect();
        let ask = self.git("check-attr -z --stdin --all").paths(&paths)?;
        let attributes = ask.bytes()?;
        let attributes: Vec<&[u8]> = attributes.split(|&byte| byte == 0).collect();
        let mut converted = HashSet::new();
        let mut in_lfs = Vec::new();
        for &[path, name, value] in attributes.as_chunks().0 {
            if CONVERSIONS.iter().any(|known| known.as_bytes() == name) {
                converted.insert(as_path(path));
            }
            if name == b"filter" && value == b"lfs" {
                in_lfs.push(as_path(path).to_owned());
            }
        }
        let committed = self.committed_ids(&in_lfs)?;
        let autocrlf = self.git("config -z --get core.autocrlf").raw_answer()?;
        let converts_all = autocrlf.is_some_and(|value| fields(&value).next() != Some(b"false"));

        let mut may_change = Vec::new();
        for file in files {
            if committed.contains(&file.entry.id) {
                file.source = Source::Checkout;
            } else if converts_all || converted.contains(&*file.entry.path) {
                may_change.push(file);
            }
        }
        Ok(may_change)
    }

    fn committed_ids(&self, paths: &[PathBuf]) -> Result<HashSet<String>> {
        if paths.is_empty() || self.head()?.commit.is_none() {
            return Ok(HashSet::new());
        }
        let entries = self.entries_at("HEAD", paths)?;
        Ok(entries.into_iter().map(|entry| entry.id).collect())
    }

    fn describe(&self, files: Vec<File>) -> Supplement {
        let mut supplement = Supplement::new(commonest_mode(&files));
        let mut folders = BTreeSet::new();
        let mut last_folder = None;
        for file in &files {
            supplement.newest_change = supplement.newest_change.max(file.changed_at());
            let detail = Detail {
                mode: file.metadata.mode() & 0o7777,
                source: file.source.clone(),
            };
            supplement.set_file(&file.entry, detail);
            if file.entry.path.parent() != last_folder {
                last_folder = file.entry.path.parent();
                folders.extend(folders_above(&file.entry.path));
            }
        }
        for folder in folders {
            if let Ok(metadata) = self.top.join(&folder).metadata() {
                supplement.set_folder_mode(&folder, metadata.mode() & 0o7777);
            }
        }
        supplement
    }
}

fn commonest_mode(files: &[File]) -> u32 {
    let mut counts = HashMap::<u32, usize>::new();
    for file in files {
        *counts.entry(file.metadata.mode() & 0o666).or_default() += 1;
    }
    let commonest = counts
        .into_iter()
        .max_by_key(|&(mode, count)| (count, mode));
    commonest.map_or(DEFAULT_MODE, |(mode, _)| mode)
}
