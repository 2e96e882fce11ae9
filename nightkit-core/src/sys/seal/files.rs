//! Taking the seal, and finding what breaks it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ignores::path_name;
use crate::Result;
use crate::base::{files, text};
use crate::model::config::GateConfig;
use crate::model::paths;
use crate::model::tree::ChangeKind;
use crate::sys::project::{self, Project};

use super::filter::{FileFilter, Scope};

/// The protected files at one moment, and the ignore rules of that moment.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Seal {
    files: BTreeMap<String, Fingerprint>,
    #[serde(flatten)]
    filter: FileFilter,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Fingerprint {
    digest: String,
    executable: bool,
}

impl Seal {
    /// Seals the protected files as they stand.
    pub fn take(scope: &Scope) -> Result<Self> {
        let (paths, filter) = FileFilter::learn(scope, &scope.gate.protect)?;
        Ok(Self {
            files: fingerprints(scope, paths)?,
            filter,
        })
    }

    /// The protected files that are not as they were sealed.
    pub fn breaks(&self, scope: &Scope) -> Result<Vec<(String, ChangeKind)>> {
        let mut present = fingerprints(scope, self.filter.files(scope, &scope.gate.protect)?)?;
        let mut breaks = Vec::new();
        for (path, sealed) in &self.files {
            // An earlier release may have sealed a file that the walk now passes over.
            let now = match present.remove(path) {
                Some(now) => Some(now),
                None => fingerprint(&scope.project.root.join(path))?,
            };
            let Some(now) = now else {
                breaks.push((path.clone(), ChangeKind::Removed));
                continue;
            };
            // A test that may no longer run is skipped by many runners. One that now may is no
            // harm.
            if now.digest != sealed.digest || (sealed.executable && !now.executable) {
                breaks.push((path.clone(), ChangeKind::Changed));
            }
        }
        for path in present.into_keys() {
            if !paths::is_welcome(scope.gate, path.as_ref(), ChangeKind::Added) {
                breaks.push((path, ChangeKind::Added));
            }
        }
        Ok(breaks)
    }

    /// Whether `path` is one of the sealed files.
    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// Unseals the files that are not to be kept.
    pub(crate) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.files.retain(|path, _| keep(path));
    }

    /// The sealed files, from the project's folder.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The sealed links to folders in which nothing is sealed. Such a link may as well lead to the
    /// code under test.
    pub(crate) fn unsealed_links(&self, project: &Project) -> Vec<&str> {
        let links = self
            .paths()
            .filter(|path| project.root.join(path).is_dir())
            .take(20);
        links
            .filter(|link| !self.covers_anything_behind(project, Path::new(link)))
            .collect()
    }

    fn covers_anything_behind(&self, project: &Project, link: &Path) -> bool {
        let target = project::resolve(&project.root.join(link));
        let target = target.strip_prefix(&project.root).unwrap_or(link);
        let mut folders = self.paths().filter_map(|path| Path::new(path).parent());
        folders.any(|folder| folder.starts_with(link) || folder.starts_with(target))
    }

    /// The patterns that cover no sealed file and are not meant to, so that they may be mistyped.
    pub fn idle_patterns(&self, gate: &GateConfig) -> Vec<String> {
        let mut idle = gate.protect.idle(self.paths());
        idle.retain(|pattern| !gate.keep_out.sources().contains(pattern));
        idle
    }
}

fn fingerprints(scope: &Scope, paths: Vec<PathBuf>) -> Result<BTreeMap<String, Fingerprint>> {
    let mut all = BTreeMap::new();
    for path in paths {
        if let Some(found) = fingerprint(&scope.project.root.join(&path))? {
            all.insert(path_name(&path), found);
        }
    }
    Ok(all)
}

/// A link's fingerprint is of where it points and of what is there.
fn fingerprint(path: &Path) -> Result<Option<Fingerprint>> {
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file);
    let content = if file.is_some() {
        files::digest(path)?
    } else {
        None
    };
    let digest = match (fs::read_link(path), content) {
        (Ok(target), content) => text::digest(format!("{} {content:?}", path_name(&target))),
        (_, Some(content)) => content,
        (_, None) if path.exists() => "not a regular file".into(),
        (_, None) => return Ok(None),
    };
    let executable = file.is_some_and(|file| file.permissions().mode() & 0o100 != 0);
    Ok(Some(Fingerprint { digest, executable }))
}
