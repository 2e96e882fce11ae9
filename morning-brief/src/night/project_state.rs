//! The project as it stands now, and whether the last pass of the checks still speaks for it.

use nightkit_core::Result;
use nightkit_core::model::ids::{Digest, TreeId};
use nightkit_core::model::run::{Freshness, Run, SuitePass};
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;

use super::problems::Problems;

#[derive(Default)]
pub struct ProjectState {
    pub tree: Option<TreeId>,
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
    pub fn read(project: &Project, run: &Run, problems: &mut Problems) -> Self {
        Self {
            tree: problems.note(current_tree(project, run)).flatten(),
            suite: Settings::binding(project, run)
                .ok()
                .map(|settings| settings.suite()),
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
