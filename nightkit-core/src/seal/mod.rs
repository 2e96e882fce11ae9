//! The seal: the content of the protected files, as it was when the run began.

mod ignores;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::GateConfig;
use crate::git::{self, ChangeKind, Repo};
use crate::project::{self, Project};
use crate::{Doing, Error, Result, files, text};
use ignores::{Ignores, Rules};

/// The most files that a seal may cover.
const FILE_LIMIT: usize = 500_000;

/// The protected files at one moment, and the ignore rules of that moment.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Seal {
    files: BTreeMap<String, Print>,
    ignores: Rules,
    /// Files that git tracks although a rule ignores them.
    tracked: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Print {
    digest: String,
    executable: bool,
}

/// What one walk needs to know.
pub struct Scope<'a> {
    /// The project.
    pub project: &'a Project,
    /// Its `[gate]`.
    pub gate: &'a GateConfig,
    /// Its task file, which the agent has to be able to tick.
    pub mission: Option<&'a Path>,
}

impl Seal {
    /// Seals the protected files as they stand.
    pub fn take(scope: &Scope, repo: Option<&Repo>) -> Result<Self> {
        let mut tracked = Vec::new();
        if let Some(repo) = repo {
            let listed =
                repo.git("ls-files -z --cached --ignored --exclude-standard --").arg(repo.pathspec()).bytes()?;
            let paths = git::fields(&listed).filter_map(|path| git::as_path(path).strip_prefix(&repo.prefix).ok());
            tracked.extend(paths.filter(|path| scope.gate.protect.covers(path)).map(name));
        }
        let mut ignores = Ignores::learning(scope.project, repo)?;
        let files = walk(scope, &mut ignores, &tracked)?;
        Ok(Self { files, ignores: ignores.into_rules(), tracked })
    }

    /// The protected files that are not as they were sealed.
    pub fn breaks(&self, scope: &Scope) -> Result<Vec<(String, ChangeKind)>> {
        let mut now = walk(scope, &mut Ignores::frozen(scope.project, &self.ignores), &self.tracked)?;
        let mut breaks = Vec::new();
        for (path, was) in &self.files {
            match now.remove(path) {
                None => breaks.push((path.clone(), ChangeKind::Removed)),
                // A test that may no longer run is skipped by many runners. One that now may is no harm.
                Some(is) if is.digest != was.digest || (was.executable && !is.executable) => {
                    breaks.push((path.clone(), ChangeKind::Changed));
                }
                Some(_) => {}
            }
        }
        let smuggled = now.into_keys().filter(|path| !scope.gate.may_add.covers(path));
        breaks.extend(smuggled.map(|path| (path, ChangeKind::Added)));
        Ok(breaks)
    }

    /// The sealed files, from the project's folder.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The sealed links to folders in which nothing is sealed. Such a link may as well lead to the code under test.
    pub(crate) fn unsealed_links(&self, project: &Project) -> Vec<&str> {
        let holds_any =
            |folder: &Path| self.paths().any(|path| Path::new(path).parent().is_some_and(|it| it.starts_with(folder)));
        let is_unsealed = |link: &&str| {
            let target = project::resolve(&project.root.join(link));
            !holds_any(Path::new(link)) && !target.strip_prefix(&project.root).is_ok_and(holds_any)
        };
        self.paths().filter(|path| project.root.join(path).is_dir()).take(20).filter(is_unsealed).collect()
    }

    /// The patterns that cover no sealed file and are not meant to, so that they may be mistyped.
    pub fn idle_patterns(&self, gate: &GateConfig) -> Vec<String> {
        let idle = gate.protect.idle(self.paths()).into_iter();
        idle.filter(|pattern| !gate.keep_out.sources().contains(pattern)).collect()
    }
}

/// Whether `path` is something that running tests or browsing a folder leaves, whether or not git ignores it.
pub fn is_cache(path: &Path) -> bool {
    const CACHES: [&str; 5] = [".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".DS_Store"];
    let compiled =
        path.extension().is_some_and(|it| it == "pyc") && path.parent().is_some_and(|it| it.ends_with("__pycache__"));
    compiled || path.iter().any(|part| CACHES.iter().any(|cache| part == *cache))
}

/// A path as text. Bytes that are not UTF-8 are spelled out, so that no two paths share a name.
fn name(path: &Path) -> String {
    path.to_str().map_or_else(|| path.as_os_str().as_encoded_bytes().escape_ascii().to_string(), String::from)
}

/// Prints every protected file, entering only the folders that a pattern can reach.
fn walk(scope: &Scope, ignores: &mut Ignores, tracked: &[String]) -> Result<BTreeMap<String, Print>> {
    let (root, protect) = (&scope.project.root, &scope.gate.protect);
    let (stems, mut prints, mut folders) = (protect.stems(), BTreeMap::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let full = root.join(&folder);
        ignores.enter(&full)?;
        for entry in files::if_present(fs::read_dir(&full)).doing("list", &full)?.into_iter().flatten() {
            let entry = entry.doing("list", &full)?;
            let path = folder.join(entry.file_name());
            let named = stems.iter().any(|stem| stem.starts_with(&path));
            if !named && !stems.iter().any(|stem| path.starts_with(stem)) {
                continue;
            }
            let is_folder = entry.file_type().doing("read", entry.path())?.is_dir();
            let left_out = entry.file_name() == ".git" || is_cache(&path) || scope.project.is_own(&path, scope.mission);
            if left_out || ignores.covers(&entry.path(), is_folder) {
                continue;
            }
            if !is_folder && protect.covers(&path) {
                prints.extend(print(&entry.path())?.map(|print| (name(&path), print)));
            }
            // A link to a folder is followed only where a pattern spells it out, so no loop of links is endless.
            if is_folder || (named && entry.path().is_dir()) {
                folders.push(path);
            }
        }
        if prints.len() > FILE_LIMIT {
            return Err(Error::refused(format!("`protect` covers more than {FILE_LIMIT} files; narrow it")));
        }
    }
    for path in tracked {
        prints.extend(print(&root.join(path))?.map(|print| (path.clone(), print)));
    }
    Ok(prints)
}

/// A link's print is of where it points and of what is there.
fn print(path: &Path) -> Result<Option<Print>> {
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file);
    let content = if file.is_some() { files::digest(path)? } else { None };
    let digest = match (fs::read_link(path), content) {
        (Ok(target), content) => text::digest(format!("{} {content:?}", name(&target))),
        (_, Some(content)) => content,
        (_, None) if path.exists() => "not a regular file".into(),
        (_, None) => return Ok(None),
    };
    Ok(Some(Print { digest, executable: file.is_some_and(|file| file.permissions().mode() & 0o100 != 0) }))
}
