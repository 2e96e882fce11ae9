//! The second layer: what a night is, and the rules that decide about it. It does no I/O at all.

pub mod config;
pub mod decisions;
pub mod run;
pub mod tasks;
