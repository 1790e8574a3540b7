//! Stands in for `ssh-keygen -Y`. A signature is the public key and a hash of the namespace and the
//! text, so it shows a change and proves nothing. `tests/interop/attest` runs the real program.
#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "a test's stand-in"
)]

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{read_to_string, stdin};
use std::process::ExitCode;

fn signature(key: &str, namespace: &str, text: &str) -> String {
    let mut hasher = DefaultHasher::new();
    (key, namespace, text).hash(&mut hasher);
    let hash = hasher.finish();
    format!("-----BEGIN SSH SIGNATURE-----\n{key}\n{hash}\n-----END SSH SIGNATURE-----\n")
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().collect();
    let value = |flag: &str| {
        let place = arguments.iter().position(|word| word == flag).unwrap();
        arguments[place + 1].as_str()
    };
    let file = |flag: &str| fs::read_to_string(value(flag)).unwrap();
    if value("-Y") == "sign" {
        let path = arguments.last().unwrap();
        let key = file("-f");
        let text = fs::read_to_string(path).unwrap();
        let signed = signature(key.trim(), value("-n"), &text);
        fs::write(format!("{path}.sig"), signed).unwrap();
        return ExitCode::SUCCESS;
    }
    let (allowed, given) = (file("-f"), file("-s"));
    let key = given.lines().nth(1).unwrap_or("none");
    let Some(line) = allowed.lines().find(|line| line.ends_with(key)) else {
        return ExitCode::FAILURE;
    };
    if value("-Y") == "find-principals" {
        println!("{}", line.split(' ').next().unwrap());
    } else if given != signature(key, value("-n"), &read_to_string(stdin()).unwrap()) {
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
