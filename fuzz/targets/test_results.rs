#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| nightkit_core::sys::results::fuzz::test_results(input));
