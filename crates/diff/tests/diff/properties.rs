//! Laws that hold for every change. Few distinct lines make repeats and near misses common.

use gdd_diff::{FileChange, LineKind};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

fn text() -> impl Strategy<Value = Vec<u8>> {
    let lines = [
        "a\n", "a\n", "b\n", "c\n", "\n", "d\r\n", "-- a/f\n", "++ b/f\n", "- \n", "\\ x\n", "@@\n",
    ];
    let end = select(vec!["", "", "", "", "z", "\r", "\0"]);
    (prop::collection::vec(select(lines.to_vec()), 0..30), end)
        .prop_map(|(lines, end)| (lines.concat() + end).into_bytes())
}

fn blob() -> impl Strategy<Value = Option<Blob>> {
    prop::option::weighted(
        0.8,
        prop_oneof![
            8 => (select(vec![Mode::File, Mode::Executable]), text())
                .prop_map(|(mode, bytes)| Blob::new(mode, bytes)),
            1 => "[a-c]".prop_map(|target| Blob::new(Mode::Symlink, target)),
        ],
    )
}

/// A text, and the same with one run of its lines replaced.
fn edit() -> impl Strategy<Value = [Option<Blob>; 2]> {
    (text(), text(), any::<Index>(), 0..3usize, 0..3usize).prop_map(|(old, other, at, cut, add)| {
        let mut lines: Vec<_> = old.split_inclusive(|it| *it == b'\n').collect();
        let at = at.index(lines.len() + 1);
        let added = other.split_inclusive(|it| *it == b'\n').take(add);
        lines.splice(at..(at + cut).min(lines.len()), added);
        [old.clone(), lines.concat()].map(|bytes| Some(Blob::new(Mode::File, bytes)))
    })
}

/// The tree before, and the change.
fn change() -> impl Strategy<Value = (Files, Change)> {
    let name = select(vec!["f", "s/é x", "q\"\n", "a/f", "b b/b"]);
    let file = (
        prop_oneof![[blob(), blob()], edit()],
        prop::bool::weighted(0.2),
    );
    prop::collection::btree_map(name, file, 1..3).prop_filter_map("no change", |all| {
        let mut tree = Files::default();
        let mut files = Vec::new();
        for (path, ([before, after], moves)) in all {
            let path = if cfg!(windows) {
                path.replace(['"', '\n'], "_")
            } else {
                path.to_owned()
            };
            tree.0
                .extend(before.clone().map(|blob| (path.clone(), blob)));
            match (before, after) {
                (Some(before), Some(after)) if moves && before.mode.same_kind(after.mode) => {
                    files.push(FileChange::renamed(
                        &path,
                        format!("to/{path}"),
                        before,
                        after,
                    ));
                }
                (before, after) if before != after => {
                    files.push(FileChange::new(path, before, after))
                }
                _ => {}
            }
        }
        (!files.is_empty()).then(|| (tree, Change::pinned(files).unwrap()))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_written_diff_reads_back_from_either_side((tree, pinned) in change()) {
        let after = tree.after(&pinned);
        prop_assert_eq!(&sound(&pinned.text, &tree, &after).files, &pinned.files);
        let undone = Change::check(&pinned.text, &after).unwrap();
        prop_assert_eq!(undone.files, pinned.files);
    }

    #[test]
    fn without_ids_the_direction_is_right_or_refused((tree, pinned) in change()) {
        let lines = pinned.text.split_inclusive(|it| *it == b'\n');
        let text = lines.filter(|line| !line.starts_with(b"index ")).collect::<Vec<_>>().concat();
        let after = tree.after(&pinned);
        for side in [&tree, &after] {
            if let Ok(change) = Change::check(&text, side) {
                prop_assert_eq!(&side.after(&change), &after, "{}", text.escape_ascii());
            }
        }
    }

    #[test]
    fn hunks_number_the_lines_of_both_sides((_, pinned) in change(), context in 0..5usize) {
        for file in pinned.files.iter().filter(|file| !file.binary) {
            let [old, new] = [&file.before, &file.after].map(|side| {
                let bytes = side.as_ref().map_or(&[][..], |blob| &blob.bytes);
                bytes.split_inclusive(|it| *it == b'\n').map(Some).collect::<Vec<_>>()
            });
            let (mut old_kept, mut new_kept) = (old.clone(), new.clone());
            for line in file.hunks(context).into_iter().flat_map(|hunk| hunk.lines) {
                for (number, all, kept) in [(line.old, &old, &mut old_kept), (line.new, &new, &mut new_kept)] {
                    let Some(index) = number.map(|it| it as usize - 1) else { continue };
                    prop_assert_eq!(all[index], Some(&line.text[..]));
                    kept[index].take_if(|_| line.kind != LineKind::Context);
                }
            }
            prop_assert!(old_kept.iter().flatten().eq(new_kept.iter().flatten()));
        }
    }

    #[test]
    fn a_damaged_diff_is_refused_or_stored_with_the_same_meaning(
        (tree, pinned) in change(),
        damage in prop::collection::vec((any::<Index>(), 0..12usize, select(
            vec!["", "", "\n", " ", "+", "-", "9", "4294967295", "\r", "\"", "\\", "@@\n", "\u{e9}"]
        )), 1..3),
    ) {
        let mut text = pinned.text;
        for (at, cut, insert) in damage {
            let at = at.index(text.len());
            text.splice(at..(at + cut).min(text.len()), insert.bytes());
        }
        let unchecked = Change::unchecked(&text).map(|it| (it.hunks().len(), it.files.len()));
        prop_assert!(unchecked.map_or_else(|it| it.is_too_large(), |(hunks, files)| hunks == files));
        if let Ok(change) = Change::check(&text, &tree) {
            let stored = Change::check(&change.text, &tree).unwrap();
            prop_assert_eq!(&stored.repairs, &[""; 0]);
            prop_assert_eq!(tree.after(&stored), tree.after(&change));
        }
    }
}
