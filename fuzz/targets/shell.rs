#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| gdd_tandem::gate::check_command_line(input));
