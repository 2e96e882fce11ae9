//! The runners whose results the gate can read. To add one, write its file and add it to
//! [`RUNNERS`].

mod ava;
mod jest;
mod mocha;
mod node_test;
mod tap;
mod tape;
mod vitest;

use super::runner::Runner;

pub static RUNNERS: &[Runner] = &[
    jest::RUNNER,
    vitest::RUNNER,
    mocha::RUNNER,
    ava::RUNNER,
    tap::RUNNER,
    node_test::RUNNER,
    tape::RUNNER,
];
