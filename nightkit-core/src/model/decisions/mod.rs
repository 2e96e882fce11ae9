//! What needs a person, and what one night leaves for the next.

mod checks;
mod decision;
mod fold;
mod format_1;
mod questions;
#[cfg(test)]
mod tests;
mod wording;

pub use checks::CheckHistory;
pub use decision::{Audience, Decision, DecisionKind, Hint};
pub use fold::Decisions;
pub(crate) use questions::TEXT_LIMIT;
