//! A night's work tree: its folder, the person's files that it is given, and its `setup`.

mod folder;
mod setup;
mod supplies;

pub use folder::{create, create_or_switch_to, exists, remove, repo_of, stand_on, switch_to};
pub use setup::{SetupFailure, is_setup_due, run_setup};
pub use supplies::{check_supplies, is_supplied, supplied_paths, supply, write_file};
