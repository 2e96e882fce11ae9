//! Work in a repository within the project. A commit of the night's branch cannot hold it.

use nightkit_core::Result;
use nightkit_core::base::files;
use nightkit_core::model::run::Gate;
use nightkit_core::store::night::Night;
use nightkit_core::sys::git::Repo;

use crate::work::Trees;

const GITMODULES_LIMIT: u64 = 1 << 20;

/// Closes the gate for each such repository, and tells the agent the way out. A submodule that has
/// only moved to another of its commits is no such work.
pub fn refuse_work_in_them(gate: &mut Gate, night: &Night, trees: &Trees) -> Result<()> {
    let finished = night.run().evidence().last_finished.work.tree();
    let (Some(repo), Some(finished)) = (Repo::of(&night.project)?, finished) else {
        return Ok(());
    };
    for change in night.changes(finished, &trees.found.id)? {
        let from_top = repo.prefix.join(&change.path);
        if !repo.top.join(&from_top).join(".git").exists() || gate.litter.contains(&change.path) {
            continue;
        }
        let submodules = files::read_text(&repo.top.join(".gitmodules"), GITMODULES_LIMIT)?;
        let line = format!("path = {}", from_top.display());
        let submodules = submodules.unwrap_or_default();
        let is_submodule = submodules.lines().any(|other| other.trim() == line);
        let path = change.path.display();
        if !is_submodule {
            gate.breaches.push(format!(
                "{path} is a git repository of its own, so its files cannot go into the task's \
                 commit. Remove {path}/.git, or add {path} to .gitignore if it is no part of the \
                 work"
            ));
        } else if repo.has_uncommitted_work_in(&from_top)? {
            gate.breaches.push(format!(
                "{path} is a submodule, so the changes inside it cannot go into the task's commit. \
                 Undo them"
            ));
        }
    }
    Ok(())
}
