//! `HANDOFF.md`: its sections, its versions, and whether git bears it out.

mod check;
mod sections;
mod versions;

use std::fs;

use crate::Result;
use crate::base::clock::{self, Time};
use crate::base::files;
use crate::sys::project::{HANDOFF, Project};

pub use check::disagreements;
pub use sections::{Part, Section, sections};
pub(crate) use versions::collect;
pub use versions::{Version, keep, versions};

/// The most bytes that a handoff may have.
pub const SIZE_LIMIT: u64 = 8 << 20;

/// The handoff's text, if there is one.
pub fn read(project: &Project) -> Result<Option<String>> {
    files::read_text(&project.root.join(HANDOFF), SIZE_LIMIT)
}

/// When the handoff was last rewritten, which counts as a checkpoint. A time to come is no such thing.
pub fn rewritten_at(project: &Project) -> Option<Time> {
    let modified: Time = fs::metadata(project.root.join(HANDOFF))
        .and_then(|file| file.modified())
        .ok()?
        .into();
    (modified.timestamp() <= clock::now().timestamp() + 60).then_some(modified)
}
