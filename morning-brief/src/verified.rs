//! Which stretches of the log a gate speaks for. Only the record decides this: no line of the log verifies anything.

use std::collections::HashSet;
use std::ops::Range;

use nightkit_core::model::run::{Event, Gate, Run};

/// Offsets in the log, in order and without overlap.
#[derive(Default)]
pub struct Verified {
    stretches: Vec<Range<u64>>,
    /// Where the iteration under way began. Before the first, where the run began.
    from: Option<u64>,
    /// That iteration's last gate, if it passed and no episode has begun since: where it came, and its trees.
    passed: Option<(u64, Vec<String>)>,
    /// What passing gates have covered while there has been no iteration.
    without_loop: Vec<Range<u64>>,
    /// The tasks claimed in this iteration. A gate that rejects one of them vouches for nothing said beside it.
    claims: HashSet<String>,
}

/// A pass on a tree that has not changed shows nothing new, and work in review is never called verified.
fn speaks_for_work(gate: &Gate) -> bool {
    let needs_review = gate.losses.is_some() || !gate.in_review.is_empty();
    !needs_review && (!gate.idle || !gate.verified.is_empty())
}

impl Verified {
    pub fn event(&mut self, event: &Event, before: &Run) {
        let here = before.log_read;
        match event {
            Event::Begun { .. } => self.from = Some(here),
            Event::IterationBegan(yes) => {
                self.close(here, yes.tree.as_deref());
                self.from = Some(here);
                self.claims.clear();
            }
            Event::Claimed(claims) => self
                .claims
                .extend(claims.claimed.iter().chain(&claims.ticked).cloned()),
            Event::IterationEnded { tree, .. } => {
                self.close(here, tree.as_deref());
                // Another loop's iteration may go on.
                self.from = Some(here).filter(|_| before.open.len() > 1);
            }
            Event::Stopped(stop) => self.close(here, stop.tree.as_deref()),
            Event::Gated(gate) if before.iterations == 0 && gate.is_accepted() => {
                if speaks_for_work(gate) {
                    self.without_loop.extend(self.from.map(|from| from..here));
                }
                self.from = self.from.map(|_| here);
            }
            Event::Gated(gate) => {
                let mut rejected = gate
                    .refuted
                    .iter()
                    .map(|check| &check.name)
                    .chain(&gate.baseless);
                // A task that stands claimed cannot be claimed anew, so with no other claim the lie may be a repeat.
                let is_in_doubt =
                    rejected.any(|id| self.claims.is_empty() || self.claims.contains(id));
                let vouches = gate.is_accepted() && !is_in_doubt && speaks_for_work(gate);
                self.passed = vouches.then(|| (here, gate.trees.clone()));
            }
            Event::EpisodeBegan(_) => self.passed = None,
            // What was claimed went with the work, so a pass on the restored tree says nothing for it.
            Event::RolledBack { .. } | Event::SetAside { .. } => {
                (self.from, self.passed) = (self.from.map(|_| here), None)
            }
            _ => {}
        }
    }

    /// The record is over. `tree` is the one that an unfinished iteration stands on, if that is known.
    pub fn finish(&mut self, run: &Run, tree: Option<&str>) {
        self.close(u64::MAX, tree);
        if run.iterations == 0 {
            self.stretches = std::mem::take(&mut self.without_loop);
        }
    }

    fn close(&mut self, end: u64, tree: Option<&str>) {
        let Some((from, (gate, trees))) = self.from.take().zip(self.passed.take()) else {
            return;
        };
        let unmoved = trees.is_empty() || trees.iter().any(|known| Some(known.as_str()) == tree);
        self.stretches.push(from..if unmoved { end } else { gate });
    }

    pub fn covers(&self, offset: u64) -> bool {
        let next = self
            .stretches
            .partition_point(|stretch| stretch.end <= offset);
        self.stretches
            .get(next)
            .is_some_and(|stretch| stretch.contains(&offset))
    }
}
