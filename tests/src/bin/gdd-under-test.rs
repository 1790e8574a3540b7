//! The `gdd` command again, because Cargo hands a test only the binaries of its own package.

fn main() -> std::process::ExitCode {
    gdd::main()
}
