use std::collections::HashSet;
use std::fs::File;

use gdd_files::Lock;
use sha2::{Digest, Sha256};

use crate::lines::Lines;
use crate::walk::id_of;
use crate::{Chain, Error, NewEvent};

impl Chain {
    /// Adds a row and returns its id. The cost does not grow with the file.
    pub fn append(&self, event: &NewEvent) -> Result<String, Error> {
        let mut ids = self.append_all(std::slice::from_ref(event))?;
        Ok(ids.pop().unwrap_or_default())
    }

    /// Adds rows in one write, under one lock, and returns their ids. If any is invalid, none is
    /// written.
    pub fn append_all(&self, events: &[NewEvent]) -> Result<Vec<String>, Error> {
        if events.is_empty() {
            return Ok(Vec::new());
        }
        let (_lock, mut lines) = self.lock()?;
        Ok(self.write(&mut lines, events)?.0)
    }

    /// Copies rows from another log exactly once, even if the copier dies or has a twin.
    ///
    /// Every event needs an [id](NewEvent::id) derived from its source. Those whose id is already
    /// in the file after byte `since` are left out. Save the returned offset together with your
    /// place in the source, and pass it as `since` next time; start with 0. An offset that does
    /// not fit the file is safe, but makes this read all of it.
    pub fn append_once(&self, events: &[NewEvent], since: u64) -> Result<u64, Error> {
        if events.is_empty() {
            return Ok(since);
        }
        let ids: Option<Vec<&str>> = events.iter().map(NewEvent::chosen_id).collect();
        let ids = ids.ok_or_else(|| Error::Invalid("a row to append once needs an id".into()))?;
        let mut missing: HashSet<&[u8]> = ids.iter().map(|id| id.as_bytes()).collect();

        let io = Error::io(&self.path);
        let (_lock, mut lines) = self.lock()?;
        let mut reached = if lines.starts_line(since).map_err(io)? {
            since
        } else {
            0
        };
        lines.seek(reached);
        while let Some(line) = lines.next().map_err(io)? {
            if id_of(line.bytes).is_some_and(|id| missing.remove(&*id)) {
                // Not the end of the file: a twin may have copied further than this batch goes.
                reached = line.end;
            }
        }
        let fresh = events.iter().zip(ids);
        let fresh: Vec<&NewEvent> = fresh
            .filter_map(|(event, id)| missing.remove(id.as_bytes()).then_some(event))
            .collect();
        if fresh.is_empty() {
            return Ok(reached);
        }
        let (_, file) = self.write(&mut lines, fresh)?;
        // The caller is about to record that these rows exist, so they must outlast a power cut.
        file.sync_data().map_err(io)?;
        Ok(file.metadata().map_err(io)?.len())
    }

    fn lock(&self) -> Result<(Lock, Lines), Error> {
        let io = Error::io(&self.path);
        let lock = Lock::acquire(&gdd_files::with_suffix(&self.path, ".lock")).map_err(io)?;
        Ok((lock, Lines::open(&self.path).map_err(io)?))
    }

    fn write<'a>(
        &self,
        lines: &mut Lines,
        events: impl IntoIterator<Item = &'a NewEvent>,
    ) -> Result<(Vec<String>, File), Error> {
        let io = Error::io(&self.path);
        let mut previous = lines.last().map_err(io)?.map(|line| line.hash());
        let torn = !lines.starts_line(lines.length()).map_err(io)?;
        let mut text = String::from(if torn { "\n" } else { "" });
        let mut ids = Vec::new();
        for event in events {
            let (id, line) = event.render(previous)?;
            previous = Some(Sha256::digest(&line).into());
            text.extend([&line, "\n"]);
            ids.push(id);
        }
        let file = gdd_files::append(&self.path, text.as_bytes()).map_err(io)?;
        Ok((ids, file))
    }
}
