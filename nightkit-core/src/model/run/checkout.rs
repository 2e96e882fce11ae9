//! What a night in place knows of the checkout that it shares with the person.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::event::{Event, WipedWork};
use crate::base::clock::{self, Time};
use crate::model::ids::TreeId;

/// What changes within this time of the loop's last step may be the doing of its next.
const SAME_SITTING: Duration = Duration::from_mins(10);

/// The checkout, as far as it is not the night's work.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkout {
    /// How the loop last left the files, unless the agent may have been at work since.
    pub left_off: Option<LeftOff>,
    /// The person's uncommitted work that is no longer in the files.
    pub wiped: Option<WipedWork>,
    /// The ref that brings the last good tree back, if the run ended on one that fails.
    pub way_back: Option<String>,
}

/// The loop's last step.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct LeftOff {
    pub at: Time,
    pub files: LeftFiles,
}

/// What is known of the files after a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LeftFiles {
    /// They were this tree.
    Tree(TreeId),
    /// This ref keeps them.
    Kept(String),
    /// Nobody saw them, since the episode crashed.
    Unseen,
}

impl LeftOff {
    /// Whether a change at `time` is too late to be part of the same step.
    pub fn is_long_before(&self, time: Time) -> bool {
        clock::between(self.at, time) > SAME_SITTING
    }
}

impl Checkout {
    pub(super) fn apply(&mut self, at: Time, event: &Event) {
        let left_on = |tree: Option<&TreeId>| {
            let files = LeftFiles::Tree(tree?.clone());
            Some(LeftOff { at, files })
        };
        match event {
            Event::Begun { work, .. } => self.left_off = left_on(work.tree()),
            Event::Gated(gate) => self.left_off = left_on(gate.left.as_ref()),
            Event::IterationEnded { tree, .. } => self.left_off = left_on(tree.as_ref()),
            Event::PersonEdited { tree, .. } => self.left_off = left_on(Some(tree)),
            Event::EpisodeEnded(end) => {
                self.left_off = match (end.last_seen, end.kept.clone()) {
                    (Some(at), _) => Some(LeftOff {
                        at,
                        files: LeftFiles::Unseen,
                    }),
                    (None, Some(kept)) => Some(LeftOff {
                        at,
                        files: LeftFiles::Kept(kept),
                    }),
                    (None, None) => None,
                }
            }
            Event::EpisodeBegan(_) => self.left_off = None,
            Event::IterationBegan(_) => {
                self.left_off = None;
                self.way_back = None;
            }
            Event::UncommittedWiped { work } => self.wiped.clone_from(work),
            Event::WayBackKept { kept } => self.way_back = Some(kept.clone()),
            _ => {}
        }
    }
}
