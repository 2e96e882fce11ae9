//! What a page is made of, apart from its markup: sections of blocks, and lists of rows.

mod block;
mod row;
mod section;

pub use block::{Block, Detail, List, Rows};
pub use row::{Row, Tone};
pub use section::{DECISIONS, DELIVERED};
pub use section::{Section, fold_to_fit};
