//! `gdd completions`: a shell's completion script.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::failure::Exit;
use crate::{Cli, Outcome, ui};

#[derive(Debug, clap::Args)]
#[command(after_help = "To load it in every session:
  bash        echo 'eval \"$(gdd completions bash)\"' >> ~/.bashrc
  zsh         echo 'eval \"$(gdd completions zsh)\"' >> ~/.zshrc
  fish        gdd completions fish > ~/.config/fish/completions/gdd.fish
  powershell  gdd completions powershell >> $PROFILE")]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

pub(crate) fn run(args: Args) -> Outcome {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "gdd", &mut script);
    ui::out(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Exit::Done)
}
