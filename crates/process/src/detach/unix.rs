//! A session of its own, and no inherited descriptors.

use std::ffi::OsString;
use std::os::fd::RawFd;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

pub(super) fn launch(program: &Path, arguments: &[OsString]) -> io::Result<()> {
    let mut command = Command::new(program);
    command.args(arguments);
    let output = crate::run(command, b"", super::LIMIT, 1 << 20).map_err(io::Error::other)?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(match said.trim() {
        "" => output.status.to_string(),
        said => said.to_owned(),
    }))
}

pub(super) fn leave_caller() -> io::Result<()> {
    nix::unistd::setsid()?;
    let open: Vec<RawFd> = match fs::read_dir("/dev/fd") {
        Ok(entries) => entries
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
            .collect(),
        Err(_) => (0..1024).collect(),
    };
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // Some are closed already, such as the one that read the list.
        let _ = nix::unistd::close(descriptor);
    }
    Ok(())
}
