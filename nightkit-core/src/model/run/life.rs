//! How a run began, which shells drive it, and how it ended.

use serde::{Deserialize, Serialize};

use super::event::{BegunBy, Event};
use super::stop::{StopReason, StopRequest};
use crate::base::clock::Time;
use crate::model::ids::{ProcessId, ProjectId, TreeId, WorkId};
use crate::model::tree::SavedTree;

/// A run's beginning and end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Life {
    /// How it began, if it has. Until then the record serves the tools that are used alone.
    pub begun: Option<Begun>,
    /// The shell that last called `start`.
    pub starter: Option<Starter>,
    /// The shell of the loop that got the last yes.
    pub loop_shell: Option<ProcessId>,
    /// The request to stop, if there has been one.
    pub stop_request: Option<StopRequest>,
    /// When and why it stopped.
    pub stopped: Option<Stopped>,
}

/// The beginning of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Begun {
    /// When.
    pub at: Time,
    /// By which call.
    pub by: BegunBy,
    /// Where the work stood.
    pub work: WorkId,
    /// The run's first tree.
    pub saved: Option<SavedTree>,
    /// The project that it began in. Format 1 stored none, and without git there is none.
    pub project: Option<ProjectId>,
}

/// The shell that called `start`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Starter {
    pub shell: ProcessId,
    pub role: StarterRole,
}

/// What the shell that called `start` has to do with the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StarterRole {
    /// The guard has not said yes since.
    NotYetKnown,
    /// The last yes went to it.
    Drives,
    /// The last yes went to another shell.
    StandsBy,
}

/// The end of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stopped {
    /// When it first stopped. A weightier reason may be found later.
    pub at: Time,
    /// Why.
    pub reason: StopReason,
    /// The same, in a line.
    pub detail: String,
    /// The tree that it ended on, if there is git.
    pub tree: Option<TreeId>,
}

impl Life {
    pub(super) fn apply(&mut self, at: Time, event: &Event) {
        match event {
            Event::Begun {
                by,
                work,
                saved,
                project,
            } => {
                self.begun = Some(Begun {
                    at,
                    by: *by,
                    work: work.clone(),
                    saved: saved.clone(),
                    project: project.clone(),
                });
                self.stop_request = None;
            }
            Event::Started { shell } => {
                self.starter = shell.map(|shell| Starter {
                    shell,
                    role: StarterRole::NotYetKnown,
                });
            }
            Event::IterationBegan(start) => {
                self.stopped = None;
                self.loop_shell = start.outer_shell;
                if let Some(starter) = &mut self.starter {
                    starter.role = if start.by_starter {
                        StarterRole::Drives
                    } else {
                        StarterRole::StandsBy
                    };
                }
            }
            Event::LogRead(read) if read.stop.is_some() => self.stop_request.clone_from(&read.stop),
            Event::StopRequested(request) => self.stop_request = Some(request.clone()),
            Event::Stopped(stop) => {
                self.stopped = Some(Stopped {
                    at: self.stopped.as_ref().map_or(at, |first| first.at),
                    reason: stop.reason,
                    detail: stop.detail.clone(),
                    tree: stop.tree.clone(),
                });
            }
            _ => {}
        }
    }

    /// Whether this call began the run.
    pub fn was_begun_by(&self, call: BegunBy) -> bool {
        self.begun.as_ref().is_some_and(|begun| begun.by == call)
    }

    /// The run's first tree, if it has begun and there is git.
    pub fn first_tree(&self) -> Option<&SavedTree> {
        self.begun.as_ref()?.saved.as_ref()
    }

    /// The tree that the run ended on, if it has ended and there is git.
    pub fn last_tree(&self) -> Option<&TreeId> {
        self.stopped.as_ref()?.tree.as_ref()
    }
}
