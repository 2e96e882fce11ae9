//! Which files the agent may change. It gives the answers that the gate will give, only sooner.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use nightkit_core::config::{Authority, Config};
use nightkit_core::project::{self, resolve};
use nightkit_core::{Error, Result, seal, snapshot, text, vault};
use walkdir::WalkDir;

use crate::act::Act;
use crate::past::Past;
use crate::rules::ASK;
use crate::settings;
use crate::shift::Shift;

/// No system opens a longer path, and resolving one recurses on its parts.
const PATH_LIMIT: usize = 4096;
/// The most files of one folder that are looked at. The gate sees to the rest.
const FOLDER_LIMIT: usize = 20_000;
const LINK_LIMIT: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Write,
    Remove,
}

/// Why the edits among `acts` may not be made.
pub fn denial(acts: &[Act], shift: &Shift, config: &Config) -> Result<Option<String>> {
    let mut changes = BTreeSet::new();
    for act in acts {
        match act {
            Act::Write(path) => changes.extend(written(path)?),
            Act::Remove(path) => {
                let present = Some(entry(path)?).filter(|path| path.symlink_metadata().is_ok());
                changes.extend(present.map(|path| (path, Change::Remove)));
            }
            Act::Copy { from, to } if from.is_dir() => {
                let (from, to) = (resolve(from), entry(to)?);
                let copy = |file: PathBuf| Some((to.join(file.strip_prefix(&from).ok()?), Change::Write));
                changes.extend(files_in(&from).filter_map(copy));
            }
            Act::Copy { to, .. } => changes.extend(written(to)?),
            Act::Run(_) | Act::Sleep(_) => {}
        }
    }
    changes.retain(|(path, _)| !path.starts_with("/dev") || path.starts_with("/dev/shm"));
    if changes.is_empty() {
        return Ok(None);
    }
    match of_the_kit(&changes, shift)? {
        None => of_the_project(&changes, shift, config),
        denial => Ok(denial),
    }
}

/// The entry that `path` names in its folder, which may be a link.
fn entry(path: &Path) -> Result<PathBuf> {
    if path.as_os_str().len() > PATH_LIMIT {
        return Err(Error::refused(format!("a path may have at most {PATH_LIMIT} bytes; use a shorter one")));
    }
    let names_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
    Ok(match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !names_folder => resolve(folder).join(name),
        _ => resolve(path),
    })
}

/// What a write to `path` changes: each link on the way, and the file at the end, whether or not it exists.
fn written(path: &Path) -> Result<Vec<(PathBuf, Change)>> {
    let next = |link: &PathBuf| entry(&link.parent()?.join(link.read_link().ok()?)).ok();
    let chain = std::iter::successors(Some(entry(path)?), next).take(LINK_LIMIT);
    Ok(chain.filter(|path| !path.is_dir()).map(|path| (path, Change::Write)).collect())
}

/// The files at or under `path`. Links are files.
fn files_in(path: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(path).follow_root_links(false).into_iter().filter_entry(|it| it.file_name() != ".git");
    entries.flatten().filter(|it| !it.file_type().is_dir()).take(FOLDER_LIMIT).map(walkdir::DirEntry::into_path)
}

/// Denies changes to what watches the agent.
fn of_the_kit(changes: &BTreeSet<(PathBuf, Change)>, shift: &Shift) -> Result<Option<String>> {
    let project = &shift.project;
    let mut guarded = vec![
        (project.root.join(project::CONFIG), "the night's config"),
        (vault::home()?, "the vault"),
        (snapshot::path(project), "the episode's snapshot"),
        (snapshot::hook_notes_path(project), "the hook's notes"),
    ];
    guarded.extend(settings::switches(project).into_iter().map(|file| (file, "the agent's hook settings")));
    for (place, what) in guarded {
        // Most of these do not exist, and one failed look is cheaper than resolving each.
        let real = place.exists().then(|| resolve(&place));
        let hits = |(path, change): &&(PathBuf, Change)| {
            let holds = |place: &PathBuf| *change == Change::Remove && real.is_some() && place.starts_with(path);
            real.iter().chain([&place]).any(|place| path.starts_with(place) || holds(place))
        };
        if let Some((path, _)) = changes.iter().find(hits) {
            let path = shown(path.strip_prefix(&project.root).unwrap_or(path));
            return Ok(Some(format!(
                "{path} would change {what}, which only a person may do. If it must change, {ASK}."
            )));
        }
    }
    Ok(None)
}

/// Denies changes to protected files, and beyond the charter.
fn of_the_project(changes: &BTreeSet<(PathBuf, Change)>, shift: &Shift, config: &Config) -> Result<Option<String>> {
    let (project, gate, charter) = (&shift.project, &config.gate, &config.charter);
    if gate.protect.is_empty() && charter.tier().is_none() {
        return Ok(None);
    }
    let mission = shift.episode.as_ref().and_then(|episode| episode.mission.as_deref());
    let mut suspects = Vec::new();
    for (path, change) in changes.iter().filter(|(path, _)| path.starts_with(&project.root)) {
        let files = if *change == Change::Remove { files_in(path).collect() } else { vec![path.clone()] };
        let files = files.iter().filter_map(|file| file.strip_prefix(&project.root).ok());
        let counts =
            |file: &&Path| !project.is_own(file, mission) && !seal::is_cache(file) && !file.starts_with(".git");
        let barred = |file: &&Path| gate.protect.covers(file) || !charter.lets_edit(file);
        suspects.extend(files.filter(counts).filter(barred).map(|file| (file.to_owned(), *change)));
    }
    if suspects.is_empty() {
        return Ok(None);
    }

    // Git is asked only now, since ordinary work never gets this far.
    let past = Past::of(shift)?;
    let ignored = past.ignored(suspects.iter().map(|(file, _)| file.as_path()))?;
    for (file, change) in suspects.iter().filter(|(file, _)| !ignored.contains(file)) {
        let welcome = charter.lets_edit(file) && gate.may_add.covers(file);
        // Removing a stray file puts things right.
        if !((welcome || *change == Change::Remove) && past.is_new(file)?) {
            return Ok(Some(if gate.protect.covers(file) { protected(file, config) } else { beyond(file, config) }));
        }
    }
    Ok(None)
}

fn protected(file: &Path, config: &Config) -> String {
    let instead = match config.gate.may_add.sources() {
        _ if !config.charter.lets_edit(file) => "Leave it as it is".into(),
        [] => "Change the code that it checks, and put new tests in a file that is not protected".into(),
        globs => {
            format!("Change the code that it checks, and put new tests in a new file that matches {}", listed(globs))
        }
    };
    format!("{} is protected: it may not be changed, removed or added. {instead}. If it is wrong, {ASK}.", shown(file))
}

fn beyond(file: &Path, config: &Config) -> String {
    let allowed = match config.charter.may_edit.as_ref().map(|globs| globs.sources()) {
        Some(globs @ [_, ..]) if config.charter.tier() != Some(Authority::Restart) => format!("only {}", listed(globs)),
        _ => "no project file but the handoff".into(),
    };
    format!(
        "{} is beyond the charter, which lets you change {allowed}. Put scratch files outside the project. If the work \
         needs this change, {ASK}.",
        shown(file)
    )
}

fn shown(path: &Path) -> String {
    format!("`{}`", text::printable(&text::clip(&text::one_line(&path.to_string_lossy()), 300)))
}

fn listed(globs: &[String]) -> String {
    text::clip(&globs.join(", "), 500).into()
}
