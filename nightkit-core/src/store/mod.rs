//! The last layer: the vault, the record in it, and the open run through which the record grows.
//!
//! A tool gets a [`night::Night`] from [`open`], and hands it to the steps of the other modules
//! here. A tool that only looks takes a [`view::View`].

mod accepting;
pub mod branching;
pub mod caller;
pub mod checkout;
pub mod delivery;
pub mod episodes;
pub mod going_back;
pub mod handoff_versions;
pub mod inspection;
pub mod landing;
pub mod lifecycle;
pub mod locate;
pub mod log_summary;
pub mod missions;
mod new_mission;
pub mod night;
pub mod open;
pub mod outputs;
pub mod persons_edits;
pub mod places;
pub mod plans;
pub mod queue;
pub mod recovery;
pub mod renames;
mod rotation;
pub mod sealing;
pub mod set_aside;
pub mod snapshot;
pub mod start_rules;
pub mod steering;
pub mod tampering;
pub mod tracing;
pub mod tries;
pub mod vault;
pub mod view;
pub mod work_trees;
pub mod workers;
