//! What `fuzz/run` calls: every reader, with what must hold whatever it is given.

use std::path::Path;

use super::formats::{FORMATS, ResultsFormat};
use super::lines::LineSplitter;
use super::reader::{Found, MESSAGE_LIMIT};
use super::report::TestReport;

/// Reads `input` as a check's output, in pieces of `size`, and then as its report file.
fn read(format: &ResultsFormat, input: &[u8], size: usize) -> TestReport {
    let mut found = Found::new(Path::new("/project"));
    let mut reader = (format.reader)();
    let mut lines = LineSplitter::default();
    for piece in input.chunks(size) {
        lines.feed(piece, |line| reader.line(line, &mut found));
    }
    reader.unfinished_line(&lines.take(), &mut found);
    let from_file = reader.file(&String::from_utf8_lossy(input), &mut found);
    let ending = reader.finish(&mut found);
    found.report.errors.extend(from_file.err());
    found.report.errors.extend(ending.err());
    found.report
}

/// However the output is cut up, it means the same. A name is one line, and a message is short and
/// has no colour.
pub fn test_results(input: &[u8]) {
    for format in FORMATS {
        let report = read(format, input, input.len().max(1));
        assert_eq!(report, read(format, input, 7));
        for test in &report.tests {
            assert!(!test.name.is_empty() && !test.name.contains(char::is_control));
            assert!(test.message.len() <= MESSAGE_LIMIT && !test.message.contains('\x1b'));
        }
    }
}
