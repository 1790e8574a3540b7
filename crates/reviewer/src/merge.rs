//! Knowing that two findings say the same thing in the same place, and making them one.

use std::cmp::Reverse;

use crate::finding::Finding;
use crate::wording::Wording;

/// Findings whose wordings are at least this alike name one fault, if they are in one place.
const SAME_FAULT: f32 = 0.25;
/// The same for a dismissal, which must be surer: a merge keeps both texts in sight.
const DISMISSED_FAULT: f32 = 0.35;
/// The same where the place says little, because only one of the two has it.
const SAME_WORDS: f32 = 0.8;
/// Reviewers who see one fault often point a few lines apart.
const NEAR_LINES: u32 = 3;
/// Pairs grow with the square of the findings, so those after this many are compared with none.
const MOST_COMPARED: usize = 1000;

impl Finding {
    /// Whether this is the fault that was dismissed, reworded or not, on the very same lines, and
    /// no graver.
    /// `code` is the text of those lines.
    pub fn repeats(&self, dismissed: &Finding, code: &str) -> bool {
        let needed = match (self.line.is_some(), dismissed.line.is_some()) {
            (true, true) => DISMISSED_FAULT,
            _ => SAME_WORDS,
        };
        let likeness =
            || Wording::new(&self.message, code).likeness(&Wording::new(&dismissed.message, code));
        // The other wordings count only word for word, or each repeat would widen the dismissal.
        let is_known = dismissed.wordings().any(|text| text == self.message);
        self.path == dismissed.path
            && self.lines_from(dismissed) == Some(0)
            && self.severity >= dismissed.severity
            && (is_known || likeness() >= needed)
    }

    /// Adds what another finding says of the same fault to this one's other wordings and votes.
    pub fn absorb(&mut self, other: &Finding) {
        for text in other.wordings() {
            if self.wordings().all(|known| known != text) {
                self.other_wordings.push(text.to_owned());
            }
        }
        for name in &other.raised_by {
            if !self.raised_by.contains(name) {
                self.raised_by.push(name.clone());
            }
        }
    }

    fn wordings(&self) -> impl Iterator<Item = &str> {
        let others = self.other_wordings.iter().map(String::as_str);
        std::iter::once(self.message.as_str()).chain(others)
    }

    /// How many lines lie from one finding to the other: 0 if they overlap, or if one has no line.
    /// `None` if they count in different versions of a file.
    fn lines_from(&self, other: &Finding) -> Option<u32> {
        let (Some(own), Some(theirs)) = (self.line, other.line) else {
            return Some(0);
        };
        let gap = (own.saturating_sub(other.end_line.unwrap_or(theirs)))
            .max(theirs.saturating_sub(self.end_line.unwrap_or(own)));
        (self.is_on_old_side == other.is_on_old_side).then_some(gap)
    }
}

/// The text of the lines that a finding is about, as far as it is known.
pub type CodeOf<'a> = &'a dyn Fn(&Finding) -> String;

/// Sorts the findings of several lists into groups that each name one fault, with at most one
/// from each list. A group holds the number of each list and the place in it, in that order.
pub fn same_faults(lists: &[&[Finding]], code_of: CodeOf<'_>) -> Vec<Vec<(usize, usize)>> {
    let places = (lists.iter().enumerate())
        .flat_map(|(list, findings)| (0..findings.len()).map(move |index| (list, index)));
    let places: Vec<(usize, usize)> = places.collect();
    let is_alone = lists.iter().filter(|list| !list.is_empty()).count() < 2;
    let compared: Vec<(usize, usize, &Finding, Vec<Wording>)> = (places.iter().enumerate())
        .filter(|(_, (_, index))| !is_alone && *index < MOST_COMPARED)
        .map(|(number, &(list, index))| {
            let finding = &lists[list][index];
            let code = code_of(finding);
            let wordings = finding.wordings().map(|text| Wording::new(text, &code));
            (number, list, finding, wordings.collect())
        })
        .collect();

    let mut pairs = Vec::new();
    for (position, (one, list, finding, wordings)) in compared.iter().enumerate() {
        for (other, _, theirs, their_wordings) in
            compared[position..].iter().filter(|next| next.1 != *list)
        {
            let (needed, gap) = match (&finding.path, &theirs.path) {
                (own, other) if own == other => (SAME_FAULT, finding.lines_from(theirs)),
                (None, _) | (_, None) => (SAME_WORDS, Some(0)),
                _ => continue,
            };
            let Some(gap) = gap.filter(|gap| *gap <= NEAR_LINES) else {
                continue;
            };
            let likeness = (wordings.iter())
                .flat_map(|own| their_wordings.iter().map(|other| own.likeness(other)))
                .fold(0.0, f32::max);
            pairs.extend((likeness >= needed).then_some((likeness, gap, *one, *other)));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));

    let mut group_of: Vec<usize> = (0..places.len()).collect();
    let mut groups: Vec<Vec<usize>> = group_of.iter().map(|number| vec![*number]).collect();
    let conflict = |one: &usize, other: &usize| {
        let [(list, own), (other_list, theirs)] = [one, other].map(|number| {
            let (list, index) = places[*number];
            (list, &lists[list][index])
        });
        // A finding with no place must not join two that are in different places.
        let are_apart = own.path != theirs.path
            || own
                .lines_from(theirs)
                .is_none_or(|gap| gap > 2 * NEAR_LINES);
        list == other_list || (own.path.is_some() && theirs.path.is_some() && are_apart)
    };
    for (.., one, other) in pairs {
        let (kept, joined) = (
            group_of[one].min(group_of[other]),
            group_of[one].max(group_of[other]),
        );
        if !(groups[kept].iter()).any(|one| groups[joined].iter().any(|other| conflict(one, other)))
        {
            for number in std::mem::take(&mut groups[joined]) {
                group_of[number] = kept;
                groups[kept].push(number);
            }
        }
    }
    let groups = groups.into_iter().filter(|group| !group.is_empty());
    groups
        .map(|mut group| {
            group.sort_unstable();
            group.into_iter().map(|number| places[number]).collect()
        })
        .collect()
}

/// One list from several reviewers' own: the gravest first, and then those with the most votes.
/// Nothing is dropped. A merged finding has the gravest severity and that finding's words. A lone
/// reviewer's list keeps its order.
pub fn merge(lists: &[&[Finding]], code_of: CodeOf<'_>) -> Vec<Finding> {
    let unite = |group: Vec<(usize, usize)>| {
        let members = || group.iter().map(|&(list, index)| &lists[list][index]);
        let lead = members().min_by_key(|member| (member.severity, member.suggestion.is_none()))?;
        let mut merged = Finding {
            raised_by: Vec::new(),
            ..lead.clone()
        };
        let placed =
            members().min_by_key(|member| (member.path.is_none(), member.line.is_none()))?;
        if merged.line.is_none() && (placed.line.is_some() || merged.path.is_none()) {
            merged = Finding {
                severity: merged.severity,
                message: merged.message,
                raised_by: Vec::new(),
                other_wordings: Vec::new(),
                ..placed.clone()
            };
        }
        members().for_each(|member| merged.absorb(member));
        Some(merged)
    };
    let mut merged: Vec<Finding> = same_faults(lists, code_of)
        .into_iter()
        .filter_map(unite)
        .collect();
    if lists.len() > 1 {
        merged.sort_by_key(|finding| (finding.severity, Reverse(finding.raised_by.len())));
    }
    merged
}
