//! The `gdd` command.

fn main() -> std::process::ExitCode {
    gdd::main()
}
