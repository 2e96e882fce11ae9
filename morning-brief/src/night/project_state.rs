//! The project as it stands now, and whether the last pass of the checks still speaks for it.

use nightkit_core::Result;
use nightkit_core::model::ids::{Digest, TreeId};
use nightkit_core::model::run::{Freshness, Run, SuitePass};
use nightkit_core::store::view::View;
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;

use super::problems::Problems;

#[derive(Default)]
pub struct ProjectState {
    pub tree: Option<TreeId>,
    /// The project in which that tree was just taken.
    pub place: Option<Project>,
    /// The digest of the configured checks, if the config can be read.
    suite: Option<Digest>,
}

/// What the last pass of the checks says of the project as it stands.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    Current,
    TreeChanged,
    ChecksChanged,
    /// The checks passed, but there is no tree to tie that to.
    #[serde(rename = "untied")]
    WithoutTree,
    Missing,
}

impl ProjectState {
    pub fn read(project: &Project, view: &View, problems: &mut Problems) -> Self {
        let run = &view.run;
        let suite = Settings::binding(project.home(), run)
            .ok()
            .map(|settings| settings.suite());
        let place = view.place_of_the_work(project);
        // Once a night on a branch has stopped, neither the checkout nor the work tree speaks for
        // it.
        if run.own_branch().is_some() && (run.has_stopped() || !place.is_work_tree()) {
            return Self {
                tree: run.life.last_tree().cloned(),
                place: None,
                suite,
            };
        }
        let tree = problems.note(current_tree(&place, run)).flatten();
        Self {
            place: tree.is_some().then_some(place),
            tree,
            suite,
        }
    }

    pub fn evidence(&self, pass: Option<&SuitePass>) -> Evidence {
        let Some(pass) = pass else {
            return Evidence::Missing;
        };
        match pass.freshness(self.suite.as_ref(), self.tree.as_ref()) {
            Freshness::Current => Evidence::Current,
            Freshness::ChecksChanged => Evidence::ChecksChanged,
            Freshness::TreeChanged => Evidence::TreeChanged,
            Freshness::Untied => Evidence::WithoutTree,
        }
    }
}

fn current_tree(project: &Project, run: &Run) -> Result<Option<TreeId>> {
    let Some(repo) = Repo::of(project)? else {
        return Ok(None);
    };
    Ok(Some(repo.tree(&run.left_out())?.id))
}
