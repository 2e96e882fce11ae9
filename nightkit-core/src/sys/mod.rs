//! The third layer: the world outside. The project, processes, git, the log, and the readers of
//! what people, test runners and agents write.

pub mod agents;
pub mod config_files;
pub mod git;
pub mod handoff;
pub mod log;
pub(crate) mod own_output;
pub mod process;
pub mod project;
pub mod results;
pub mod seal;
pub mod task_files;
pub mod vault_place;
pub mod work_tree;
