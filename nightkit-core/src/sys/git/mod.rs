//! Git, through its plumbing. Only `branch.rs` touches the user's index or branch.

mod branch;
mod command;
mod diff;
mod identity;
mod keep;
mod repo;
mod set_aside;
mod tree;

pub use command::{as_path, fields};
pub use identity::{give_identity, identity};
pub use keep::{kept_ref, undo_rollback_command};
pub use repo::Repo;
pub use set_aside::BroughtBack;
pub use tree::{Index, Tree};
