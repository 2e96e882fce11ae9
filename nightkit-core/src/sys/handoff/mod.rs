//! `HANDOFF.md`: its text, its sections, and whether git bears it out.

mod check;
mod file;
mod sections;

pub use check::disagreements;
pub use file::{SIZE_LIMIT, digest, read, rewritten_at};
pub use sections::{Section, SectionKind, sections};
