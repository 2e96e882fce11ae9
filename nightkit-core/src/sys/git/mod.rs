//! Git, through its plumbing. Only `branch.rs` touches the person's index or a checked-out branch.
//!
//! | job | files |
//! |---|---|
//! | running git | `command`, `repo`, `head`, `version`, `entries`, `index`, `identity` |
//! | taking the tree | `tree`, `status`, `known_files`, `known_index`, `stand_in`, `diff` |
//! | keeping it exactly | `keep`, `survey`, `supplement`, `copies` |
//! | going back, and bringing back | `set_aside`, `images`, `placing`, `branch`, `uncommitted` |
//! | a night's branch | `heads`, `commits`, `merge`, `merged`, `moving` |

mod branch;
mod command;
mod commits;
mod copies;
mod diff;
mod entries;
mod head;
mod heads;
mod identity;
mod images;
mod index;
mod keep;
mod known_files;
mod known_index;
mod merge;
mod merged;
mod moving;
mod placing;
mod repo;
mod set_aside;
mod stand_in;
mod status;
mod supplement;
mod survey;
mod tree;
mod uncommitted;
mod version;

pub use branch::BranchRestored;
pub use command::{as_path, fields};
pub use commits::{Commit, Replay};
pub use identity::{give_identity, identity};
pub use index::Tree;
pub use keep::kept_ref;
pub use merge::{MarkedTree, Merge};
pub use merged::{History, Presence};
pub use repo::Repo;
pub use set_aside::BroughtBack;
pub use uncommitted::Uncommitted;
