//! What a tree cannot hold of its files: their whole modes, and the bytes that git's filters change
//! or that stay out of git. It is the body of a kept commit's message, which `docs/formats.md`
//! describes.

use std::collections::{BTreeMap, HashSet};
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use super::entries::{Entry, PROGRAM_MODE};
use super::repo::Repo;
use crate::Result;

/// The subject of a commit of work that is set aside.
pub(super) const SET_ASIDE_SUBJECT: &str = "Work set aside by nightkit";
const USUAL_MODE: &str = "Usual-mode: ";
const NEWEST_CHANGE: &str = "Newest-change: ";
const CHECKOUT: &str = "checkout";
/// The mode of most files, if there is nothing to tell by.
pub(super) const DEFAULT_MODE: u32 = 0o644;

/// Where a file's bytes are.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Source {
    /// They are its blob, with no filter.
    Blob,
    /// They are what a checkout of its blob writes.
    Checkout,
    /// They are the vault's copy of this name.
    Copy(String),
}

/// One file or folder.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Detail {
    pub mode: u32,
    pub source: Source,
}

/// The supplement of one tree.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Supplement {
    /// The mode of most files that may not be run. Programs and folders follow from it.
    pub usual_mode: u32,
    /// When any of the files was last written, in nanoseconds.
    pub newest_change: i128,
    /// What is not as usual, by [`name_of`].
    details: BTreeMap<String, Detail>,
}

/// A folder's path ends in a slash.
fn name_of(path: &Path) -> String {
    format!("\"{}\"", path.as_os_str().as_encoded_bytes().escape_ascii())
}

/// The folders that `path` lies in, the outermost first. Each ends in a slash.
pub(super) fn folders_above(path: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for folder in path.ancestors().skip(1) {
        if folder.file_name().is_some() {
            folders.insert(0, folder.join(""));
        }
    }
    folders
}

impl Supplement {
    pub fn new(usual_mode: u32) -> Self {
        Self {
            usual_mode,
            newest_change: 0,
            details: BTreeMap::new(),
        }
    }

    /// The supplement in a commit's message, if it has one.
    fn parse(message: &str) -> Option<Self> {
        let mut supplement = Self::new(DEFAULT_MODE);
        // Format 2 lists every file of work that is set aside, and has no usual mode.
        let mut is_there = message.starts_with(SET_ASIDE_SUBJECT);
        for line in message.lines() {
            if let Some(mode) = line.strip_prefix(USUAL_MODE) {
                supplement.usual_mode = u32::from_str_radix(mode, 8).ok()?;
                is_there = true;
            } else if let Some(time) = line.strip_prefix(NEWEST_CHANGE) {
                supplement.newest_change = time.parse().ok()?;
            } else if let Some((name, detail)) = parse_detail(line) {
                supplement.details.insert(name.into(), detail);
            }
        }
        is_there.then_some(supplement)
    }

    /// Whoever may read it may also run it.
    fn usual_program_mode(&self) -> u32 {
        self.usual_mode | (self.usual_mode & 0o444) >> 2
    }

    fn usual_detail(&self, entry: &Entry) -> Detail {
        let mode = if entry.mode == PROGRAM_MODE {
            self.usual_program_mode()
        } else {
            self.usual_mode
        };
        Detail {
            mode,
            source: Source::Blob,
        }
    }

    pub fn file(&self, entry: &Entry) -> Detail {
        if !self.details.is_empty()
            && let Some(detail) = self.details.get(&name_of(&entry.path))
        {
            return detail.clone();
        }
        self.usual_detail(entry)
    }

    pub fn set_file(&mut self, entry: &Entry, detail: Detail) {
        if detail != self.usual_detail(entry) {
            self.details.insert(name_of(&entry.path), detail);
        }
    }

    pub fn folder_mode(&self, folder: &Path) -> u32 {
        match self.details.get(&name_of(folder)) {
            Some(detail) => detail.mode,
            None => self.usual_program_mode(),
        }
    }

    pub fn set_folder_mode(&mut self, folder: &Path, mode: u32) {
        if mode != self.usual_program_mode() {
            let source = Source::Blob;
            self.details
                .insert(name_of(folder), Detail { mode, source });
        }
    }

    /// Makes it say of `entries`, and of their folders, what `other` does.
    pub fn take_from(&mut self, other: Option<&Self>, entries: &[Entry]) {
        for entry in entries {
            self.details.remove(&name_of(&entry.path));
            let Some(other) = other else {
                let mut detail = self.usual_detail(entry);
                detail.source = Source::Checkout;
                self.set_file(entry, detail);
                continue;
            };
            self.set_file(entry, other.file(entry));
            for folder in folders_above(&entry.path) {
                self.set_folder_mode(&folder, other.folder_mode(&folder));
            }
        }
    }

    /// The names of the copies that it needs.
    pub fn copies(&self) -> HashSet<&str> {
        let mut names = HashSet::new();
        for detail in self.details.values() {
            if let Source::Copy(name) = &detail.source {
                names.insert(name.as_str());
            }
        }
        names
    }
}

/// Reads `MODE "NAME"`, and any source after it.
fn parse_detail(line: &str) -> Option<(&str, Detail)> {
    let (mode, rest) = line.split_once(' ')?;
    let mode = u32::from_str_radix(mode, 8).ok()?;
    let (name, source) = rest.split_at(rest.rfind('"')? + 1);
    let source = match source.trim() {
        "" => Source::Blob,
        CHECKOUT => Source::Checkout,
        copy if copy.bytes().all(|byte| byte.is_ascii_hexdigit()) => Source::Copy(copy.into()),
        _ => return None,
    };
    Some((name, Detail { mode, source }))
}

impl Display for Supplement {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{USUAL_MODE}{:o}", self.usual_mode)?;
        writeln!(out, "{NEWEST_CHANGE}{}", self.newest_change)?;
        for (name, Detail { mode, source }) in &self.details {
            match source {
                Source::Blob => writeln!(out, "{mode:o} {name}")?,
                Source::Checkout => writeln!(out, "{mode:o} {name} {CHECKOUT}")?,
                Source::Copy(copy) => writeln!(out, "{mode:o} {name} {copy}")?,
            }
        }
        Ok(())
    }
}

impl Repo {
    /// The message of `commit`.
    pub(super) fn message_of(&self, commit: &str) -> Result<String> {
        let object = self.git("cat-file commit").arg(commit).text()?;
        let (_headers, message) = object.split_once("\n\n").unwrap_or_default();
        Ok(message.into())
    }

    /// The supplement that `commit` was kept with, if any.
    pub(super) fn supplement_of(&self, commit: &str) -> Result<Option<Supplement>> {
        Ok(Supplement::parse(&self.message_of(commit)?))
    }

    /// The files of which `commit` was kept with a copy, each with the name of that.
    pub(super) fn copied_files(&self, commit: &str) -> Result<Vec<(PathBuf, String)>> {
        let mut copied = Vec::new();
        if let Some(supplement) = self.supplement_of(commit)?
            && !supplement.copies().is_empty()
        {
            for entry in self.entries(commit)? {
                if let Source::Copy(name) = supplement.file(&entry).source {
                    copied.push((entry.path, name));
                }
            }
        }
        Ok(copied)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(path: &str, mode: &str) -> Entry {
        Entry::new(path.as_ref(), mode, "0")
    }

    #[test]
    fn only_what_is_unusual_is_written_and_it_reads_back() {
        let mut supplement = Supplement::new(0o664);
        let detail = |mode, source| Detail { mode, source };
        supplement.set_file(&entry("run", PROGRAM_MODE), detail(0o775, Source::Blob));
        let odd = entry("a \"b\"\n\u{e9}", "100644");
        supplement.set_file(&odd, detail(0o600, Source::Copy("0f".into())));
        supplement.set_folder_mode("keys/".as_ref(), 0o700);

        let message = format!("Subject\n\n{supplement}");
        assert!(!message.contains("run"), "{message}");
        assert_eq!(Supplement::parse(&message), Some(supplement));
    }

    #[test]
    fn work_that_format_2_set_aside_has_its_modes_and_its_blobs_as_they_are() {
        let message = format!("{SET_ASIDE_SUBJECT}\n\n600 \"key\"\n700 \"new/\"\n");
        let supplement = Supplement::parse(&message).unwrap();
        let key = supplement.file(&entry("key", "100644"));
        assert_eq!((key.mode, key.source), (0o600, Source::Blob));
        assert_eq!(supplement.folder_mode("new/".as_ref()), 0o700);
        assert_eq!(Supplement::parse("Work kept by nightkit as good"), None);
    }
}
