//! The user's browser.

use std::process::{Command, Stdio};

/// Opens a link in the user's browser. If there is none, the printed link has to do.
pub(crate) fn open(url: &str) {
    let system = if cfg!(windows) {
        "explorer"
    } else if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    };
    let chosen = std::env::var_os("BROWSER").filter(|name| !name.is_empty());
    let started = chosen
        .into_iter()
        .chain([system.into()])
        .find_map(|program| {
            let mut command = Command::new(program);
            // Its own group, so that Ctrl-C on gdd does not close the user's browser.
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            command
                .arg(url)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .ok()
        });
    if let Some(mut browser) = started {
        std::thread::spawn(move || browser.wait());
    }
}
