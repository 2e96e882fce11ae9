#![no_main]

use nightkit_core::model::decisions::{Audience, Decisions};
use nightkit_core::model::log::Entry;
use nightkit_core::model::run::Run;
use nightkit_core::sys::log::Lines;

// Whatever is read as an entry can be written again, and then says the same.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut lines = Lines::new(input, 0);
    let mut decisions = Decisions::default();
    while let Some(line) = lines.next_line().unwrap() {
        let Some(entry) = line.entry else { continue };
        let (message, extra) = entry.parts();
        assert_eq!(entry.text(), message);
        let written = Entry::new(entry.at, entry.level, &message, &extra).line();
        let again = Entry::parse(written.strip_suffix(b"\n").unwrap()).unwrap();
        assert_eq!((again.level, again.message()), (entry.level, message));
        decisions.entry(line.offset, &entry);
    }
    assert_eq!(lines.position(), input.len() as u64);
    decisions.open(&Run::default(), Audience::Person);
});
