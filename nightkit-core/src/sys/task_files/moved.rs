//! Finding a task file that has been filed away, such as under `completed/`.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::parse::{SIZE_LIMIT, wherever_moved};
use crate::base::files;
use crate::model::tasks::{TaskList, pair};
use crate::sys::project::Project;

/// How far down the search goes from each folder, and how many entries it looks at in all.
const DEPTH_LIMIT: usize = 4;
const ENTRY_LIMIT: usize = 100_000;
/// How many files it reads.
const CANDIDATE_LIMIT: usize = 200;
/// Folders that hold no plan of the project's, and much else.
const PASSED_OVER: [&str; 4] = [".git", "node_modules", "target", ".venv"];

/// Where the list's file is, from the project's folder: where it was frozen, or else where it has
/// been moved to with all its tasks.
pub fn present_path(project: &Project, list: &TaskList) -> Option<PathBuf> {
    for known in [Some(&list.source), list.moved_to.as_ref()] {
        if let Some(path) = known
            && project.root.join(path).exists()
        {
            return Some(path.clone());
        }
    }
    if list.source.is_absolute() || !list.has_tasks_of_its_file() {
        return None;
    }
    let mut candidates = files_of_its_kind(project, &list.source);
    // The sort is stable, so the nearest still come first among equals.
    let stem = list.source.file_stem()?.to_string_lossy();
    candidates.sort_by_key(|path| !path.to_string_lossy().contains(&*stem));
    candidates.truncate(CANDIDATE_LIMIT);
    candidates
        .into_iter()
        .find(|path| has_every_task(&project.root.join(path), list))
}

/// The file that the next run reads. A plan that was filed away is followed only while it has tasks
/// left.
pub fn next_source(project: &Project, list: &TaskList) -> PathBuf {
    if !list.is_done()
        && let Some(path) = present_path(project, list)
    {
        return path;
    }
    list.source.clone()
}

/// The project's files with the extension of `source`, the nearest to it first.
fn files_of_its_kind(project: &Project, source: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut entries_left = ENTRY_LIMIT;
    // Each of these is in the folder to search next, and has been searched itself.
    for searched in source.ancestors() {
        let Some(folder) = searched.parent() else {
            break;
        };
        let is_worth_a_look = |entry: &DirEntry| {
            let path = from_the_root(project, entry);
            path != searched
                && !PASSED_OVER.iter().any(|name| entry.file_name() == *name)
                && !project.is_own(path, None)
        };
        let walk = WalkDir::new(project.root.join(folder)).sort_by_file_name();
        let walk = walk.min_depth(1).max_depth(DEPTH_LIMIT).into_iter();
        for entry in walk
            .filter_entry(is_worth_a_look)
            .flatten()
            .take(entries_left)
        {
            entries_left -= 1;
            if entry.file_type().is_file() && entry.path().extension() == source.extension() {
                found.push(from_the_root(project, &entry).to_owned());
            }
        }
    }
    // The record holds paths as text.
    found.retain(|path| path.to_str().is_some());
    found
}

fn from_the_root<'a>(project: &Project, entry: &'a DirEntry) -> &'a Path {
    let path = entry.path();
    path.strip_prefix(&project.root).unwrap_or(path)
}

fn has_every_task(path: &Path, list: &TaskList) -> bool {
    let Ok(Some(text)) = files::read_text(path, SIZE_LIMIT) else {
        return false;
    };
    let Ok(present) = wherever_moved(list, path, &text) else {
        return false;
    };
    let mut places = list.tasks.iter().zip(pair(&list.tasks, &present));
    places.all(|(task, place)| place.is_some() || !task.is_in_the_file())
}
