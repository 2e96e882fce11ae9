//! Git, through its plumbing. Only `branch.rs` touches an index or a checked-out branch.

mod branch;
mod command;
mod commits;
mod diff;
mod heads;
mod identity;
mod keep;
mod merged;
mod repo;
mod set_aside;
mod tree;

pub(crate) use command::status_paths;
pub use command::{as_path, fields};
pub use commits::{Commit, Merge, Replay};
pub use identity::{give_identity, identity};
pub use keep::{kept_ref, undo_rollback_command};
pub use merged::{History, Presence};
pub use repo::Repo;
pub use set_aside::BroughtBack;
pub use tree::{Index, Tree};
