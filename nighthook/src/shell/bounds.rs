//! Limits on a shell line. The parser recurses and backtracks, and a hook that dies or dawdles lets the tool run.

use std::sync::Once;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use brush_parser::Token;
use nightkit_core::{Doing, Result};

use super::unreadable;

const SIZE_LIMIT: usize = 1 << 20;
const DEPTH_LIMIT: usize = 32;
/// Quoting can hide the real depth from a count, but the depth is never more than the number of openings.
const OPENING_LIMIT: usize = 4096;
/// Room for [`OPENING_LIMIT`] levels in a debug build. Only the pages that are touched cost anything.
const STACK: usize = 256 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(3);

/// Runs `read` on a stack of its own, and gives up on it if it panics or takes too long.
pub fn contained<T: Send + 'static>(read: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    // The parser panics on some nonsense, such as a huge number after `~`. That is a denial like any other.
    static HUSH: Once = Once::new();
    HUSH.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !panic.location().is_some_and(|place| place.file().contains("brush-parser")) {
                report(panic);
            }
        }));
    });
    let (sender, receiver) = mpsc::sync_channel(1);
    let thread = std::thread::Builder::new().stack_size(STACK);
    thread.spawn(move || drop(sender.send(read()))).doing("start", "the shell parser")?;
    receiver.recv_timeout(TIME_LIMIT).map_err(|error| match error {
        RecvTimeoutError::Timeout => unreadable(format!("it takes more than {TIME_LIMIT:?} to follow")),
        RecvTimeoutError::Disconnected => unreadable("the parser failed on it"),
    })?
}

pub fn check_depth(depth: usize) -> Result<()> {
    if depth > DEPTH_LIMIT { Err(unreadable(format!("it nests more than {DEPTH_LIMIT} deep"))) } else { Ok(()) }
}

fn check_openings(count: usize) -> Result<()> {
    let too_many = || unreadable(format!("it has more than {OPENING_LIMIT} expansions or groups"));
    if count > OPENING_LIMIT { Err(too_many()) } else { Ok(()) }
}

pub fn check_size(text: &str) -> Result<()> {
    if text.len() > SIZE_LIMIT { Err(unreadable("it is longer than 1M bytes")) } else { Ok(()) }
}

/// Before a script is split into tokens, which recurses on expansions.
pub fn check_script(script: &str) -> Result<()> {
    check_size(script)?;
    check_openings(script.as_bytes().windows(2).filter(|pair| matches!(pair, [b'$', b'(' | b'{' | b'['])).count())
}

/// Before tokens are parsed, which recurses on compound commands.
pub fn check_tokens(tokens: &[Token]) -> Result<()> {
    let words = || tokens.iter().map(Token::to_str);
    let opens = |word: &&str| matches!(*word, "(" | "{" | "if" | "case" | "while" | "until" | "for" | "coproc" | "!");
    check_openings(words().filter(opens).count())?;
    check_depth(deepest(words(), ["(", "{"], [")", "}"]))
}

/// Before a word's expansions are parsed, which recurses on brackets.
pub fn check_word(word: &str) -> Result<()> {
    let from_expansion = word.find("$(").into_iter().chain(word.find("${")).chain(word.find("$[")).min();
    let bytes = || word[from_expansion.unwrap_or(word.len())..].bytes();
    check_openings(bytes().filter(|byte| b"({[".contains(byte)).count() / 4)?;
    check_depth(deepest(bytes(), *b"({", *b")}"))
}

fn deepest<T: PartialEq>(items: impl Iterator<Item = T>, opening: [T; 2], closing: [T; 2]) -> usize {
    let depths = items.scan(0usize, |depth, item| {
        *depth = (*depth + usize::from(opening.contains(&item))).saturating_sub(closing.contains(&item).into());
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
