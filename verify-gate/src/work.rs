//! Telling the agent's work from what the checks and the night itself write.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use nightkit_core::Result;
use nightkit_core::model::ids::TreeId;
use nightkit_core::model::paths;
use nightkit_core::model::tree::{Change, ChangeKind};
use nightkit_core::store::night::Night;
use nightkit_core::sys::git::Tree;

/// The tree that the checks began on, the one that they left, and what lies between.
pub struct Trees {
    pub found: Tree,
    pub left: Tree,
    /// The files that changed while the checks ran.
    pub written: Vec<Change>,
    /// The files that are the checks' own, such as a report.
    by_products: HashSet<PathBuf>,
}

impl Trees {
    /// Takes the tree now that the checks have run on `found`, if there is git.
    pub fn after_the_checks(night: &mut Night, found: Option<&Tree>) -> Result<Option<Self>> {
        let (Some(found), Some(left)) = (found.cloned(), night.tree()?) else {
            return Ok(None);
        };
        let written = night.changes(&found.id, &left.id)?;
        let by_products = by_products(night, &written, &left)?;
        Ok(Some(Self {
            found,
            left,
            written,
            by_products,
        }))
    }

    /// Whether the evidence holds for the tree that the checks left: they only added files, or
    /// rewrote their own.
    pub fn left_is_as_judged(&self) -> bool {
        self.written.iter().all(|change| {
            change.kind == ChangeKind::Added || self.by_products.contains(&change.path)
        })
    }

    /// Whether there is work between the tree `earlier` and the one that the checks began on.
    pub fn has_work_since(&self, night: &Night, earlier: &TreeId) -> Result<bool> {
        let is_work = |change: &Change| {
            // A new file that a check has rewritten may be the agent's, and merely formatted.
            let is_by_product =
                change.kind != ChangeKind::Added && self.by_products.contains(&change.path);
            !is_by_product && !paths::is_cache(&change.path)
        };
        Ok(night.changes(earlier, &self.found.id)?.iter().any(is_work))
    }

    /// The files that are the checks' own and nobody's work: those that they have just made, and
    /// those that they made earlier and have either written again or that nobody has touched since.
    pub fn litter(&self, night: &Night) -> Result<Vec<PathBuf>> {
        let run = night.run();
        let mut untouched = BTreeSet::new();
        let mut known: HashSet<&PathBuf> = run.by_products.written_by_checks.iter().collect();
        if let Some(last) = &run.evidence().last_gate
            && let Some(left) = &last.left
            && !last.litter.is_empty()
        {
            known.extend(&last.litter);
            untouched.extend(last.litter.iter().cloned());
            for change in night.changes(left, &self.found.id)? {
                untouched.remove(&change.path);
            }
        }
        let mut litter = untouched;
        for change in &self.written {
            let is_theirs = change.kind == ChangeKind::Added
                || run.is_before_work()
                || known.contains(&change.path);
            // The record is JSON, which holds only names that are text.
            if is_theirs && change.path.to_str().is_some() {
                litter.insert(change.path.clone());
            }
        }
        Ok(litter.into_iter().collect())
    }

    /// As [`Self::has_work_since`], without a call of git where any difference is bound to be work.
    pub fn has_moved_since(&self, night: &Night, earlier: &TreeId) -> Result<bool> {
        if self.by_products.is_empty() && night.run().by_products.outputs.is_empty() {
            return Ok(*earlier != self.found.id);
        }
        self.has_work_since(night, earlier)
    }
}

/// A file is the checks' own if they write it and it is new since the run began, or if they wrote
/// it at the baseline, when nobody had touched anything, and have now written it again.
fn by_products(night: &Night, written: &[Change], left: &Tree) -> Result<HashSet<PathBuf>> {
    let run = night.run();
    let Some(first) = run.life.first_tree() else {
        return Ok(HashSet::new());
    };
    if written.is_empty() && run.by_products.written_by_checks.is_empty() {
        return Ok(HashSet::new());
    }
    let at_baseline: HashSet<&PathBuf> = run.by_products.written_by_checks.iter().collect();
    let just_now: HashSet<&PathBuf> = written.iter().map(|change| &change.path).collect();
    let mut own: HashSet<PathBuf> = at_baseline
        .intersection(&just_now)
        .map(|&path| path.clone())
        .collect();
    for change in night.changes(&first.tree, &left.id)? {
        if change.kind == ChangeKind::Added
            && (at_baseline.contains(&change.path) || just_now.contains(&change.path))
        {
            own.insert(change.path);
        }
    }
    Ok(own)
}
