//! The task list: what the mission asks for, frozen, and how far each task has come.

mod added;
mod claims;
mod history;
mod holding;
mod inherit;
mod landing;
mod list;
mod naming;
mod order;
mod pairing;
mod task;

pub use added::NewTask;
pub use claims::Claims;
pub use history::{FailedTry, KeptWork, Landing, ParkCause, ReviewCase, TaskHistory, TaskProof};
pub(crate) use holding::skip_those_on_hold;
pub use inherit::refresh_tries;
pub(crate) use inherit::{inherit, keep_old_ids};
pub use landing::{Fate, TaskFate};
pub use list::{Layout, NO_LIST, TaskDecision, TaskList};
pub(crate) use naming::{Names, choose_ids};
pub use naming::{NoSuchTask, some_tasks};
pub(crate) use order::{settle_order, waits_as_before};
pub(crate) use pairing::pair;
pub use task::{Author, MarkdownPlace, Origin, Task, TaskState};
