//! What `fuzz/run` calls: the parsers of this crate, each with what must hold whatever it is given.

use std::path::Path;

use nightkit_core::base::clock::Time;
use nightkit_core::model::config::EpisodeConfig;
use nightkit_core::model::run::Contact;
use nightkit_core::model::run::{EpisodeEnd, Outcome};
use nightkit_core::sys::agents::{self, Transcript};
use nightkit_core::sys::process::{Death, Stream};

use crate::bounds::Cut;
use crate::prices::Prices;
use crate::progress::AgentResult;
use crate::report::EpisodeReport;
use crate::split::{Piece, Splitter};
use crate::{error_words, outcome, reset};

fn now() -> Time {
    Time::from_timestamp(1_798_000_000, 0).unwrap_or_default()
}

/// Reads `output` in chunks, as stdout and as every agent's transcript at once.
fn read_in_chunks(output: &[u8], chunk_size: usize) -> EpisodeReport {
    let mut report = EpisodeReport::new(Prices::default(), Vec::new(), now());
    let mut transcript = Transcript::new("/s.jsonl".into());
    let mut add = |piece: Piece| match piece {
        Piece::Line(line) => report.add_line(Stream::Out, line),
        Piece::Broken => report.add_broken_event(Stream::Out),
        Piece::Object(object) => {
            for &agent in agents::ALL {
                report.add_transcript_line(agent, &mut transcript, Path::new("/project"), object);
            }
            if let Some(recognized) = report.recognize(object) {
                report.add_output(recognized);
            }
        }
    };
    let mut splitter = Splitter::default();
    for chunk in output.chunks(chunk_size) {
        splitter.feed(chunk, &mut add);
    }
    splitter.finish(&mut add);
    report.end_output();
    report
}

fn ending_after_exit_1(report: &EpisodeReport, cut: Option<Cut>) -> EpisodeEnd {
    outcome::ending(
        &EpisodeConfig::default(),
        Contact::default(),
        report,
        cut,
        Some(Death::Exit(1)),
    )
}

/// However the output is cut up, it means the same; and a command that failed is `ok` only by its
/// own result.
pub fn agent_output(output: &[u8]) {
    let report = read_in_chunks(output, output.len().max(1));
    let whole = ending_after_exit_1(&report, None);
    let cut_up = ending_after_exit_1(&read_in_chunks(output, 7), None);
    assert_eq!(whole.outcome, cut_up.outcome);
    assert_eq!(whole.spend, cut_up.spend);
    assert_eq!(whole.detail, cut_up.detail);
    assert_eq!(whole.refused, cut_up.refused);
    if whole.outcome == Outcome::Ok {
        assert!(matches!(report.result(), Some(AgentResult::Success)));
    }
    for ending in [whole, ending_after_exit_1(&report, Some(Cut::Waiting))] {
        let stored = serde_json::to_vec(&ending)
            .and_then(|json| serde_json::from_slice::<EpisodeEnd>(&json));
        assert!(
            stored.is_ok(),
            "the record could not be read again: {stored:?}"
        );
    }
}

/// A reset time can be stored and read again.
pub fn reset_times(message: &[u8]) {
    let message = String::from_utf8_lossy(message);
    error_words::outcome_of_wording(&message);
    error_words::status_in(&message);
    let reset = reset::reset_time(&message, now());
    assert_eq!(
        serde_json::from_value(serde_json::json!(reset)).ok(),
        Some(reset)
    );
}

#[cfg(test)]
fn capture(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/captures");
    std::fs::read_to_string(folder.join(name)).unwrap()
}

#[test]
fn wherever_a_line_is_cut_the_cost_is_whole_or_unknown() {
    for agent in ["opencode", "pi"] {
        let output = capture(&format!("{agent}-success.exit0")).into_bytes();
        let spend_of = |output: &[u8]| read_in_chunks(output, output.len()).spend();
        let whole = spend_of(&output);
        assert!(whole.priced && whole.tokens > 0);
        // A cut that leaves nothing of a line leaves no trace of it.
        for cut in (1..output.len())
            .step_by(13)
            .filter(|&cut| output[cut - 1] != b'\n')
        {
            let line_end = cut + memchr::memchr(b'\n', &output[cut..]).unwrap();
            let torn = spend_of(&[&output[..cut], &output[line_end..]].concat());
            assert!(!torn.priced || torn == whole, "{agent}, at byte {cut}");
        }
    }
}

#[test]
fn any_value_of_an_event_may_be_of_any_type_or_size() {
    let value = crate::pattern::pattern(r#":("[^"\\]*"|[0-9.]+|true|false)"#);
    for agent in ["opencode", "copilot", "pi", "qwen"] {
        let output = capture(&format!("{agent}-success.exit0"));
        let (first, rest) = output.split_once('\n').unwrap();
        for line in rest.lines() {
            let odd_values = ["null", "-1", "1e300", "18446744073709551615", "[]"];
            for (found, odd) in value.find_iter(line).zip(odd_values.iter().cycle()) {
                let (before, after) = (&line[..found.start()], &line[found.end()..]);
                agent_output(format!("{first}\n{before}:{odd}{after}").as_bytes());
            }
        }
    }
}

#[test]
fn what_the_fuzzers_start_from_and_have_found_is_read() {
    let inputs = |folder: &str| {
        let files =
            std::fs::read_dir(format!("{}/../{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        files.map(|file| std::fs::read(file.unwrap().path()).unwrap())
    };
    for input in inputs("tests/captures").chain(inputs("fuzz/seeds/agent_output")) {
        agent_output(&input);
    }
    for input in inputs("fuzz/seeds/reset_times") {
        reset_times(&input);
    }
}
