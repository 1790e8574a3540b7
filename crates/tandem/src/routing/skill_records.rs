use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::{Error, Project};

pub(super) fn append(project: &Project, skill: &str, fields: &Value) -> Result<(), Error> {
    let mut record = Map::new();
    record.insert("skill".into(), skill.into());
    record.insert("ts".into(), format!("{:.3}", Timestamp::now()).into());
    record.extend(fields.as_object().cloned().unwrap_or_default());
    let path = project.state_path(".design/skill-records.jsonl")?;
    append_line(&path, &Value::Object(record).to_string()).map_err(Error::io(&path))
}

/// One appending write, which starts a new line if the file's last one is unfinished.
fn append_line(path: &Path, line: &str) -> io::Result<()> {
    let mut last = *b"\n";
    if path.metadata().is_ok_and(|found| found.len() > 0) {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    let lead = if last == *b"\n" { "" } else { "\n" };
    gdd_files::append(path, format!("{lead}{line}\n").as_bytes()).map(drop)
}
