//! The project as it stands now, and whether the last pass of the checks still speaks for it.

use nightkit_core::Result;
use nightkit_core::model::config::ConfigText;
use nightkit_core::model::run::{Proof, Run};
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;

use super::problems::Problems;

#[derive(Default)]
pub struct ProjectState {
    pub tree: Option<String>,
    /// The digest of the configured checks, if the config can be read.
    suite: Option<String>,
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
            suite: configured_suite(project, run).ok(),
        }
    }

    pub fn evidence(&self, proof: Option<&Proof>) -> Evidence {
        let Some(proof) = proof else {
            return Evidence::Missing;
        };
        if self
            .suite
            .as_ref()
            .is_some_and(|suite| *suite != proof.suite)
        {
            return Evidence::ChecksChanged;
        }
        match &self.tree {
            Some(tree) if proof.trees.contains(tree) => Evidence::Current,
            Some(_) => Evidence::TreeChanged,
            None => Evidence::WithoutTree,
        }
    }
}

fn current_tree(project: &Project, run: &Run) -> Result<Option<String>> {
    let Some(repo) = Repo::of(project)? else {
        return Ok(None);
    };
    Ok(Some(repo.tree(&run.left_out())?.id))
}

fn configured_suite(project: &Project, run: &Run) -> Result<String> {
    let texts = match run.binding_terms() {
        Some(sealed) => sealed.texts.clone(),
        None => ConfigText::read(project)?,
    };
    let config = texts.parse(project)?;
    Ok(texts.suite(&config))
}
