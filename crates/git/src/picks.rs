//! Finds the upstream commits that committed cherry-picks came from, which git does not record.

use std::collections::HashMap;

use crate::{Commit, Error, Git, Merge, Side};

/// How many of the commits that only a remote's default branch has are searched.
const SEARCHED: &str = "--max-count=1000";

impl Git {
    /// By id, the pick that each of these commits may be: of one on a remote's default branch with
    /// the same author, date and subject. Their contents are not compared. `commits` is oldest first.
    pub fn picks(&self, commits: &[Commit]) -> Result<HashMap<String, Merge>, Error> {
        let mut picks = HashMap::new();
        let Some(tip) = commits.last() else {
            return Ok(picks);
        };
        let not_ours = format!("^{}", tip.id);
        let upstream = self.labels(&[SEARCHED, "--glob=refs/remotes/*/HEAD", &not_ours], "")?;
        if upstream.is_empty() {
            return Ok(picks);
        }
        let originals: HashMap<&String, &String> =
            upstream.iter().map(|(id, label)| (label, id)).collect();
        let ids: String = commits.iter().flat_map(|own| [&own.id, "\n"]).collect();
        let labels = self.labels(&["--no-walk", "--stdin"], &ids)?;
        for commit in commits {
            let original = labels.get(&commit.id).and_then(|own| originals.get(own));
            if let (Some(&original), [ours]) = (original, commit.parents.as_slice()) {
                let side = Side {
                    theirs: original.clone(),
                    bases: self.known_parent(original)?.into_iter().collect(),
                };
                let pick = Merge {
                    ours: ours.clone(),
                    sides: vec![side],
                    lacks_history: false,
                };
                picks.insert(commit.id.clone(), pick);
            }
        }
        Ok(picks)
    }

    /// By id, what a cherry-pick keeps of each commit.
    fn labels(&self, selection: &[&str], input: &str) -> Result<HashMap<String, String>, Error> {
        let list = ["rev-list", "--no-merges", "--format=%x00%H %at %ae %s"];
        let text = self.run(&[&list, selection, &["--"]].concat(), input.as_bytes())?;
        let text = String::from_utf8_lossy(&text);
        let lines = text
            .lines()
            .filter_map(|line| line.strip_prefix('\0')?.split_once(' '));
        Ok(lines
            .map(|(id, label)| (id.to_owned(), label.to_owned()))
            .collect())
    }
}
