//! The files of a tree, and the blobs behind them.

use std::collections::HashSet;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use super::command::{as_path, fields};
use super::repo::Repo;
use crate::{Context, Result};

/// Git's mode for a repository within this one.
pub(super) const REPOSITORY_MODE: &str = "160000";
/// Git's mode for a symbolic link.
pub(super) const LINK_MODE: &str = "120000";
/// Git's mode for a file that may be run.
pub(super) const PROGRAM_MODE: &str = "100755";

/// One file of a tree or of an index.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    /// From the top of the repository.
    pub path: PathBuf,
    pub mode: String,
    pub id: String,
}

impl Entry {
    pub fn is_regular_file(&self) -> bool {
        self.mode != LINK_MODE && self.mode != REPOSITORY_MODE
    }

    /// Reads a line of `ls-tree`.
    fn parse(line: &[u8]) -> Option<Self> {
        let (path, [mode, _kind, id]) = split_line(line)?;
        Some(Self::new(path, mode, id))
    }

    /// Reads a line of `ls-files --stage`.
    pub fn parse_staged(line: &[u8]) -> Option<Self> {
        let (path, [mode, id, _stage]) = split_line(line)?;
        Some(Self::new(path, mode, id))
    }

    pub fn new(path: &Path, mode: &str, id: &str) -> Self {
        Self {
            path: path.into(),
            mode: mode.into(),
            id: id.into(),
        }
    }
}

/// The path after the tab, and the three columns before it.
pub(super) fn split_line(line: &[u8]) -> Option<(&Path, [&str; 3])> {
    let tab = memchr::memchr(b'\t', line)?;
    let mut columns = str::from_utf8(&line[..tab]).ok()?.split(' ');
    let columns = [columns.next()?, columns.next()?, columns.next()?];
    Some((as_path(&line[tab + 1..]), columns))
}

impl Repo {
    /// Every file of a tree or a commit.
    pub(super) fn entries(&self, tree: &str) -> Result<Vec<Entry>> {
        let listed = self.git("ls-tree -r -z").arg(tree).bytes()?;
        Ok(fields(&listed).filter_map(Entry::parse).collect())
    }

    /// Those of them that are at `paths`.
    pub(super) fn entries_at(&self, tree: &str, paths: &[PathBuf]) -> Result<Vec<Entry>> {
        let wanted: HashSet<&PathBuf> = paths.iter().collect();
        let mut entries = self.entries(tree)?;
        entries.retain(|entry| wanted.contains(&entry.path));
        Ok(entries)
    }

    /// The files that differ between two trees or commits.
    pub(super) fn changed_paths(&self, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        let diff = self.git("diff-tree -r -z --no-renames --name-only");
        let listed = diff.arg(from).arg(to).arg("--").bytes()?;
        Ok(fields(&listed).map(|name| as_path(name).into()).collect())
    }

    /// The bytes that git stores for each of `entries`.
    pub(super) fn blobs(&self, entries: &[Entry]) -> Result<Vec<Vec<u8>>> {
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        let mut ids = String::new();
        for entry in entries {
            ids += &format!("{}\n", entry.id);
        }
        let read = self.git("cat-file --batch=%(objectsize)");
        let printed = read.input(ids.as_bytes())?.bytes()?;
        let mut rest = printed.as_slice();
        let mut blobs = Vec::new();
        for entry in entries {
            blobs.push(next_blob(&mut rest).context("read the kept copy of", &entry.path)?);
        }
        Ok(blobs)
    }

    /// Stores `bytes` as they are, and gives their id.
    pub(super) fn store_blob(&self, bytes: &[u8]) -> Result<String> {
        self.git("hash-object -w --stdin").input(bytes)?.text()
    }

    /// The ids that the files at `paths` would have with none of git's filters. Nothing is stored.
    pub(super) fn raw_ids(&self, paths: &[&Path]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut lines = String::new();
        for path in paths {
            lines += &format!("{}\n", quoted(path));
        }
        let hash = self.git("hash-object --no-filters --stdin-paths");
        let printed = hash.input(lines.as_bytes())?.text()?;
        Ok(printed.lines().map(String::from).collect())
    }
}

/// A path as git reads one from a line, whatever its bytes.
fn quoted(path: &Path) -> String {
    let mut text = String::from('"');
    for &byte in path.as_os_str().as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
            text.push(char::from(byte));
        } else {
            text += &format!("\\{byte:03o}");
        }
    }
    text + "\""
}

/// Reads a line with a size, that many bytes, and a line end.
fn next_blob(batch: &mut &[u8]) -> io::Result<Vec<u8>> {
    let mut size = String::new();
    batch.read_line(&mut size)?;
    let Ok(size) = size.trim().parse::<usize>() else {
        return Err(io::Error::other("git no longer has it"));
    };
    let mut bytes = vec![0; size + 1];
    batch.read_exact(&mut bytes)?;
    bytes.pop();
    Ok(bytes)
}
