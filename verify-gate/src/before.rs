//! How things stand before any check of a gate runs.

use nightkit_core::Result;
use nightkit_core::model::config::Config;
use nightkit_core::model::ids::{Digest, TreeId};
use nightkit_core::model::run::Run;
use nightkit_core::store::night::Night;
use nightkit_core::store::vault::Vault;
use nightkit_core::store::{inspection, outputs, persons_edits, set_aside};
use nightkit_core::sys::git::Tree;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::seal::Scope;

use crate::plan::Plan;
use crate::request::{AfterFailure, GateRequest};
use crate::rollback;

/// How things stood before any check ran.
pub struct Before<'a> {
    pub request: &'a GateRequest,
    pub project: &'a Project,
    pub vault: Vault,
    pub run: Run,
    pub config: Config,
    pub plan: Plan<'a>,
    /// The digest of the configured checks, if this gate runs those or there are none. Only then
    /// does it speak for tasks.
    pub suite: Option<Digest>,
    /// The tree, if there is git.
    pub tree: Option<Tree>,
}

impl<'a> Before<'a> {
    /// Looks for tampering and claims, takes the tree, and lets go of the lock.
    pub fn look(mut night: Night, project: &'a Project, request: &'a GateRequest) -> Result<Self> {
        let settings = night.settings()?;
        let configured = Plan::configured(project, &settings, request.options);
        let is_suite = request.commands.is_empty() || configured.checks.is_empty();
        let plan = configured.or_given(&request.commands)?;
        if request.after_failure == AfterFailure::RollBack {
            rollback::must_be_possible(&night)?;
        }

        set_aside::finish_going_back(&mut night)?;
        outputs::note_redirections(&mut night)?;
        persons_edits::note_since_the_loop_died(&mut night)?;
        inspection::inspect(&mut night)?;
        let tree = night.tree()?;
        night.save()?;

        Ok(Self {
            request,
            project,
            vault: night.vault.clone(),
            run: night.run().as_in_the_work_tree(),
            suite: is_suite.then(|| settings.suite()),
            config: settings.config,
            plan,
            tree,
        })
    }

    /// Whether this gate may verify tasks, which one of other commands than the checks may not.
    pub fn speaks_for_tasks(&self) -> bool {
        self.suite.is_some()
    }

    pub fn tree_id(&self) -> Option<&TreeId> {
        self.tree.as_ref().map(|tree| &tree.id)
    }

    /// What a walk over the project's files needs to know.
    pub fn scope(&self) -> Scope<'_> {
        Scope {
            project: self.project,
            gate: &self.config.gate,
            mission: self.run.mission(),
        }
    }

    /// Old tests bind only in the night. By day the person may change them as they like.
    pub fn holds_to_old_tests(&self) -> bool {
        let has_tests = self.run.evidence().old_tests.bind() || self.plan.has_results();
        has_tests && self.speaks_for_tasks() && self.run.is_going()
    }
}
