//! The files of `[gate] tests` at one moment, with a copy of each in the store.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::file_store::{FileStore, SavedFile, StoredPath};
use super::swap::FileChanges;
use crate::Result;
use crate::base::files::Durability;
use crate::model::config::GateConfig;
use crate::model::ids::Digest;
use crate::model::paths;
use crate::sys::seal::{FileFilter, Scope};

/// One version of the tests.
#[derive(Clone, Debug)]
pub struct TestFiles {
    files: BTreeMap<PathBuf, SavedFile>,
    /// What git ignored when the run began. A rule that is added in the night hides no file.
    filter: FileFilter,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    files: Vec<(StoredPath, SavedFile)>,
    filter: FileFilter,
}

impl TestFiles {
    /// The test files as they stand when a run begins.
    pub fn first(scope: &Scope, store: &FileStore) -> Result<Self> {
        let (paths, filter) = FileFilter::learn(scope, &scope.gate.tests)?;
        Self::save_each(scope, store, paths, filter)
    }

    /// The test files as they stand now, later in the same run.
    pub fn again(&self, scope: &Scope, store: &FileStore) -> Result<Self> {
        let paths = self.filter.files(scope, &scope.gate.tests)?;
        Self::save_each(scope, store, paths, self.filter.clone())
    }

    fn save_each(
        scope: &Scope,
        store: &FileStore,
        paths: Vec<PathBuf>,
        filter: FileFilter,
    ) -> Result<Self> {
        let mut files = BTreeMap::new();
        for path in paths {
            if !paths::is_test(scope.gate, &path) {
                continue;
            }
            if let Some(saved) =
                store.save_path(&scope.project.root.join(&path), Durability::Lazy)?
            {
                files.insert(path, saved);
            }
        }
        Ok(Self { files, filter })
    }

    /// Saves this list, and gives the digest by which the record knows it.
    pub fn save(&self, store: &FileStore) -> Result<Digest> {
        let files = self
            .files
            .iter()
            .map(|(path, file)| (StoredPath::of(path), file.clone()))
            .collect();
        store.save_json(&Stored {
            files,
            filter: self.filter.clone(),
        })
    }

    /// The list that was saved under `digest`.
    pub fn load(store: &FileStore, digest: &Digest) -> Result<Self> {
        let stored: Stored = store.load_json(digest)?;
        let files = stored
            .files
            .into_iter()
            .map(|(path, file)| (path.into_path(), file))
            .collect();
        Ok(Self {
            files,
            filter: stored.filter,
        })
    }

    /// Takes the `earlier` version of each file that is a test under both the `old` and the `new`
    /// patterns.
    pub fn go_back_to(&mut self, earlier: Self, old: &GateConfig, new: &GateConfig) {
        self.files.retain(|path, _| !paths::is_test(old, path));
        let earlier_files = earlier.files.into_iter();
        self.files
            .extend(earlier_files.filter(|(path, _)| paths::is_test(new, path)));
    }

    /// Whether there is no test file.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// What would turn these files into `other`.
    pub fn changes_to(&self, other: &Self) -> FileChanges {
        let mut changes = FileChanges::new();
        for path in self.files.keys() {
            if !other.files.contains_key(path) {
                changes.insert(path.clone(), None);
            }
        }
        for (path, wanted) in &other.files {
            if !self
                .files
                .get(path)
                .is_some_and(|present| present.is_like(wanted))
            {
                changes.insert(path.clone(), Some(wanted.clone()));
            }
        }
        changes
    }
}
