//! The vault: what decisions are made from, kept outside the project where `git clean` cannot
//! reach.
//!
//! ```text
//! owner                  the state folder that it serves
//! current -> runs/ID
//! runs/ID/record.jsonl   the record
//! runs/ID/state          the fold of the record, which can always be made again
//! runs/ID/log            the copy of the log
//! handoffs/              every version of the handoff
//! files/                 copies of tests and protected files, and lists of tests, by their digests
//! copies/                copies of files that git does not hold as they are
//! swap.json              which files a gate has swapped, while it has
//! ```

mod file_store;
mod folder;
mod mirror;
mod record;
mod run_folder;
pub mod swap;
mod test_files;
mod worker_files;

pub use crate::sys::vault_place::home;
pub use file_store::{FileStore, SavedFile};
pub(crate) use folder::Pointer;
pub use folder::Vault;
pub(crate) use mirror::Mirror;
pub(crate) use record::Record;
pub use record::record_alarm;
pub use run_folder::{RunFolder, Stamp};
pub use test_files::TestFiles;
