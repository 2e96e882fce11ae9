//! Nights played against the real binaries. One target, so that they are linked once.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]
#![allow(
    clippy::print_stderr,
    reason = "what a failed test printed is shown with it"
)]

mod hangs;
mod harness;
mod other_gits;
mod persons_data;
mod suite;

mod agents;
mod branch;
mod brief;
mod deadman;
mod doctor;
mod episode;
mod evidence;
mod examples;
mod fallback;
mod gate;
mod goal;
mod guard;
mod guide;
mod handoff;
mod hook;
mod init;
mod log;
mod manual;
mod old_tests;
mod page;
mod paging;
mod prompt;
mod proof;
mod properties;
mod readme;
mod real;
mod results;
mod set_aside;
mod setup;
mod stats;
mod steer;
mod stored;
mod structure;
mod tasks;
mod tries;
mod workers;
