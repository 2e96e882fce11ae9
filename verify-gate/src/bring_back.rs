//! `--bring-back`: put work that was set aside into the files again.

use nightkit_core::base::{cli, text};
use nightkit_core::model::run::Gate;
use nightkit_core::store::{checkout, open, set_aside};
use nightkit_core::sys::git::{BroughtBack, Repo};
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};

use crate::request::Reply;

const ALL_IS_BACK: &str = "the work is in the files again";

pub fn bring_back(project: &Project, kept: &str) -> Result<Reply> {
    let repo = Repo::needed_for(project, "--bring-back")?;
    // Whatever a killed tool left half done must be finished first, or it would take this work out
    // again.
    let mut night = open::for_the_loop(project, "--bring-back")?;
    set_aside::finish_going_back(&mut night)?;
    night.tree()?;
    let exit = if checkout::keeps_wiped_work(kept) {
        bring_back_the_persons_work(project, &repo, kept)?
    } else {
        bring_back_all_or_nothing(&repo, kept)?
    };
    night.forget_tree();
    checkout::note_wiped_work(&mut night)?;
    night.save()?;
    Ok(Reply {
        gate: Gate::default(),
        exit,
    })
}

fn bring_back_all_or_nothing(repo: &Repo, kept: &str) -> Result<Exit> {
    let BroughtBack::Conflict(path) = repo.bring_back(kept)? else {
        cli::say(ALL_IS_BACK);
        return Ok(Exit::Yes);
    };
    cli::say(format!(
        "nothing was changed, since the work conflicts with what {} holds now. `git show \
         --first-parent {}` shows the work",
        path.display(),
        text::shell_word(kept)
    ));
    Ok(Exit::No)
}

/// Nobody can do this work again, so one conflict must not hold up the rest.
fn bring_back_the_persons_work(project: &Project, repo: &Repo, kept: &str) -> Result<Exit> {
    let aside = repo.bring_back_what_fits(kept, &project.state.join("yours"))?;
    if aside.is_empty() {
        cli::say(ALL_IS_BACK);
        return Ok(Exit::Yes);
    }
    let mut message = "your work is in the files again, but where the night has changed the same \
                       lines. Merge these versions of yours by hand:"
        .to_owned();
    for path in aside {
        message += &format!("\n{}", path.display());
    }
    cli::say(message);
    Ok(Exit::No)
}
