use gdd_event_chain::BreakKind::{self, *};
use gdd_event_chain::NewEvent;

use crate::{LEGACY, Scratch, row, sha256, untidy};

const ROWS: usize = 6;

fn append(chain: &Scratch, count: usize) {
    chain
        .append_all(&vec![NewEvent::new("a", "pass"); count])
        .unwrap();
}

/// The first break after an edit to the lines of a sound chain, whose head is known.
fn after(edit: impl FnOnce(&mut Vec<String>)) -> Option<(BreakKind, usize)> {
    let chain = Scratch::missing();
    append(&chain, ROWS);
    let head = chain.verify(None).unwrap().head;
    let mut lines: Vec<String> = chain.text().lines().map(|it| format!("{it}\n")).collect();
    edit(&mut lines);
    let report = Scratch::holding(lines.concat())
        .verify(head.as_deref())
        .unwrap();
    report.first_break.map(|it| (it.kind, it.line as usize))
}

#[test]
fn each_kind_of_edit_is_named_with_its_first_line() {
    assert_eq!(after(|_| {}), None);
    for at in 0..ROWS {
        let (line, is_last) = (at + 1, at + 1 == ROWS);
        let altered = after(|lines| lines[at] = lines[at].replace("pass", "fail"));
        assert_eq!(
            altered,
            Some((
                if is_last {
                    HeadMissing
                } else {
                    AlteredOrRemoved
                },
                line
            ))
        );
        let removed = match at {
            0 => (Removed, 1),
            _ if is_last => (HeadMissing, at),
            _ => (AlteredOrRemoved, at),
        };
        assert_eq!(after(|lines| drop(lines.remove(at))), Some(removed));
        assert_eq!(
            after(|lines| lines.insert(at, row("new", None))),
            Some((Inserted, line))
        );
        for other in line..ROWS {
            let copied = after(|lines| lines.insert(other, lines[at].clone()));
            assert_eq!(copied, Some((Inserted, other + 1)));
            assert_eq!(
                after(|lines| lines.swap(at, other)),
                Some((Reordered, line))
            );
        }
    }
    assert_eq!(after(Vec::clear), Some((HeadMissing, 0)));
}

#[test]
fn no_changed_byte_goes_unnoticed_or_is_blamed_on_a_later_line() {
    let chain = Scratch::missing();
    append(&chain, 3);
    let (text, head) = (chain.text(), chain.verify(None).unwrap().head);
    for at in 0..text.len() {
        let mut bytes = text.clone().into_bytes();
        bytes[at] ^= 1;
        std::fs::write(chain.path(), bytes).unwrap();
        let fault = chain.verify(head.as_deref()).unwrap().first_break.unwrap();
        assert_eq!(
            fault.line as usize,
            text[..at].matches('\n').count() + 1,
            "byte {at}"
        );
    }
}

#[test]
fn an_earlier_head_holds_as_the_chain_grows_but_not_after_a_rewrite() {
    let chain = Scratch::missing();
    append(&chain, 2);
    let head = chain.verify(None).unwrap().head.unwrap();
    assert_eq!(head, sha256(chain.text().lines().last().unwrap()));
    append(&chain, 2);
    for given in [&head, &head[..13], &head.to_uppercase()] {
        let report = chain.verify(Some(given)).unwrap();
        assert_eq!(
            (report.is_intact(), report.given_head_line),
            (true, Some(2))
        );
    }
    assert!(chain.verify(Some("abc")).is_err() && chain.verify(Some(&"z".repeat(64))).is_err());

    let rewritten = Scratch::missing();
    append(&rewritten, 4);
    assert!(!rewritten.verify(Some(&head)).unwrap().is_intact());
}

#[test]
fn rows_of_the_earlier_tool_may_come_before_and_after() {
    let chain = Scratch::holding(LEGACY);
    append(&chain, 2);
    chain.add_raw(row("late", None) + &row("later", None));
    append(&chain, 1);
    let report = chain.verify(None).unwrap();
    assert!(report.is_intact());
    assert_eq!((report.lines, report.linked, report.uncovered), (21, 3, 17));
    assert_eq!(
        (report.first_uncovered, report.head_covers_from),
        (Some(1), Some(20))
    );

    // Exactly the lines reported as uncovered can change unnoticed.
    let text = chain.text();
    let unnoticed = (0..21).filter(|at| {
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        lines[*at] = lines[*at].replacen("event_id", "event_ID", 1);
        let edited = Scratch::holding(lines.join("\n"));
        edited.verify(report.head.as_deref()).unwrap().is_intact()
    });
    assert!(unnoticed.eq((0..15).chain([17, 18])));
}

#[test]
fn line_ends_marks_and_blank_lines_are_not_part_of_a_hash() {
    let chain = Scratch::missing();
    append(&chain, 3);
    let saved = Scratch::holding(untidy(&chain.text()) + &"\n".repeat(10_000));
    assert_eq!(
        saved.verify(None).unwrap().head,
        chain.verify(None).unwrap().head
    );
    append(&saved, 1);
    let only_a_mark = Scratch::holding("\u{feff}\r\n");
    append(&only_a_mark, 1);
    assert!(
        saved.verify(None).unwrap().is_intact() && only_a_mark.verify(None).unwrap().is_intact()
    );
}

#[test]
fn a_line_of_any_length_has_its_plain_hash() {
    for length in [70_000, (4 << 20) - 4, (4 << 20) - 3, (4 << 20) + 1] {
        let line = "x".repeat(length);
        let chain = Scratch::holding(format!("\u{feff}{line}\r\n"));
        append(&chain, 1);
        assert!(
            chain
                .text()
                .ends_with(&format!("\"{}\"}}\n", sha256(&line)))
        );
        assert!(chain.verify(None).unwrap().is_intact());
    }
}
