//! The queue in which finished work waits to land.
//!
//! Each place is merged onto what the places ahead of it will leave, so all can be gated side by side.
//! If one of them does not land, those behind it are merged and gated again.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::clock::Time;
use crate::model::ids::{TreeId, WorkerId};

/// The workers that wait to land, the next first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Queue {
    places: Vec<Place>,
}

/// One worker's place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    /// Whose it is.
    pub worker: WorkerId,
    /// When it last moved up, or was merged.
    pub since: Time,
    /// Its work on top of the work ahead, once that has been merged.
    pub merge: Option<QueuedMerge>,
}

/// A worker's finished work, merged onto another tree. Both trees are of the whole repository.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueuedMerge {
    /// The tree that it was merged onto.
    pub onto: TreeId,
    /// The result, with markers where there are conflicts.
    pub tree: TreeId,
    /// The files with conflicts.
    pub conflicts: Vec<PathBuf>,
}

/// What a worker in the queue has to do next.
#[derive(Debug, PartialEq)]
pub enum Turn {
    /// Nothing, until those ahead have moved.
    Wait,
    /// Merge its work onto this tree.
    MergeOnto(TreeId),
    /// It is first, and its merge is onto the tip.
    First,
    /// It has no place.
    NotQueued,
}

impl QueuedMerge {
    /// Whether it has no conflict.
    pub fn is_clean(&self) -> bool {
        self.conflicts.is_empty()
    }
}

impl Queue {
    /// The place of `worker`, if it has one.
    pub fn place_of(&self, worker: WorkerId) -> Option<&Place> {
        self.places.iter().find(|place| place.worker == worker)
    }

    /// The places ahead of `worker`. If it has none, that is all of them.
    pub fn ahead_of(&self, worker: WorkerId) -> &[Place] {
        let own = self.places.iter().position(|place| place.worker == worker);
        &self.places[..own.unwrap_or(self.places.len())]
    }

    /// What `worker` has to do, given the tree of the branch's `tip`.
    pub fn turn_of(&self, worker: WorkerId, tip: &TreeId) -> Turn {
        let Some(own) = self.place_of(worker) else {
            return Turn::NotQueued;
        };
        let ahead = self.ahead_of(worker);
        let mut expected = tip;
        for place in ahead {
            match &place.merge {
                Some(merge) if merge.onto == *expected && merge.is_clean() => {
                    expected = &merge.tree
                }
                Some(merge) if merge.onto == *expected => {}
                // It is about to be merged again.
                _ => return Turn::Wait,
            }
        }
        match &own.merge {
            Some(merge) if merge.onto == *expected && ahead.is_empty() => Turn::First,
            Some(merge) if merge.onto == *expected => Turn::Wait,
            _ => Turn::MergeOnto(expected.clone()),
        }
    }

    pub(super) fn join(&mut self, worker: WorkerId, at: Time) {
        self.leave(worker, at);
        self.places.push(Place {
            worker,
            since: at,
            merge: None,
        });
    }

    pub(super) fn set_merge(&mut self, worker: WorkerId, at: Time, merge: &QueuedMerge) {
        if let Some(place) = self.places.iter_mut().find(|place| place.worker == worker) {
            place.since = at;
            place.merge = Some(merge.clone());
        }
    }

    pub(super) fn leave(&mut self, worker: WorkerId, at: Time) {
        let index = self.ahead_of(worker).len();
        self.places.retain(|place| place.worker != worker);
        for place in self.places.iter_mut().skip(index) {
            place.since = at;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each place is `ONTO>TREE`, with `!` after a conflict, or `-` if it is not merged.
    fn queue(places: &str) -> Queue {
        let mut queue = Queue::default();
        for (number, place) in (1..).zip(places.split(' ')) {
            queue.join(WorkerId(number), Time::default());
            if let Some((onto, tree)) = place.split_once('>') {
                let conflicts = tree.matches('!').map(PathBuf::from).collect();
                let merge = QueuedMerge {
                    onto: onto.into(),
                    tree: tree.into(),
                    conflicts,
                };
                queue.set_merge(WorkerId(number), Time::default(), &merge);
            }
        }
        queue
    }

    fn turn(places: &str, worker: u32) -> Turn {
        queue(places).turn_of(WorkerId(worker), &"tip".into())
    }

    #[test]
    fn work_is_merged_onto_what_those_ahead_will_leave() {
        assert_eq!(turn("-", 1), Turn::MergeOnto("tip".into()));
        assert_eq!(turn("tip>a a>b -", 3), Turn::MergeOnto("b".into()));
        assert_eq!(turn("tip>a a>b! -", 3), Turn::MergeOnto("a".into()));
    }

    #[test]
    fn only_the_first_may_land_and_only_on_the_tip() {
        assert_eq!(turn("tip>a a>b", 1), Turn::First);
        assert_eq!(turn("tip>a a>b", 2), Turn::Wait);
        assert_eq!(turn("tip>a", 2), Turn::NotQueued);
    }

    #[test]
    fn after_a_failure_those_behind_are_merged_again_in_order() {
        assert_eq!(turn("a>b b>c", 1), Turn::MergeOnto("tip".into()));
        assert_eq!(turn("a>b b>c", 2), Turn::Wait);
        assert_eq!(turn("tip>d b>c", 2), Turn::MergeOnto("d".into()));
    }
}
