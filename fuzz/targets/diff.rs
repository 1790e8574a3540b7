#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| gdd_review_broker::diff::fuzzing::check(input));
