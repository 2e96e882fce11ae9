//! Which spans of the log a gate speaks for. Only the record decides this: no line of the log
//! verifies anything.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use nightkit_core::model::ids::{TaskId, TreeId, WorkerId};
use nightkit_core::model::log::Entry;
use nightkit_core::model::run::{Event, Gate, Run};

/// For each worker, ranges of offsets in the log, in order and without overlap.
#[derive(Default)]
pub struct VerifiedSpans {
    by_worker: BTreeMap<WorkerId, Vec<Range<u64>>>,
}

impl VerifiedSpans {
    /// Whether a gate speaks for `entry`, which stands at `offset`.
    pub fn covers(&self, offset: u64, entry: &Entry) -> bool {
        let Some(spans) = self.by_worker.get(&entry.worker()) else {
            return false;
        };
        let next = spans.partition_point(|span| span.end <= offset);
        spans.get(next).is_some_and(|span| span.contains(&offset))
    }
}

/// Finds the verified spans, as it is shown the record's events. A gate speaks only for what its
/// own worker has said.
#[derive(Default)]
pub struct SpanFinder {
    by_worker: BTreeMap<WorkerId, WorkersSpans>,
}

impl SpanFinder {
    /// Takes in an event, given the state before it.
    pub fn apply(&mut self, event: &Event, before: &Run) {
        let spans = self.by_worker.entry(before.worker_id()).or_default();
        spans.apply(event, before);
    }

    /// The record is over. `tree` is the one that an unfinished iteration stands on, if that is
    /// known.
    pub fn finish(self, run: &Run, tree: Option<&TreeId>) -> VerifiedSpans {
        let mut by_worker = BTreeMap::new();
        for (worker, spans) in self.by_worker {
            by_worker.insert(worker, spans.finish(run, tree));
        }
        VerifiedSpans { by_worker }
    }
}

#[derive(Default)]
struct WorkersSpans {
    /// What the gates of iterations have covered.
    in_loop: Vec<Range<u64>>,
    /// What passing gates have covered while there has been no iteration.
    without_loop: Vec<Range<u64>>,
    /// Where the iteration under way began. Before the first, where the run began.
    start: Option<u64>,
    /// That iteration's last gate, if it passed and no episode has begun since.
    passed_gate: Option<PassedGate>,
    /// The tasks claimed in this iteration. A gate that rejects one of them vouches for nothing
    /// said beside it.
    claimed_tasks: HashSet<TaskId>,
}

struct PassedGate {
    /// How long the log was when it ran.
    offset: u64,
    trees: Vec<TreeId>,
}

impl WorkersSpans {
    fn apply(&mut self, event: &Event, before: &Run) {
        let offset = before.log.read;
        match event {
            Event::Begun { .. } => self.start = Some(offset),
            Event::IterationBegan(iteration) => {
                self.close_span(offset, iteration.tree.as_ref());
                self.start = Some(offset);
                self.claimed_tasks.clear();
            }
            Event::Claimed(claims) => {
                self.claimed_tasks.extend(claims.claimed.iter().cloned());
                self.claimed_tasks.extend(claims.ticked.iter().cloned());
            }
            Event::IterationEnded { tree, .. } => {
                self.close_span(offset, tree.as_ref());
                let another_loop_goes_on = before.worker().open_iterations.len() > 1;
                if another_loop_goes_on {
                    self.start = Some(offset);
                }
            }
            Event::Stopped(stop) => self.close_span(offset, stop.tree.as_ref()),
            Event::Gated(gate) if before.ledger.iterations == 0 && gate.is_accepted() => {
                self.pass_without_loop(gate, offset);
            }
            Event::Gated(gate) if self.vouches_for_claims(gate) => {
                let trees = gate.trees.clone();
                self.passed_gate = Some(PassedGate { offset, trees });
            }
            Event::Gated(_) | Event::EpisodeBegan(_) => self.passed_gate = None,
            // What was claimed went with the work, so a pass on the restored tree says nothing for
            // it.
            Event::RolledBack { .. }
            | Event::SetAside { .. }
            | Event::Discarded(_)
            | Event::SentBack { .. }
            | Event::LandingGivenUp { .. } => {
                self.move_start_to(offset);
                self.passed_gate = None;
            }
            _ => {}
        }
    }

    fn finish(mut self, run: &Run, tree: Option<&TreeId>) -> Vec<Range<u64>> {
        self.close_span(u64::MAX, tree);
        if run.ledger.iterations == 0 {
            self.without_loop
        } else {
            self.in_loop
        }
    }

    fn pass_without_loop(&mut self, gate: &Gate, offset: u64) {
        if let Some(start) = self.start
            && speaks_for_work(gate)
        {
            self.without_loop.push(start..offset);
        }
        self.move_start_to(offset);
    }

    fn move_start_to(&mut self, offset: u64) {
        if let Some(start) = &mut self.start {
            *start = offset;
        }
    }

    fn vouches_for_claims(&self, gate: &Gate) -> bool {
        // A task that stands claimed cannot be claimed anew, so with no other claim the lie may be
        // a repeat.
        let is_in_doubt = gate
            .rejected()
            .iter()
            .any(|id| self.claimed_tasks.is_empty() || self.claimed_tasks.contains(id));
        gate.is_accepted() && !is_in_doubt && speaks_for_work(gate)
    }

    /// Ends the iteration's span. What was said after its gate counts only if the files did not
    /// change after it.
    fn close_span(&mut self, end: u64, final_tree: Option<&TreeId>) {
        let start = self.start.take();
        let passed_gate = self.passed_gate.take();
        let (Some(start), Some(gate)) = (start, passed_gate) else {
            return;
        };
        let is_unchanged =
            gate.trees.is_empty() || gate.trees.iter().any(|tree| Some(tree) == final_tree);
        let end = if is_unchanged { end } else { gate.offset };
        self.in_loop.push(start..end);
    }
}

/// A pass on a tree that has not changed shows nothing new, and work in review is never called
/// verified.
fn speaks_for_work(gate: &Gate) -> bool {
    let needs_review = gate.losses.is_some() || !gate.in_review.is_empty();
    let shows_something_new = !gate.idle || !gate.verified.is_empty();
    shows_something_new && !needs_review
}
