//! A hidden console of its own, and no inherited handles.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

use winsafe::co::{CREATE, WAIT};

/// The standard library passes every inheritable handle on, so it cannot start the launcher.
pub(super) fn launch(program: &Path, arguments: &[OsString]) -> io::Result<()> {
    let program = unicode(program.as_os_str())?;
    let mut line = quoted(program);
    for argument in arguments {
        line = format!("{line} {}", quoted(unicode(argument)?));
    }
    let create = |flags| {
        let startup = &mut winsafe::STARTUPINFO::default();
        let (program, line) = (Some(program), Some(line.as_str()));
        winsafe::CreateProcess(program, line, None, None, false, flags, &[], None, startup)
    };
    let hidden = CREATE::NO_WINDOW | CREATE::NEW_PROCESS_GROUP;
    // The caller's job may forbid leaving it, and the process then ends with that job.
    let launcher = create(hidden | CREATE::BREAKAWAY_FROM_JOB).or_else(|_| create(hidden));
    let launcher = launcher.map_err(io::Error::other)?;
    let process = &launcher.hProcess;
    let waited = process.WaitForSingleObject(super::LIMIT.as_millis().try_into().ok());
    if waited.map_err(io::Error::other)? != WAIT::OBJECT_0 {
        let _ = process.TerminateProcess(1);
        return Err(io::ErrorKind::TimedOut.into());
    }
    match process.GetExitCodeProcess().map_err(io::Error::other)? {
        0 => Ok(()),
        status => Err(io::Error::other(format!("exit status {status}"))),
    }
}

/// The launcher was given nothing of the caller's.
pub(super) fn leave_caller() -> io::Result<()> {
    Ok(())
}

fn unicode(text: &OsStr) -> io::Result<&str> {
    let fault = || io::Error::other(format!("{} is not Unicode", text.display()));
    text.to_str().ok_or_else(fault)
}

/// One argument of a command line. Backslashes are doubled only where a quote follows them.
fn quoted(argument: &str) -> String {
    let mut text = String::from('"');
    let mut backslashes = 0;
    for letter in argument.chars() {
        if letter == '"' {
            text.push_str(&"\\".repeat(backslashes + 1));
        }
        backslashes = if letter == '\\' { backslashes + 1 } else { 0 };
        text.push(letter);
    }
    format!("{text}{}\"", "\\".repeat(backslashes))
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_and_final_backslashes_survive() {
        assert_eq!(super::quoted(r"C:\my work\"), r#""C:\my work\\""#);
        assert_eq!(super::quoted(r#"a\"b"#), r#""a\\\"b""#);
    }
}
