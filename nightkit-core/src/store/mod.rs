//! The last layer: the vault, the record in it, and the open run through which the record grows.

pub mod night;
pub mod place;
pub mod snapshot;
pub mod vault;
