//! Finds the sides of a merge or a cherry-pick, and merges the text of one file.

use std::collections::HashMap;
use std::path::Path;
use std::process::Output;

use crate::{Commit, Error, Git, Span};

/// A merge or a cherry-pick, whether it has been committed or not.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Merge {
    /// The commit that it goes on top of.
    pub ours: String,
    /// The commits that it brings in.
    pub sides: Vec<Side>,
    /// Whether a side is missing from `sides`, because this shallow clone lacks its base.
    pub lacks_history: bool,
}

/// A commit whose changes are brought in.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Side {
    /// Its id.
    pub theirs: String,
    /// Where those changes start. Histories that cross have several, and unrelated ones none.
    pub bases: Vec<String>,
}

impl Merge {
    /// The same merge as each of the other sides sees it.
    pub fn reversed(&self) -> impl Iterator<Item = Merge> {
        self.sides.iter().map(|side| Merge {
            ours: side.theirs.clone(),
            sides: vec![Side {
                theirs: self.ours.clone(),
                bases: side.bases.clone(),
            }],
            lacks_history: false,
        })
    }
}

impl Git {
    /// The merge of `theirs` into `ours`.
    pub fn merge(&self, ours: &str, theirs: &[String]) -> Result<Merge, Error> {
        let side = |theirs: &String| {
            let bases = self.optional_line(&["merge-base", "--all", ours, theirs])?;
            let bases = bases.iter().flat_map(|bases| bases.lines());
            Ok(Side {
                theirs: theirs.clone(),
                bases: bases.map(str::to_owned).collect(),
            })
        };
        let mut sides: Vec<Side> = theirs.iter().map(side).collect::<Result<_, Error>>()?;
        let lacks_history = sides.iter().any(|side| side.bases.is_empty())
            && self.line(&["rev-parse", "--is-shallow-repository"], b"")? == "true";
        sides.retain(|side| !(lacks_history && side.bases.is_empty()));
        Ok(Merge {
            ours: ours.to_owned(),
            sides,
            lacks_history,
        })
    }

    /// The merge or cherry-pick that the next commit concludes. `announced` has the commits that
    /// `git merge` has told a hook about, and not yet written to `MERGE_HEAD`.
    pub fn merge_in_progress(
        &self,
        head: &str,
        announced: &[String],
    ) -> Result<Option<Merge>, Error> {
        let path = self.path("MERGE_HEAD")?;
        let heads = gdd_files::read_text(&path).map_err(Error::io(&path))?;
        let heads = heads.iter().flat_map(|text| text.lines());
        let mut theirs = Vec::new();
        for name in heads.chain(announced.iter().map(String::as_str)) {
            theirs.extend(self.commit(name)?);
        }
        theirs.sort();
        theirs.dedup();
        // Before the first commit there is nothing to merge with.
        if !theirs.is_empty() && self.commit(head)?.is_none() {
            theirs.clear();
        }
        let mut merge = self.merge(head, &theirs)?;
        if let Some(picked) = self.commit("CHERRY_PICK_HEAD")? {
            merge.sides.push(Side {
                bases: self.known_parent(&picked)?.into_iter().collect(),
                theirs: picked,
            });
        }
        Ok((merge.lacks_history || !merge.sides.is_empty()).then_some(merge))
    }

    /// The parents of a commit that this clone has.
    pub fn parents(&self, commit: &str) -> Result<Vec<String>, Error> {
        let mut found = self.list_commits(&["--max-count=1", commit])?;
        Ok(found.pop().map(|commit| commit.parents).unwrap_or_default())
    }

    /// The merge that a span consists of, if it leads to a merge commit from its first parent.
    pub(crate) fn merge_of(&self, span: &Span) -> Result<Option<Merge>, Error> {
        match self.parents(&span.new)?.as_slice() {
            [ours, theirs @ ..] if *ours == span.old && !theirs.is_empty() => {
                self.merge(ours, theirs).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The latest `most` merge commits of a span, on every line of its history, oldest first.
    pub fn merge_commits(&self, span: &Span, most: usize) -> Result<Vec<Commit>, Error> {
        // A root commit is compared with the empty tree, which no range can start from.
        if !span.is_range && self.parents(&span.new)?.len() < 2 {
            return Ok(Vec::new());
        }
        let most = format!("--max-count={most}");
        self.list_commits(&["--merges", &most, &format!("{}..{}", span.old, span.new)])
    }

    /// What `git merge` makes of three texts, given as ours, the base and theirs, and whether it is
    /// clean. Conflicts are marked alike under any settings. `None` if they are not text.
    pub fn merge_texts(&self, texts: [&[u8]; 3]) -> Result<Option<(Vec<u8>, bool)>, Error> {
        const UNKNOWN_OPTION: i32 = 129;
        // This is the algorithm of a merge and a rebase. `merge-file` has it since git 2.44.
        let mut merged = self.merge_file(texts, &["--diff-algorithm=histogram"])?;
        if merged.status.code() == Some(UNKNOWN_OPTION) {
            merged = self.merge_file(texts, &[])?;
        }
        // The status is the number of conflicts, up to 127.
        let conflicts = merged.status.code().filter(|code| (0..128).contains(code));
        Ok(conflicts.map(|conflicts| (merged.stdout, conflicts == 0)))
    }

    /// The content of each blob, or `None` if one of them is too large to read.
    pub(crate) fn read_each<const N: usize>(
        &self,
        ids: [&str; N],
    ) -> Result<Option<[Vec<u8>; N]>, Error> {
        let mut blobs = HashMap::new();
        self.read_blobs(&self.sizes(ids)?, |id, bytes| {
            blobs.insert(id.to_owned(), bytes.to_vec());
        })?;
        let found: Vec<Vec<u8>> = ids
            .iter()
            .filter_map(|id| blobs.get(*id).cloned())
            .collect();
        Ok(found.try_into().ok())
    }

    /// Git's merge of ours, the base and theirs, or `None` if they conflict or are not text.
    pub(crate) fn merge_text(
        &self,
        texts: [&[u8]; 3],
        options: &[&str],
    ) -> Result<Option<Vec<u8>>, Error> {
        let merged = self.merge_file(texts, options)?;
        Ok(merged.status.success().then_some(merged.stdout))
    }

    fn merge_file(&self, texts: [&[u8]; 3], options: &[&str]) -> Result<Output, Error> {
        const NAMES: [&str; 3] = ["ours", "base", "theirs"];
        let folder = tempfile::tempdir().map_err(Error::io(Path::new("the temporary folder")))?;
        for (name, bytes) in NAMES.into_iter().zip(texts) {
            let path = folder.path().join(name);
            std::fs::write(&path, bytes).map_err(Error::io(&path))?;
        }
        let merge = [&["merge-file", "-p"], options, &NAMES].concat();
        self.inside(folder.path()).output(&merge, b"")
    }
}
