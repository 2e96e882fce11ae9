//! The first layer: errors, text, time, units, files and output. It knows nothing of a night.

pub mod cli;
pub mod clock;
pub(crate) mod error;
pub mod file_image;
pub mod files;
pub mod home;
pub mod lock;
pub(crate) mod outlet;
pub mod secrets;
pub mod text;
pub mod units;
pub mod waiting;
