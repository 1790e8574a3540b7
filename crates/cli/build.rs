//! Links a release build for Linux so that it loads sooner, which is most of a short command's time.
//!
//! No option changes what gdd does. Each is used only if a trial program links and runs with it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Unwinds, because one option replaces the unwinder.
const TRIAL: &str = "fn main() { assert!(std::panic::catch_unwind(|| panic!()).is_err()) }";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=hot-functions.txt");
    let is_native = variable("TARGET") == variable("HOST");
    if !is_native || !variable("TARGET").ends_with("-linux-gnu") || variable("PROFILE") != "release"
    {
        return Ok(());
    }
    let folder = PathBuf::from(variable("OUT_DIR"));
    let script = folder.join("hot.ld");
    fs::write(&script, gathering(include_str!("hot-functions.txt")))?;
    fs::write(folder.join("trial.rs"), TRIAL)?;

    let mut options = Vec::new();
    for option in [
        // Linux maps 64 KiB around each page that is touched, so scattered code costs far more.
        format!("-T{}", script.display()),
        // Half a megabyte less for the loader to read.
        "-Wl,-z,pack-relative-relocs".to_owned(),
        // One shared library fewer.
        "-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive".to_owned(),
    ] {
        options.push(option);
        if !works(&folder, &options) {
            options.pop();
        }
    }
    for option in options {
        println!("cargo::rustc-link-arg-bins={option}");
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// A linker script that puts these functions side by side.
fn gathering(functions: &str) -> String {
    let names = functions.lines().filter(|it| !it.starts_with('#'));
    let sections = names.map(|name| format!(".text.{name} .text.unlikely.{name}\n"));
    let sections: String = sections.collect();
    format!("SECTIONS {{ .text.hot : {{ *(\n{sections}) }} }} INSERT BEFORE .text;\n")
}

/// Builds the trial with the user's own linker and flags, and runs it.
fn works(folder: &Path, options: &[String]) -> bool {
    let trial = folder.join("trial");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(folder.join("trial.rs")).arg("-o").arg(&trial);
    rustc.args(env::var("RUSTC_LINKER").map(|it| format!("-Clinker={it}")));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(options.iter().map(|it| format!("-Clink-arg={it}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|it| it.status.success());
    succeeds(&mut rustc) && succeeds(&mut Command::new(trial))
}
