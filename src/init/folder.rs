//! The project's files, and the folders among them that may hold a project of their own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use nightkit_core::base::files;
use nightkit_core::{Error, Result};

/// How far below the top a project may lie, and how far below it a file is still seen.
const PROJECT_DEPTH: usize = 3;
const FILE_DEPTH: usize = 10;
const FILE_LIMIT: usize = 500_000;
const MANIFEST_LIMIT: u64 = 4 << 20;

/// Folders of other people's code or of built files, which are not entered even where git does not
/// ignore them.
const FOREIGN: &str =
    "node_modules bower_components vendor vendored third_party third-party venv site-packages";
/// A manifest in one of these folders is a sample or a tool, whose tests are not the project's.
const NOT_A_PROJECT: &str = "example examples sample samples demo demos template templates fixture fixtures testdata \
     test tests e2e spec doc docs website bench benches benchmark benchmarks fuzz playground \
     target dist build deps external";

/// Where the night will work.
#[derive(Clone, Copy, PartialEq)]
pub enum Workplace {
    /// In the person's checkout, with what they have installed there.
    InPlace,
    /// On a branch, in a work tree that has to be set up.
    Branch,
}

/// The files that git would not ignore, without hidden ones, as sorted paths from the project's top
/// folder.
pub struct Listing {
    workplace: Workplace,
    root: PathBuf,
    files: Vec<String>,
}

impl Listing {
    /// `in_git` says whether the ignore rules of the folders above `root` count.
    pub fn of(root: &Path, in_git: bool, workplace: Workplace) -> Result<Self> {
        let mut walk = ignore::WalkBuilder::new(root);
        walk.max_depth(Some(FILE_DEPTH))
            .ignore(false)
            .require_git(in_git);
        walk.parents(in_git).git_global(in_git).git_exclude(in_git);
        walk.filter_entry(|entry| !is_among(&entry.file_name().to_string_lossy(), FOREIGN));

        let mut files = Vec::new();
        // A folder that cannot be read holds no tests that a night could run.
        for entry in walk.build().flatten() {
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                continue;
            }
            let Some(path) = entry.path().strip_prefix(root).ok().and_then(Path::to_str) else {
                continue;
            };
            if !path.contains(char::is_control) {
                files.push(path.to_owned());
            }
            if files.len() > FILE_LIMIT {
                let problem = format!(
                    "it has over {FILE_LIMIT} files; have git ignore some, or use a folder below"
                );
                return Err(Error::input(root, problem));
            }
        }
        files.sort();
        Ok(Self {
            workplace,
            root: root.into(),
            files,
        })
    }

    /// The folders that may hold a project, each before those inside it.
    pub fn candidates(&self) -> Vec<Folder<'_>> {
        let mut paths = BTreeSet::from([""]);
        paths.extend(self.files.iter().map(|file| parent(file)));
        paths.retain(|path| path.split('/').count() <= PROJECT_DEPTH);
        paths.retain(|path| {
            !path
                .split('/')
                .any(|name| is_among(name.trim_matches('_'), NOT_A_PROJECT))
        });
        paths
            .into_iter()
            .map(|path| Folder {
                listing: self,
                path,
            })
            .collect()
    }
}

/// One folder of a [`Listing`].
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    listing: &'a Listing,
    /// The way from the top folder, which is empty for the top itself.
    pub path: &'a str,
}

impl<'a> Folder<'a> {
    pub fn workplace(&self) -> Workplace {
        self.listing.workplace
    }

    pub fn is_top(&self) -> bool {
        self.path.is_empty()
    }

    /// Where `name` is on the disk.
    pub fn join(&self, name: &str) -> PathBuf {
        self.listing.root.join(self.path).join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.join(name).exists()
    }

    /// The text of a file, which is empty if there is no such file.
    pub fn read(&self, name: &str) -> Result<String> {
        let path = self.join(name);
        if !path.is_file() {
            return Ok(String::new());
        }
        Ok(files::read_text(&path, MANIFEST_LIMIT)?.unwrap_or_default())
    }

    /// The files in and below it, as paths from it.
    pub fn files(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let prefix = if self.is_top() {
            String::new()
        } else {
            format!("{}/", self.path)
        };
        let all = &self.listing.files;
        let first = all.partition_point(|file| *file < prefix);
        all[first..]
            .iter()
            .map_while(move |file| file.strip_prefix(&prefix))
    }

    /// This folder and those above it, up to the top.
    pub fn ancestors(&self) -> Vec<Folder<'a>> {
        let mut folders = vec![*self];
        let mut path = self.path;
        while !path.is_empty() {
            path = parent(path);
            folders.push(Folder {
                listing: self.listing,
                path,
            });
        }
        folders
    }

    /// The way up from here to `ancestor`, such as `../../`.
    pub fn way_up_to(&self, ancestor: &Folder) -> String {
        let depth = |path: &str| Path::new(path).components().count();
        "../".repeat(depth(self.path) - depth(ancestor.path))
    }
}

/// The folder of a path, which is empty at the top.
pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Whether `name` is one of the space-separated `names`, in any letter case.
pub fn is_among(name: &str, names: &str) -> bool {
    names
        .split_whitespace()
        .any(|known| known.eq_ignore_ascii_case(name))
}
