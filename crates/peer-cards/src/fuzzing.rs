//! What holds for any card and any reply. Property tests and the `card` target in `fuzz/` run this.
#![allow(clippy::unwrap_used, reason = "a find is a panic")]

use jiff::Timestamp;

use crate::grounding::Grounds;
use crate::managed_regions::Layout;
use crate::markdown::{self, heading_key};
use crate::merge::merge;
use crate::{Card, Merge, Reply, Target};

/// The input is a card, a form feed, and a reply.
pub fn check(input: &str) {
    let (text, reply) = input.split_once('\x0c').unwrap_or((input, ""));
    assert!(card(text).guidance().len() <= text.len());
    nothing_is_lost(text, reply, input.len().is_multiple_of(2));
    stored_form_means_the_same(reply);
}

pub(crate) fn card(text: &str) -> Card {
    Card::parse(Target::User, text.as_bytes()).unwrap()
}

/// The card after a merge on the given day.
pub(crate) fn merged(text: &str, reply: &str, day: i64, allow_emptying: bool) -> String {
    let options = Merge::new(Timestamp::from_second(day * 86_400).unwrap())
        .allow_emptying(allow_emptying)
        .session("s1");
    let blocks = Reply::parse(reply).blocks;
    let new = blocks
        .first()
        .and_then(|block| merge(Some(&card(text)), block, &Grounds::default(), &options).text);
    new.unwrap_or_else(|| text.to_owned())
}

/// Only sections that the reply names may change, and a second merge changes nothing.
pub(crate) fn nothing_is_lost(text: &str, reply: &str, allow_emptying: bool) {
    let once = merged(text, reply, 1, allow_emptying);
    assert_eq!(merged(&once, reply, 2, allow_emptying), once);

    let (before, after) = (card(text), card(&once));
    let kinds = |card: &Card| Vec::from_iter(card.conflicts().iter().map(|it| it.kind()));
    assert_eq!(kinds(&after), kinds(&before));
    for (key, value) in before.frontmatter() {
        let is_managed = key == "updated" || key == "source_sessions";
        assert!(is_managed || after.frontmatter()[key] == *value);
    }
    let (old, new) = (Layout::of(before.body()), Layout::of(after.body()));
    let count = old.regions.len();
    assert!(outside(after.body(), count).starts_with(&outside(before.body(), count)));
    assert!(new.outline().starts_with(&old.outline()));

    let blocks = Reply::parse(reply).blocks;
    let proposed = markdown::sections(blocks.first().map_or("", |block| &block.text));
    let proposed: Vec<_> = proposed.iter().map(|it| heading_key(it.heading)).collect();
    for (old, new) in old.regions.iter().zip(&new.regions) {
        for (old, new) in old.sections.iter().zip(&new.sections) {
            assert!(old.text == new.text || proposed.contains(&heading_key(old.heading)));
        }
    }
}

/// The text around and between the first `count` regions, sentinels included.
fn outside(body: &str, count: usize) -> String {
    let regions = Layout::of(body).regions;
    let insides = regions.iter().map(|it| it.begin.end..it.end.start);
    markdown::without(body, insides.take(count))
}

pub(crate) fn stored_form_means_the_same(reply: &str) {
    let meaning = |reply: Reply| {
        let blocks = reply.blocks.into_iter();
        Vec::from_iter(blocks.map(|it| (it.target, it.text.trim_end().to_owned(), it.conflicts)))
    };
    let reply = Reply::parse(reply);
    assert_eq!(meaning(Reply::parse(&reply.source)), meaning(reply));
}
