//! What `fuzz/run` calls: the parsers of this crate, each with what must hold whatever it is given.

use std::path::PathBuf;

use nightkit_core::clock::Time;
use nightkit_core::config::{Config, EpisodeConfig};
use nightkit_core::process::{Death, Stream};
use nightkit_core::run::{Ending, Outcome};

use crate::agents::{self, Transcript};
use crate::prices::Prices;
use crate::report::Report;
use crate::split::{Piece, Splitter};
use crate::{outcome, reset, words};

fn now() -> Time {
    Time::from_timestamp(1_798_000_000, 0).unwrap_or_default()
}

/// Reads `output` in pieces of `size`, as the stream and as every agent's transcript at once.
fn ending(output: &[u8], size: usize) -> (Ending, bool) {
    let mut report = Report { prices: Prices::of(&Config::default()), began: now(), now: now(), ..Report::default() };
    let (path, cwd) = (PathBuf::from("/s.jsonl"), PathBuf::from("/project"));
    let mut transcript = Transcript { path, cwd, session: None, model: None, is_subagent: false };
    let mut give = |piece: Piece| {
        if let Piece::Event(event) = piece {
            agents::ALL.iter().for_each(|agent| agent.transcript_line(event, &mut transcript, &mut report));
        }
        report.hear(piece, Stream::Out);
    };
    let mut splitter = Splitter::default();
    output.chunks(size).for_each(|chunk| splitter.feed(chunk, &mut give));
    splitter.finish(&mut give);
    let said_ok = matches!(report.result, Some(Ok(())));
    (outcome::ending(&EpisodeConfig::default(), &report, None, Some(Death::Exit(1))), said_ok)
}

/// However the output is cut up, it means the same; and a command that failed is `ok` only by its own result.
pub fn agent_output(output: &[u8]) {
    let [(whole, said_ok), (cut_up, _)] = [output.len().max(1), 7].map(|size| ending(output, size));
    assert_eq!((whole.outcome, whole.spend, &whole.detail), (cut_up.outcome, cut_up.spend, &cut_up.detail));
    assert!(whole.outcome != Outcome::Ok || said_ok);
    let stored = serde_json::to_vec(&whole).and_then(|json| serde_json::from_slice::<Ending>(&json));
    assert!(stored.is_ok(), "the record could not be read again: {stored:?}");
}

/// A reset time can be stored and read again.
pub fn reset_times(said: &[u8]) {
    let said = String::from_utf8_lossy(said);
    words::of_words(&said);
    let reset = reset::reset_time(&said, now());
    assert_eq!(serde_json::from_value(serde_json::json!(reset)).ok(), Some(reset));
}

#[test]
fn what_the_fuzzers_start_from_and_have_found_is_read() {
    let inputs = |folder: &str| {
        let files = std::fs::read_dir(format!("{}/../{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        files.map(|file| std::fs::read(file.unwrap().path()).unwrap())
    };
    inputs("tests/captures").chain(inputs("fuzz/seeds/agent_output")).for_each(|input| agent_output(&input));
    inputs("fuzz/seeds/reset_times").for_each(|input| reset_times(&input));
}
