#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| gdd_peer_cards::fuzzing::check(input));
