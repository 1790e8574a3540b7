//! `gdd settings`: the reference of every setting.

use gdd_tandem::SettingsFile;

use crate::failure::Exit;
use crate::{Outcome, ui};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print the JSON Schema of one file, for an editor
    #[arg(long, value_name = "FILE")]
    schema: Option<File>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum File {
    Planning,
    Design,
    Routing,
    User,
}

pub(crate) fn run(args: &Args) -> Outcome {
    let file = args.schema.map(|file| match file {
        File::Planning => SettingsFile::Planning,
        File::Design => SettingsFile::Design,
        File::Routing => SettingsFile::Routing,
        File::User => SettingsFile::User,
    });
    match file {
        Some(file) => ui::out(serde_json::to_string_pretty(&file.schema())?)?,
        None => ui::out(SettingsFile::reference().trim_end())?,
    }
    Ok(Exit::Done)
}
