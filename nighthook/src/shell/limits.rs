//! Limits on a shell line. The parser recurses and backtracks, and a hook that dies or takes too
//! long lets the tool run.

use std::sync::Once;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use brush_parser::Token;
use nightkit_core::Context;

const SIZE_LIMIT: usize = 1 << 20;
const DEPTH_LIMIT: usize = 32;
/// Quoting can hide the real depth from a count, but the depth is never more than the number of
/// openings.
const OPENING_LIMIT: usize = 4096;
/// Room for [`OPENING_LIMIT`] levels in a debug build. Only the pages that are touched cost
/// anything.
const STACK_SIZE: usize = 256 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(3);

/// Why some shell cannot be read: its syntax is wrong, or it is past a limit.
#[derive(Debug)]
pub struct Unreadable(pub String);

pub type Result<T> = std::result::Result<T, Unreadable>;

pub fn unreadable(why: impl std::fmt::Display) -> Unreadable {
    Unreadable(why.to_string())
}

/// Runs `read` on a stack of its own, and gives up on it if it panics or takes too long. The outer
/// error is the system's, which would not start a thread.
pub fn contained<T: Send + 'static>(
    read: impl FnOnce() -> Result<T> + Send + 'static,
) -> nightkit_core::Result<Result<T>> {
    silence_parser_panics();
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(move || {
            // Nobody listens once the time is up.
            let _ = sender.send(read());
        })
        .context("start", "the shell parser")?;
    Ok(match receiver.recv_timeout(TIME_LIMIT) {
        Ok(result) => result,
        Err(RecvTimeoutError::Timeout) => Err(unreadable(format!(
            "it takes more than {TIME_LIMIT:?} to follow"
        ))),
        Err(RecvTimeoutError::Disconnected) => Err(unreadable("the parser failed on it")),
    })
}

/// The parser panics on some nonsense, such as a huge number after `~`. That is a refusal like any
/// other, and needs no report on stderr.
fn silence_parser_panics() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let in_parser = panic
                .location()
                .is_some_and(|place| place.file().contains("brush-parser"));
            if !in_parser {
                report(panic);
            }
        }));
    });
}

pub fn check_depth(depth: usize) -> Result<()> {
    if depth > DEPTH_LIMIT {
        return Err(unreadable(format!("it nests more than {DEPTH_LIMIT} deep")));
    }
    Ok(())
}

fn check_openings(count: usize) -> Result<()> {
    if count > OPENING_LIMIT {
        return Err(unreadable(format!(
            "it has more than {OPENING_LIMIT} expansions or groups"
        )));
    }
    Ok(())
}

pub fn check_size(text: &str) -> Result<()> {
    if text.len() > SIZE_LIMIT {
        return Err(unreadable("it is longer than 1M bytes"));
    }
    Ok(())
}

/// Call this before a script is split into tokens, which recurses on expansions.
pub fn check_script(script: &str) -> Result<()> {
    check_size(script)?;
    let opens_expansion = |pair: &&[u8]| matches!(pair, [b'$', b'(' | b'{' | b'[']);
    check_openings(script.as_bytes().windows(2).filter(opens_expansion).count())
}

/// Call this before tokens are parsed, which recurses on compound commands.
pub fn check_tokens(tokens: &[Token]) -> Result<()> {
    const OPENERS: [&str; 9] = [
        "(", "{", "if", "case", "while", "until", "for", "coproc", "!",
    ];
    let words = tokens.iter().map(Token::to_str);
    check_openings(words.clone().filter(|word| OPENERS.contains(word)).count())?;
    check_depth(greatest_depth(words, ["(", "{"], [")", "}"]))
}

/// Call this before a word's expansions are parsed, which recurses on brackets.
pub fn check_word(word: &str) -> Result<()> {
    let first_expansion = ["$(", "${", "$["]
        .iter()
        .filter_map(|opener| word.find(opener))
        .min();
    let Some(start) = first_expansion else {
        return Ok(());
    };
    let bytes = word[start..].bytes();
    let brackets = bytes.clone().filter(|byte| b"({[".contains(byte)).count();
    check_openings(brackets / 4)?;
    check_depth(greatest_depth(bytes, *b"({", *b")}"))
}

fn greatest_depth<T: PartialEq>(
    items: impl Iterator<Item = T>,
    opening: [T; 2],
    closing: [T; 2],
) -> usize {
    let mut depth: usize = 0;
    let mut greatest = 0;
    for item in items {
        if opening.contains(&item) {
            depth += 1;
            greatest = greatest.max(depth);
        } else if closing.contains(&item) {
            depth = depth.saturating_sub(1);
        }
    }
    greatest
}
