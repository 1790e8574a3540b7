#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| gdd_review_broker::reviewer::fuzzing::check(input));
