//! Keeping the night's own output, such as `nohup.out`, out of the tree. It is nobody's work.

use std::path::PathBuf;

use super::night::Night;
use crate::Result;
use crate::model::run::Event;
use crate::sys::own_output;
use crate::sys::project::Project;

/// The most files of output that one run leaves out of its tree.
const OUTPUT_LIMIT: usize = 1000;
const LOG_EXTENSIONS: [&str; 4] = ["log", "out", "err", "jsonl"];

/// Notes the files that this call's output is redirected to.
pub fn note_redirections(night: &mut Night) -> Result<()> {
    if night.run().has_stopped() {
        return Ok(());
    }
    leave_out(night, own_output::redirections())
}

/// The files in `project` that this call's output ends up in, from its folder.
pub fn written_in(project: &Project) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for file in all_destinations(project) {
        paths.extend(file.strip_prefix(&project.root).map(PathBuf::from));
    }
    paths
}

/// Notes all the files that this call's output ends up in, through pipes too.
pub(super) fn note_all(night: &mut Night) -> Result<()> {
    leave_out(night, all_destinations(&night.project))
}

/// What an agent prints can be the work itself, so only a file that is named like a log counts.
pub(super) fn note_the_agents_logs(night: &mut Night) -> Result<()> {
    let mut files = all_destinations(&night.project);
    files.retain(|file| {
        let extension = file.extension().unwrap_or_default();
        LOG_EXTENSIONS.iter().any(|log| extension == *log)
    });
    leave_out(night, files)
}

fn all_destinations(project: &Project) -> Vec<PathBuf> {
    if project.git_top.is_none() {
        return Vec::new();
    }
    [own_output::redirections(), own_output::files_behind_pipes()].concat()
}

fn leave_out(night: &mut Night, files: Vec<PathBuf>) -> Result<()> {
    for file in files {
        let Ok(path) = file.strip_prefix(&night.project.root) else {
            continue;
        };
        let outputs = &night.run().by_products.outputs;
        let is_known =
            night.project.is_own(path, None) || outputs.iter().any(|known| known == path);
        if !is_known && path.to_str().is_some() && outputs.len() < OUTPUT_LIMIT {
            night.note(Event::OutputSeen { path: path.into() })?;
            night.forget_tree();
        }
    }
    Ok(())
}
