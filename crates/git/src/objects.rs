//! Reads objects that may be missing, of the wrong kind or too large, as in a ref that others write.

use crate::blobs::{lines, missing, take_header, take_object};
use crate::{Error, Git};

/// About the most bytes that one run of git prints.
const BATCH_BYTES: u64 = 32 << 20;

impl Git {
    /// The content of each named object, if it is of this kind and has at most `most` bytes.
    /// A name holds no line break.
    pub fn objects(
        &self,
        kind: &str,
        names: &[&str],
        most: u64,
    ) -> Result<Vec<Option<Vec<u8>>>, Error> {
        let mut contents = vec![None; names.len()];
        if names.is_empty() {
            return Ok(contents);
        }
        let headers = self.run(&["cat-file", "--batch-check", "--buffer"], &lines(names))?;
        let mut batches: Vec<Vec<(usize, &str)>> = Vec::new();
        let mut room = 0;
        let headers = headers.split_inclusive(|byte| *byte == b'\n');
        for (place, header) in (0..names.len()).zip(headers) {
            let id = header.split(|byte| *byte == b' ').next();
            let id = id.and_then(|id| std::str::from_utf8(id).ok());
            let size = take_header(&mut { header }, kind).filter(|size| *size <= most);
            let Some((id, size)) = id.zip(size) else {
                continue;
            };
            match batches.last_mut() {
                Some(batch) if size <= room => batch.push((place, id)),
                _ => {
                    batches.push(vec![(place, id)]);
                    room = BATCH_BYTES;
                }
            }
            room = room.saturating_sub(size);
        }
        for batch in batches {
            let ids: Vec<&str> = batch.iter().map(|(_, id)| *id).collect();
            let output = self.run(&["cat-file", "--batch", "--buffer"], &lines(&ids))?;
            let mut rest = output.as_slice();
            for (place, id) in batch {
                let content = take_object(&mut rest, kind).ok_or_else(|| missing(id))?;
                contents[place] = Some(content.to_vec());
            }
        }
        Ok(contents)
    }

    /// The name and id of each entry of each folder, which is given as a commit's full id and a path.
    /// A folder that is not there has none.
    pub fn folders(&self, folders: &[(&str, &str)]) -> Result<Vec<Vec<(String, String)>>, Error> {
        let name = |(commit, path): &(&str, &str)| format!("{commit}:{path}");
        let names: Vec<String> = folders.iter().map(name).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let trees = self.objects("tree", &names, BATCH_BYTES)?.into_iter();
        let listed = trees.zip(folders).map(|(tree, (commit, _))| {
            let tree = tree.unwrap_or_default();
            let mut rest = tree.as_slice();
            std::iter::from_fn(|| take_entry(&mut rest, commit.len() / 2)).collect()
        });
        Ok(listed.collect())
    }
}

/// A tree's entry is its mode, a space, its name, a zero byte and the bytes of its id.
fn take_entry(rest: &mut &[u8], id_bytes: usize) -> Option<(String, String)> {
    let end = rest.iter().position(|byte| *byte == 0)?;
    let about = String::from_utf8_lossy(rest.split_off(..=end)?);
    let (_, name) = about.trim_end_matches('\0').split_once(' ')?;
    Some((name.to_owned(), gdd_files::hex(rest.split_off(..id_bytes)?)))
}
