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

impl File {
    fn schema(self) -> serde_json::Value {
        let file = match self {
            File::Planning => SettingsFile::Planning,
            File::Design => SettingsFile::Design,
            File::Routing => SettingsFile::Routing,
            File::User => SettingsFile::User,
        };
        file.schema()
    }
}

pub(crate) fn run(args: &Args, as_json: bool) -> Outcome {
    match args.schema {
        Some(file) => ui::out(serde_json::to_string_pretty(&file.schema())?)?,
        None if as_json => ui::json(&serde_json::json!({
            "planning": File::Planning.schema(),
            "design": File::Design.schema(),
            "routing": File::Routing.schema(),
            "user": File::User.schema(),
        }))?,
        None => ui::out(SettingsFile::reference().trim_end())?,
    }
    Ok(Exit::Done)
}
