//! Reading task files, and writing the agent's copy of the list.

mod changes;
mod excerpt;
mod json;
mod markdown;
mod published;
mod read;
mod tick;

pub use changes::{ListChanges, changes};
pub use excerpt::{Excerpt, excerpt};
pub use published::{publish, published_path, unpublish};
pub use read::{SIZE_LIMIT, TaskFile, read};
pub use tick::tick;
