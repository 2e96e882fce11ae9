//! What `accept` changes in a run that is going: the sealed files, and nothing else. The agent's
//! other work stays as unjudged as it was.

use std::collections::BTreeSet;
use std::path::Path;

use super::inspection;
use super::night::Night;
use super::vault::{FileStore, TestFiles};
use crate::Result;
use crate::base::clock;
use crate::model::config::GateConfig;
use crate::model::ids::{CommitId, Digest};
use crate::model::paths::{self, CONFIG};
use crate::model::run::{Amendment, OldTests, SealedConfig};
use crate::model::tree::{ChangeKind, SavedTree};
use crate::sys::git::{self, Repo};
use crate::sys::seal::Seal;

/// Takes the files out of a `new` seal that the agent was welcome to add. They are its work.
pub fn leave_out_welcome_files(night: &Night, gate: &GateConfig, new: &mut Seal) -> Result<()> {
    let old = inspection::sealed_files(night)?.unwrap_or_default();
    let old_protect = night.config()?.gate.protect;
    let tampering = night.run().tampering();
    new.retain(|path| {
        let is_welcome = paths::is_welcome(gate, path.as_ref(), ChangeKind::Added);
        let was_watched_over = old_protect.covers(path);
        let was_refused = tampering.iter().any(|finding| finding.path == path);
        old.has(path) || !is_welcome || !was_watched_over || was_refused
    });
    Ok(())
}

/// Turns `sealed`, which is of the project as it stands, into the run's old seal with the sealed
/// files alone brought up to date.
pub fn amend(
    night: &Night,
    gate: &GateConfig,
    seal: &Seal,
    sealed: &mut SealedConfig,
) -> Result<()> {
    let mut amendment = Amendment {
        old_tests: old_tests_under(night, gate, sealed.test_files.as_ref())?,
        ..Amendment::default()
    };
    if let (Some(repo), Some(now)) = (Repo::of(&night.project)?, sealed.base.take()) {
        let accepted = AcceptedFiles {
            night,
            repo: &repo,
            now: &now,
            gate,
            seal,
            named: sealed.accepted.iter().cloned().collect(),
        };
        let run = night.run();
        let evidence = run.evidence();
        let assignment = run.worker().assignment.as_ref();
        let task_began_on = assignment.and_then(|assignment| assignment.saved.as_ref());
        sealed.base = accepted.put_into(run.protection.base(), "base")?;
        amendment.good = accepted.put_into(evidence.good.as_ref(), "good")?;
        amendment.task_began_on = accepted.put_into(task_began_on, "task")?;
        // From any other tree there is work since, whatever is accepted.
        for (old, new) in [
            (evidence.good.as_ref(), &amendment.good),
            (task_began_on, &amendment.task_began_on),
        ] {
            if old.is_some_and(|old| evidence.last_finished.work.is(&old.tree)) {
                amendment.last_finished = new.as_ref().map(|new| new.tree.clone());
            }
        }

        // A new pattern seals files as the agent has left them, and the person must hear of that.
        let mut named = accepted.named;
        if let (Some(old), Some(new)) = (run.protection.base(), &sealed.base) {
            for change in repo.changes(&old.tree, &new.tree)? {
                named.insert(change.path.to_string_lossy().into_owned());
            }
        }
        sealed.accepted = named.into_iter().collect();
    }
    sealed.amendment = Some(amendment);
    Ok(())
}

/// The old tests go on counting. Only a file that `gate` newly calls a test counts as it stands.
fn old_tests_under(night: &Night, gate: &GateConfig, present: Option<&Digest>) -> Result<OldTests> {
    let mut old_tests = night.run().evidence().old_tests.clone();
    let old_gate = night.config()?.gate;
    if old_gate.tests.sources() == gate.tests.sources()
        && old_gate.protect.sources() == gate.protect.sources()
    {
        return Ok(old_tests);
    }
    let store = FileStore::of(&night.vault);
    for version in [&mut old_tests.at_start, &mut old_tests.last_finished] {
        version.files = match (&version.files, present) {
            (Some(earlier), Some(present)) => {
                let mut files = TestFiles::load(&store, present)?;
                files.go_back_to(TestFiles::load(&store, earlier)?, &old_gate, gate);
                Some(files.save(&store)?)
            }
            _ => present.cloned(),
        };
    }
    Ok(old_tests)
}

/// The files that the new seal binds, as they are in the tree `now`.
struct AcceptedFiles<'a> {
    night: &'a Night,
    repo: &'a Repo,
    now: &'a SavedTree,
    gate: &'a GateConfig,
    seal: &'a Seal,
    /// Those that broke the old seal.
    named: BTreeSet<String>,
}

impl AcceptedFiles<'_> {
    /// Whether `path`, from the project's folder, is one of them.
    fn include(&self, path: &Path) -> bool {
        let name = path.to_string_lossy();
        let may_not_be_added = self.gate.protect.covers(path)
            && !paths::is_welcome(self.gate, path, ChangeKind::Added);
        name == CONFIG || self.named.contains(&*name) || self.seal.has(&name) || may_not_be_added
    }

    /// Keeps `saved` with these files in it, so that going back to it does not undo them.
    fn put_into(&self, saved: Option<&SavedTree>, purpose: &str) -> Result<Option<SavedTree>> {
        let Some(saved) = saved else {
            return Ok(None);
        };
        let mut changes = self.repo.changes(&saved.tree, &self.now.tree)?;
        changes.retain(|change| self.include(&change.path));
        let mut amended = saved.clone();
        if !changes.is_empty() {
            let name = format!("sealed-{}-{purpose}", clock::now().timestamp_millis());
            let name = git::kept_ref(&self.night.run().id, &name);
            let paths = self.repo.paths_of(&changes);
            let kept = self.repo.keep_amended(&name, saved, &paths, self.now)?;
            amended.tree = kept.tree;
            amended.commit = kept.commit;
        }
        if let Some(head) = self.head_that_adds_only_these(saved)? {
            amended.head = Some(head);
            amended.index.clone_from(&self.now.index);
        }
        Ok(Some(amended))
    }

    /// `HEAD`, if the commits since `saved` are the person's own commits of these files.
    fn head_that_adds_only_these(&self, saved: &SavedTree) -> Result<Option<CommitId>> {
        let (Some(then), Some(head)) = (&saved.head, self.repo.commit("HEAD")?) else {
            return Ok(None);
        };
        if head == *then {
            return Ok(None);
        }
        let (from, to) = (
            self.repo.whole_tree_of(then)?,
            self.repo.whole_tree_of(&head)?,
        );
        for change in self.repo.changes(&from, &to)? {
            let Ok(path) = change.path.strip_prefix(&self.repo.prefix) else {
                return Ok(None);
            };
            if !self.include(path) && !self.night.project.is_own(path, self.night.run().mission()) {
                return Ok(None);
            }
        }
        Ok(Some(head))
    }
}
