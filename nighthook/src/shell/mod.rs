//! What a shell line plainly does. Nothing is run: the line is parsed, and every branch counts as
//! taken.
//!
//! A `Walker` holds the state. `syntax` walks it down the tree to each simple command, `words`
//! expands that command's words, and `programs` follows the command. As in a shell, the three
//! recurse: a word or a command may hold another script.
//!
//! `outline` is apart from the walk. It lists a script's commands for `nightkit doctor`.

mod args;
mod expansions;
mod files;
mod limits;
mod outline;
mod parse;
mod programs;
mod scope;
mod syntax;
mod walker;
mod words;

use std::path::PathBuf;

use nightkit_core::base::text;
use nightkit_core::{Error, Result};

use crate::effect::Effect;
pub use args::{GitCommand, program_name};
pub use outline::{ShellArray, ShellOutline, shell_outline};
pub use parse::{first_word, unquote};
use walker::Walker;

/// The effects of `line`, run in `folder`.
pub fn effects(line: &str, folder: PathBuf) -> Result<Vec<Effect>> {
    let line = line.to_owned();
    let effects = limits::contained(move || {
        let mut walker = Walker::new(folder);
        walker.walk_script(&line)?;
        Ok(walker.effects)
    })?;
    effects.map_err(|limits::Unreadable(why)| {
        Error::refused(format!(
            "cannot read the shell line: {}. Mend its syntax or split it up, and write long text \
             with your file tool",
            text::clip(&why, 200)
        ))
    })
}
