//! `--bring-back`: put work that was set aside into the files again.

use nightkit_core::base::{cli, text};
use nightkit_core::model::run::Gate;
use nightkit_core::store::{checkout, open, set_aside};
use nightkit_core::sys::git::{BroughtBack, Repo};
use nightkit_core::sys::project::Project;
use nightkit_core::{Exit, Result};

use crate::request::Reply;

pub fn bring_back(project: &Project, kept: &str) -> Result<Reply> {
    let repo = Repo::needed_for(project, "--bring-back")?;
    // Whatever a killed tool left half done must be finished first, or it would take this work out
    // again.
    let mut night = open::outside_episode(project, "--bring-back")?;
    set_aside::finish_going_back(&mut night)?;
    night.tree()?;
    let exit = match repo.bring_back(kept)? {
        BroughtBack::Applied => {
            cli::say("the work is in the files again");
            night.forget_tree();
            checkout::note_wiped_work(&mut night)?;
            night.save()?;
            Exit::Yes
        }
        BroughtBack::Conflict(path) => {
            cli::say(format!(
                "nothing was changed, since the work conflicts with what {} holds now. `git show \
                 --first-parent {}` shows the work",
                path.display(),
                text::shell_word(kept)
            ));
            Exit::No
        }
    };
    Ok(Reply {
        gate: Gate::default(),
        exit,
    })
}
