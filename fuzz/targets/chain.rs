#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| gdd_event_chain::fuzzing::check(input));
