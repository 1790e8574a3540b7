//! Which parts of a card's body are managed, and which are the person's.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use crate::markdown::{self, Fences, Section};

/// The text between a BEGIN sentinel and the first END of the same name.
#[derive(Debug)]
pub(crate) struct Region<'a> {
    pub(crate) name: &'a str,
    pub(crate) begin: Range<usize>,
    pub(crate) end: Range<usize>,
    /// With offsets into the whole body.
    pub(crate) sections: Vec<Section<'a>>,
}

#[derive(Debug, Default)]
pub(crate) struct Layout<'a> {
    pub(crate) regions: Vec<Region<'a>>,
    /// The keys of the headings outside every region.
    pub(crate) own_headings: HashSet<String>,
    /// Each BEGIN that has no END, with its offset.
    pub(crate) orphans: Vec<(&'a str, usize)>,
}

impl<'a> Layout<'a> {
    pub(crate) fn of(body: &'a str) -> Layout<'a> {
        let lines: Vec<_> = markdown::lines(body).collect();
        let mut fences = Fences::new(&lines);
        let mut layout = Layout::default();
        let mut open: Option<(&str, Range<usize>)> = None;
        for (number, line) in lines.iter().enumerate() {
            if open.is_none() {
                if fences.quotes(number) {
                    continue;
                }
                layout
                    .own_headings
                    .extend(markdown::heading(line.text).map(markdown::heading_key));
            }
            for sentinel in markdown::sentinels(line.text) {
                let range = line.start + sentinel.range.start..line.start + sentinel.range.end;
                let inline_code =
                    body[..range.start].ends_with('`') && body[range.end..].starts_with('`');
                open = match open {
                    None if sentinel.begins && !inline_code => Some((sentinel.name, range)),
                    Some((name, begin)) if sentinel.begins => {
                        layout.orphans.push((name, begin.start));
                        Some((sentinel.name, range))
                    }
                    Some((name, begin)) if name == sentinel.name => {
                        layout.regions.push(Region::new(body, name, begin, range));
                        None
                    }
                    unchanged => unchanged,
                };
            }
        }
        layout
            .orphans
            .extend(open.map(|(name, begin)| (name, begin.start)));
        layout
    }

    /// The names that more than one region bears.
    pub(crate) fn shared_names(&self) -> BTreeSet<&'a str> {
        let mut seen = HashSet::new();
        self.regions
            .iter()
            .map(|region| region.name)
            .filter(|name| !seen.insert(*name))
            .collect()
    }

    /// Each region's name, with the keys of its headings.
    pub(crate) fn outline(&self) -> Vec<(String, Vec<String>)> {
        let keys = |region: &Region<'_>| {
            region
                .sections
                .iter()
                .map(|section| markdown::heading_key(section.heading))
                .collect()
        };
        self.regions
            .iter()
            .map(|region| (region.name.to_owned(), keys(region)))
            .collect()
    }
}

impl<'a> Region<'a> {
    fn new(body: &'a str, name: &'a str, begin: Range<usize>, end: Range<usize>) -> Region<'a> {
        let mut sections = markdown::sections(&body[begin.end..end.start]);
        for section in &mut sections {
            section.start += begin.end;
        }
        Region {
            name,
            begin,
            end,
            sections,
        }
    }
}
