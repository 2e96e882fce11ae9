#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| nightkit_nighthook::fuzz::hook_events(input));
