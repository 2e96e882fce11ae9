//! Reading task files, and writing the agent's copy of the list.

mod changes;
mod edit;
mod excerpt;
mod json;
mod markdown;
mod moved;
mod parse;
mod parsed;
mod published;
mod read;
mod tick;

pub use changes::{ListChanges, changes};
pub use excerpt::{Excerpt, excerpt};
pub use moved::{next_source, present_path};
pub use parse::SIZE_LIMIT;
pub(crate) use parse::{DESCRIPTION_LIMIT, TASK_LIMIT, tidy};
pub(crate) use published::withdraw_claim;
pub use published::{claim, publish, published_path, unpublish};
pub use read::{TaskFile, read};
pub use tick::tick;
