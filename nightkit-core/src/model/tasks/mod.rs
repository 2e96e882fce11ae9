//! The task list: what the mission asks for, frozen, and how far each task has come.

mod claims;
mod history;
mod inherit;
mod landing;
mod list;
mod order;
mod pairing;
mod task;

pub use claims::{Claims, may_claim};
pub use history::{FailedTry, KeptWork, Landing, ParkCause, ReviewCase, TaskHistory, TaskProof};
pub(crate) use inherit::inherit;
pub use inherit::refresh_tries;
pub use landing::{Fate, TaskFate};
pub use list::{Layout, TaskDecision, TaskList};
pub(crate) use order::check_order;
pub(crate) use pairing::pair;
pub use task::{Origin, Task, TaskState};
