//! Reading `night.log`, and appending to it.

mod read;
mod write;

pub use read::{Line, Lines};
pub(crate) use write::collect;
pub use write::length;
pub(crate) use write::open_locked;
pub use write::{SIZE_LIMIT, append};
