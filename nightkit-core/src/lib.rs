//! What two or more nightkit tools need. This crate serves their binaries: it has no stable API.
//!
//! Data flows one way. A tool *observes* the project ([`git`], [`seal`], [`tasks`], [`log`], [`process`]), *records*
//! what it saw through a [`night::Night`], the record *folds* into a [`run::Run`], and the tool *decides* from that.

pub mod agents;
pub mod cli;
pub mod clock;
pub mod config;
pub mod decisions;
mod error;
pub mod file_image;
pub mod files;
pub mod git;
pub mod handoff;
pub mod home;
pub mod log;
pub mod night;
mod own_output;
pub mod process;
pub mod project;
pub mod results;
pub mod run;
pub mod seal;
pub mod snapshot;
pub mod tasks;
pub mod text;
pub mod units;
pub mod vault;

pub use cli::Exit;
pub use error::{Doing, Error, Result};
