//! Reading one night. A `Source` finds the files, the record and the log are each folded once, and
//! a `Brief` holds all that comes of it.

mod brief;
mod diff;
mod history;
mod log_index;
mod log_snapshot;
mod problems;
mod project_state;
mod shares;
mod source;
mod verified_spans;
mod waits;

pub use brief::Brief;
pub use diff::Diff;
pub use history::{Certainty, EndedEpisode, Incident, IncidentKind, RunHistory, outcome_counts};
pub use log_index::{Category, NEWEST_KEPT, Period};
pub use problems::Problems;
pub use project_state::Evidence;
pub use shares::AgentShare;
pub use source::{Source, Topic, update_record};
