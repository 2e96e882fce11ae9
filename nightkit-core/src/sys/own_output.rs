//! The files that this process's output ends up in, as under `nohup` or `| tee night.log`.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::sys::process;

/// How many programs of a pipeline are followed.
const PIPELINE_LIMIT: usize = 3;

/// The files that stdout and stderr are written to directly.
pub fn redirections() -> Vec<PathBuf> {
    let mut files = Vec::new();
    for descriptor in [1, 2] {
        if fs::metadata(format!("/dev/fd/{descriptor}")).is_ok_and(|target| target.is_file()) {
            files.extend(process::path_of_descriptor(descriptor));
        }
    }
    files
}

/// The files that are written by the programs which read stdout and stderr. Only Linux tells.
pub fn files_behind_pipes() -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut pipes: Vec<PathBuf> = ["/proc/self/fd/1", "/proc/self/fd/2"]
        .into_iter()
        .filter_map(pipe_name)
        .collect();
    for _ in 0..PIPELINE_LIMIT {
        let readers = readers_of(&pipes);
        pipes = readers
            .iter()
            .filter_map(|descriptors| pipe_name(descriptors.join("1")))
            .collect();
        for descriptors in &readers {
            files.extend(files_open_for_writing(descriptors));
        }
    }
    files
}

fn pipe_name(descriptor: impl AsRef<Path>) -> Option<PathBuf> {
    if !fs::metadata(&descriptor).ok()?.file_type().is_fifo() {
        return None;
    }
    fs::read_link(descriptor).ok()
}

/// The folder of descriptors of each process that has one of `pipes` as its stdin.
fn readers_of(pipes: &[PathBuf]) -> Vec<PathBuf> {
    if pipes.is_empty() {
        return Vec::new();
    }
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let folders = processes.map(|process| process.path().join("fd"));
    folders
        .filter(|folder| fs::read_link(folder.join("0")).is_ok_and(|stdin| pipes.contains(&stdin)))
        .collect()
}

fn files_open_for_writing(descriptors: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for descriptor in fs::read_dir(descriptors).into_iter().flatten().flatten() {
        // The link's own mode says how the file was opened.
        let is_written = descriptor
            .metadata()
            .is_ok_and(|link| link.permissions().mode() & 0o200 != 0);
        if is_written && descriptor.path().is_file() {
            files.extend(fs::read_link(descriptor.path()));
        }
    }
    files
}
