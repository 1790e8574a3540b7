#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| gdd_tandem::attest::fuzzing::check(input));
