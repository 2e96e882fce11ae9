//! Reading the handoff.

use std::fs;

use crate::Result;
use crate::base::clock::{self, Time};
use crate::base::files;
use crate::model::ids::Digest;
use crate::model::paths::HANDOFF;
use crate::sys::project::Project;

/// The most bytes that a handoff may have.
pub const SIZE_LIMIT: u64 = 8 << 20;

/// The handoff's text, if there is one.
pub fn read(project: &Project) -> Result<Option<String>> {
    files::read_text(&project.root.join(HANDOFF), SIZE_LIMIT)
}

/// The handoff's digest, if there is one.
pub fn digest(project: &Project) -> Result<Option<Digest>> {
    Ok(files::digest(&project.root.join(HANDOFF))?.map(Digest::from))
}

/// When the handoff was last rewritten, which counts as a checkpoint. A time to come is no such
/// thing.
pub fn rewritten_at(project: &Project) -> Option<Time> {
    let file = fs::metadata(project.root.join(HANDOFF)).ok()?;
    let modified = Time::from(file.modified().ok()?);
    (modified.timestamp() <= clock::now().timestamp() + 60).then_some(modified)
}
