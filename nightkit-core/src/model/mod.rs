//! The second layer: what a night is, and the rules that decide about it. It does no I/O at all.

pub mod commit_message;
pub mod config;
pub mod decisions;
pub mod ids;
pub mod log;
pub mod metric;
pub mod paths;
pub mod run;
pub mod stop_rules;
pub mod tasks;
pub mod tree;
