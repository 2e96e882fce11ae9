//! Running checks while other versions of some files are in place.

use std::path::{Path, PathBuf};

use nightkit_core::Result;
use nightkit_core::base::files::Durability;
use nightkit_core::model::ids::TreeId;
use nightkit_core::model::run::Verdict;
use nightkit_core::store::vault::swap::{FileChanges, Swap};
use nightkit_core::store::vault::{FileStore, Vault};
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::process::Signals;
use nightkit_core::sys::project::Project;

use crate::check::{CheckRun, Excuses};
use crate::plan::{Plan, PlannedCheck};
use crate::tally::Names;

/// How often a run is repeated with more of the new files that the build asks for.
const ROUND_LIMIT: usize = 3;

/// Swaps files when it is first asked to. [`Self::end`] puts them back.
pub struct Stage<'a> {
    pub project: &'a Project,
    /// Ctrl-C is held for as long as files are swapped, so that they are put back first.
    swap: Option<(Swap, Signals)>,
}

impl<'a> Stage<'a> {
    /// Lends a stage to `body`, and puts all files back whatever comes of that.
    pub fn lend<T>(project: &'a Project, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut stage = Self {
            project,
            swap: None,
        };
        let result = body(&mut stage);
        stage.end()?;
        result
    }

    fn end(self) -> Result<()> {
        let Some((swap, _signals)) = self.swap else {
            return Ok(());
        };
        swap.end()
    }

    /// Whether any file has been touched.
    pub fn has_swapped(&self) -> bool {
        self.swap.is_some()
    }

    /// Makes the project differ from how it really stands by `changes`.
    pub fn show(&mut self, changes: &FileChanges) -> Result<()> {
        let (swap, _) = match &mut self.swap {
            Some(begun) => begun,
            None => {
                let signals = Signals::watch()?;
                self.swap.insert((
                    Swap::begin(&self.project.root, &Vault::of(self.project)?)?,
                    signals,
                ))
            }
        };
        swap.switch_to(changes)
    }

    /// Runs a check with the tests as they were, which `changes` put in place.
    ///
    /// A new test file is absent then, unless the build stops for the lack of it: `mod tests;` in a
    /// source file, or a manifest that lists it. Such a file is taken out of `changes`.
    pub fn run_with_old_tests(
        &mut self,
        plan: &Plan,
        planned: &PlannedCheck,
        excused: Names,
        changes: &mut FileChanges,
    ) -> Result<CheckRun> {
        let job = plan.quiet_job(&planned.check, Excuses::TestsAndTheRest(excused));
        let mut run = job.run()?;
        for _ in 0..ROUND_LIMIT {
            let needed = files_that_the_build_misses(&run, changes);
            if needed.is_empty() {
                break;
            }
            changes.retain(|path, _| !needed.contains(path));
            self.show(changes)?;
            run = job.run()?;
        }
        Ok(run)
    }
}

fn files_that_the_build_misses(run: &CheckRun, changes: &FileChanges) -> Vec<PathBuf> {
    let ran_its_tests = run
        .tally
        .as_ref()
        .is_some_and(|tally| tally.errors.is_empty() && !tally.passed.is_empty());
    if run.result.status == Verdict::Pass || ran_its_tests {
        return Vec::new();
    }
    let output = String::from_utf8_lossy(&run.output);
    let mut missed = Vec::new();
    for (path, file) in changes {
        if file.is_none() && output.contains(&last_two_parts(path)) {
            missed.push(path.clone());
        }
    }
    missed
}

/// A build in a subfolder names files from there.
fn last_two_parts(path: &Path) -> String {
    let skipped = path.iter().count().saturating_sub(2);
    let end: PathBuf = path.iter().skip(skipped).collect();
    end.to_string_lossy().into_owned()
}

/// The changes that make the files at `paths` what they are in the project's tree `tree`.
pub fn changes_back_to(
    project: &Project,
    repo: &Repo,
    tree: &TreeId,
    paths: &[PathBuf],
) -> Result<FileChanges> {
    let mut changes = FileChanges::new();
    if paths.is_empty() {
        return Ok(changes);
    }
    let store = FileStore::of(&Vault::of(project)?);
    for (path, image) in repo.checked_out(tree, paths)? {
        let saved = match image {
            Some(image) => Some(store.save(&image, Durability::Lazy)?),
            None => None,
        };
        changes.insert(path, saved);
    }
    Ok(changes)
}
