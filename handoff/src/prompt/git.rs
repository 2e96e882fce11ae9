//! The prompt's section on what git shows.

use nightkit_core::Result;
use nightkit_core::base::text;
use nightkit_core::model::run::Run;
use nightkit_core::model::tree::Change;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;

use crate::markdown::{bullets, quoted};

const LATEST_COMMITS: &str = "log -15 --no-show-signature --format=%h%x20%<(100,trunc)%s";
const FILES_LISTED: usize = 100;

pub fn section(project: &Project, run: &Run) -> Result<String> {
    let Some(repo) = Repo::of(project)? else {
        return Ok(String::new());
    };
    let mut text = String::new();
    if let Some(head) = repo.commit("HEAD")? {
        let log = repo.git(LATEST_COMMITS).arg(head).arg("--").text()?;
        text += "The latest commits; their subjects are claims:\n";
        text += &quoted(&log);
    }
    if let Some(start) = run.life.first_tree() {
        let current = repo.tree(&run.left_out())?;
        let changes = repo.changes(&start.tree, &current.id)?;
        let files = text::count(changes.len(), "file");
        text += &format!("\nSince the night began, committed or not, {files} changed.\n");
        text += &bullets(changes.iter().take(FILES_LISTED).map(change_line));
    }
    Ok(text)
}

fn change_line(change: &Change) -> String {
    let Change {
        path,
        kind,
        added,
        removed,
    } = change;
    format!("{} {} (+{added} -{removed})", kind.word(), path.display())
}
