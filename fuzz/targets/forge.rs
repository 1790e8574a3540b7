#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| gdd_forge::fuzzing::check(input));
