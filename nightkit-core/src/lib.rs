//! What two or more nightkit tools need. This crate serves their binaries: it has no stable API.
//!
//! Its folders are its layers, and each uses only those before it: [`base`], [`model`], [`sys`] and
//! [`store`]. A tool observes the project through `sys` and records what it saw through `store`.
//! The record folds into the state of `model`, and the tool decides from that.

pub mod base;
pub mod model;
pub mod store;
pub mod sys;

pub use base::cli::Exit;
pub use base::error::{Context, Error, Result};
