#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| nightkit_episode::fuzz::reset_times(input));
