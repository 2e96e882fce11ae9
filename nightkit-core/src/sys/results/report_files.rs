//! Finds the report files that one run of a check wrote.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use crate::base::files;
use crate::{Context, Result};

const GLOB_LIMIT: usize = 500;

/// The `GLOB` of `junit:GLOB`. `*` stays within a folder.
pub struct ReportGlob {
    pub source: String,
    matcher: GlobMatcher,
}

/// Changes whenever a file is written, even with the same bytes.
#[derive(PartialEq)]
pub struct FileStamp {
    inode: u64,
    length: u64,
    changed_seconds: i64,
    changed_nanoseconds: i64,
}

/// Files by path.
pub type Stamps = BTreeMap<PathBuf, FileStamp>;

impl ReportGlob {
    pub fn parse(given: &str) -> std::result::Result<Self, String> {
        let source = given.trim().trim_start_matches("./").trim_end_matches('/');
        if source.is_empty() || source.starts_with(['/', '~', '!']) || source.len() > GLOB_LIMIT {
            return Err(format!(
                "`junit:` needs a pattern of at most {GLOB_LIMIT} characters that starts from \
                 the check's folder, such as \"junit:reports/*.xml\""
            ));
        }
        let glob = GlobBuilder::new(source)
            .literal_separator(true)
            .build()
            .map_err(|error| error.to_string())?;
        Ok(Self {
            source: source.into(),
            matcher: glob.compile_matcher(),
        })
    }

    /// The files that match now. A glob that names a folder matches the XML files in it.
    pub fn matches(&self, folder: &Path) -> Result<Stamps> {
        let parts: Vec<&str> = self.source.split('/').collect();
        let fixed: Vec<&str> = parts
            .iter()
            .copied()
            .take_while(|part| !part.contains(['*', '?', '[', '{']))
            .collect();
        let start = folder.join(fixed.join("/"));
        let paths = if fixed.len() == parts.len() {
            reports_at(&start)
        } else {
            let depth = if self.source.contains("**") {
                usize::MAX
            } else {
                parts.len() - fixed.len()
            };
            let mut paths = files_below(&start, depth);
            paths.retain(|path| {
                self.matcher
                    .is_match(path.strip_prefix(folder).unwrap_or(path))
            });
            paths
        };
        let mut stamps = Stamps::new();
        for path in paths {
            let Some(file) = files::if_present(path.metadata()).context("read", &path)? else {
                continue;
            };
            let stamp = FileStamp {
                inode: file.ino(),
                length: file.len(),
                changed_seconds: file.ctime(),
                changed_nanoseconds: file.ctime_nsec(),
            };
            stamps.insert(path, stamp);
        }
        Ok(stamps)
    }
}

/// The file at `path`, or the XML files below it if it is a folder.
pub fn reports_at(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        let mut paths = files_below(path, usize::MAX);
        paths.retain(|path| {
            path.extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("xml"))
        });
        return paths;
    }
    if path.exists() {
        vec![path.into()]
    } else {
        Vec::new()
    }
}

/// A folder that cannot be listed is passed over: a container's data folder in the project holds no
/// report.
fn files_below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let walk = WalkDir::new(folder)
        .max_depth(depth)
        .sort_by_file_name()
        .into_iter();
    let entries = walk
        .filter_entry(|entry| entry.file_name() != ".git")
        .flatten();
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(walkdir::DirEntry::into_path)
        .collect()
}
