//! The seal: the content of the protected files, as it was when the run began.

mod files;
mod filter;
mod ignores;

pub use files::Seal;
pub use filter::{FileFilter, Scope};
