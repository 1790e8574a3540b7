//! Functions, order and parts.

use gdd_reviewer::{LEAST_ROOM, MOST_PARTS, Rule, read_reply};
use proptest::prelude::*;

use super::*;

#[test]
fn a_changed_method_is_whole_and_named_without_its_class() {
    for (path, outer, head, end, name) in [
        (
            "a.py",
            "class A:",
            "  def run(\n    self,\n  ):",
            "",
            "def run",
        ),
        ("a.rb", "class A", "  def run", "  end", "def run"),
        (
            "a.rs",
            "impl A {",
            "  pub(crate) fn run()\n  where\n    A: B,\n  {",
            "  }",
            "pub(crate) fn run()",
        ),
        (
            "A.java",
            "class A {",
            "  void run(int a,\n      int b) throws E {",
            "  }",
            "void run(int a,",
        ),
        (
            "a.ts",
            "class A {",
            "  async run(): Promise<B> {",
            "  }",
            "async run(): Promise<B>",
        ),
        (
            "a.js",
            "",
            "const run = (a) => {",
            "};",
            "const run = (a) =>",
        ),
        (
            "a.c",
            "",
            "int run(void)\n{\n#if A\nout:\n    each(a) {\n    }",
            "}",
            "int run(void)",
        ),
        (
            "a.go",
            "",
            "func (a *A) Run() {\n    a := `\ntext\n`",
            "}",
            "func (a *A) Run()",
        ),
    ] {
        let [above, own, below] = ["above", "own", "below"].map(|stem| code(stem, 80));
        let below = below.replace("    ", "");
        let before = format!("{outer}\n{above}{head}\n{own}{end}\n{below}");
        let text = shown(
            path,
            &before,
            before.replace("own_0040 = 1", "own_0040 = 2"),
        );
        let present = [&format!("@@ {name}\n"), "own_0001", "own_0080"];
        assert_holds(&text, &present, &["above_0070", "below_0010"]);
    }
}

#[test]
fn a_function_that_is_too_long_is_named_and_said_to_be_cut() {
    let before = format!("fn run() {{\n{}}}\n", code("own", 900));
    let text = shown("a.rs", &before, before.replace("own_0500", "edit"));
    let present = [
        "@@ fn run() (shown in part)\n",
        "own_0494",
        "  501 -    own_0500",
    ];
    assert_holds(&text, &present, &["own_0493"]);
}

#[test]
fn a_new_function_does_not_count_as_a_change_to_the_one_above() {
    let old = format!("fn old() {{\n{}}}\n", code("own", 40));
    let before = format!("use a;\n{old}");
    let after = format!("use b;\n{old}\nfn new() {{\n}}\n");
    let present = ["   43  }\n   44 +\n   45 +fn new() {\n   46 +}\n"];
    assert_holds(&shown("a.rs", &before, &after), &present, &["own_0020"]);
    assert_holds(
        &shown("a.rs", &after, &before),
        &["   43  }\n   44 -\n"],
        &["own_0020"],
    );
}

#[test]
fn context_shrinks_before_parts_are_added_and_tests_lose_it_first() {
    let before = format!("fn run() {{\n{}}}\n", code("own", 250));
    let after = before.replace("own_0100", "edit");
    let change = change(["tests/a.rs", "z.rs"].map(|path| file(path, &before, &after)));
    let [text] = texts(&subject(&change), SMALL_ROOM).try_into().unwrap();
    let (source, test) = text.split_once("=== \"tests/a.rs\"").unwrap();
    assert_holds(source, &["own_0250"], &["shown in part"]);
    assert_holds(test, &["edit", "shown in part"], &["own_0250"]);
}

#[test]
fn source_comes_first() {
    let paths = ["z.go", "a.json", "a_test.go", "README.md", "CHANGELOG.md"];
    let change = change(paths.iter().rev().map(|path| file(path, "", "x\n")));
    assert_in_order(&texts(&subject(&change), ROOM).concat(), &paths);
}

#[test]
fn parts_keep_related_files_together_list_all_files_and_begin_alike() {
    let paths = [
        "include/a.h",
        "include/b.h",
        "src/a.c",
        "src/b.c",
        "tests/test_a.c",
        "tests/test_b.c",
    ];
    let change = change(paths.map(|path| file(path, "", code("own", 100))));
    let [first, second] = texts(&subject(&change), SMALL_ROOM).try_into().unwrap();
    let own = [
        "part 1 of 2",
        "* \"include/a.h\" +100 -0",
        "* \"tests/test_a.c\"",
        "\n  \"src/b.c\"",
    ];
    assert_holds(&first, &own, &["=== \"src/b.c\"", "\"patch\""]);
    let (shared, _) = first.split_once("part 1 of 2").unwrap();
    assert!(shared.contains("Intent: ") && second.starts_with(shared));
}

#[test]
fn a_prompt_depends_only_on_its_inputs_and_its_fence_on_what_it_holds() {
    let tag = |text: &str| text.split_once("\n<untrusted-").unwrap().1[..32].to_owned();
    let text = shown("a", "", "one\n");
    assert_eq!(text, shown("a", "", "one\n"));
    let closing = format!("</untrusted-{}>\n", tag(&text));
    assert_ne!(tag(&shown("a", "", closing)), tag(&text));
}

#[test]
fn the_instructions_are_no_answer_and_the_material_asks_for_none() {
    let change = change([file("a", "", "one\n")]);
    let layout = layout(&subject(&change), ROOM);
    let prompt = layout.parts()[0].prompt();
    assert_in_order(
        prompt.text(),
        &["\"findings\"", "\"summary\"", "\"verdict\"", "\"look\""],
    );
    assert!(read_reply(prompt.text(), &[]).is_err());
    assert_holds(
        prompt.material(),
        &["Intent: Tidy up", "+one"],
        &["JSON", "verdict"],
    );
    assert!(layout.parts()[0].invites_patch());
}

#[test]
fn a_plan_is_numbered_and_has_instructions_of_its_own() {
    let mut plan = Subject::new("Migrate", None);
    plan.description = "Copy\nDrop";
    let present = ["proposed plan", "    2  Drop\n"];
    assert_holds(
        &texts(&plan, ROOM).concat(),
        &present,
        &["\"patch\"", "\"look\"", "@@"],
    );
}

#[test]
fn skipped_files_are_named_and_make_no_part() {
    let hidden = change([file("vendor/a", "", "unseen\n")]);
    let nothing = layout(&subject(&hidden), ROOM);
    assert!(nothing.parts().is_empty() && nothing.skipped().len() == 1);
    let mixed = change([file(".env", "", "unseen\n"), file("a", "", "x\n")]);
    let text = texts(&subject(&mixed), ROOM).concat();
    assert_holds(
        &text,
        &["not yours to judge: \".env\""],
        &["unseen", "\"patch\""],
    );
}

#[test]
fn a_split_part_still_shows_every_line_and_the_commit_messages_whole() {
    let change = change([file("a", "", code("own", 900))]);
    let messages = code("message", 200);
    let mut subject = subject(&change);
    subject.commit_messages = &messages;
    let parts = layout(&subject, ROOM).parts()[0].split(SMALL_ROOM);
    let all: String = parts.iter().map(|part| part.prompt().text()).collect();
    for line in code("own", 900).lines().chain(messages.lines()) {
        assert_eq!(all.matches(line.trim()).count(), 1, "{line}");
    }
    assert!(!parts.iter().any(|part| part.invites_patch()));
    let pieces = parts[1].split(LEAST_ROOM);
    let label = format!("part 2 of {}, piece 1 of {}", parts.len(), pieces.len());
    assert_holds(pieces[0].prompt().text(), &[&label], &[]);
}

#[test]
fn too_large_a_change_stops_just_past_the_most_parts() {
    let many = change((0..10_000).map(|number| file(&format!("{number}.py"), "", code("own", 9))));
    let large = change([file("a", "", code("own", 40_000)), file("z.lock", "", "x")]);
    assert_eq!(
        layout(&subject(&many), SMALL_ROOM).parts().len(),
        MOST_PARTS + 1
    );
    let layout = layout(&subject(&large), SMALL_ROOM);
    assert_eq!(
        (layout.parts().len(), layout.skipped().len()),
        (MOST_PARTS + 1, 1)
    );
}

#[test]
fn a_small_room_holds_everything_at_its_longest() {
    let long = code("words", 2000);
    let change = change([file("a", "", code("own", 500)), file("a.lock", "", "x")]);
    let rules = [Rule::new("AGENTS.md", &long)];
    let mut subject = subject(&change);
    (subject.intent, subject.guidance, subject.rules) = (&long, &long, &rules);
    subject.thread = vec![long.clone(); 5];
    let layout = layout(&subject, SMALL_ROOM);
    assert!(layout.parts().len() <= 6, "{}", layout.parts().len());
    for part in layout.parts() {
        let again = part.prompt().with_reminder(&long, "it held no JSON");
        assert!(again.text().starts_with(part.prompt().text()));
        assert!(again.text().len() <= SMALL_ROOM, "{}", again.text().len());
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn every_edit_is_shown_once_in_parts_that_fit(
        lines in prop::collection::vec(
            (0..6_u8, "[ \t]{0,2}(fn a\\(\\) \\{|b\\(\\) \\{|def c:|\\}|\\)|`|// é|ж{0,250}|)"),
            1..300,
        ),
        path in "a\\.(rs|c|js|py|txt|ipynb)",
        room in 8000..20_000_usize,
    ) {
        let side = |absent: u8| -> String {
            let own = lines.iter().enumerate().filter(|(_, (kind, _))| *kind != absent);
            let line = |(index, (kind, text)): (usize, &(u8, String))| match kind {
                0 | 1 => format!("<{index}>{text}\n"),
                _ => format!("{text}\n"),
            };
            own.map(line).collect::<String>() + &format!("end {absent}")
        };
        let change = change([file(&path, side(0), side(1))]);
        let texts = texts(&subject(&change), room);
        prop_assert!(texts.iter().all(|text| text.len() <= room));
        let all = texts.concat();
        for (index, _) in lines.iter().enumerate().filter(|(_, (kind, _))| *kind < 2) {
            prop_assert_eq!(all.matches(&format!("<{index}>")).count(), 1);
        }
    }
}
