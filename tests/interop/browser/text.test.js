// The page's pure parts: colouring, changed words and the pairing of lines.

import assert from "node:assert/strict";
import { test } from "node:test";
import { GRAMMARS } from "../../../crates/review-broker/src/page/assets/languages.js";
import { Lines, sideBySide } from "../../../crates/review-broker/src/page/assets/lines.js";
import { colourer, language } from "../../../crates/review-broker/src/page/assets/syntax.js";
import { compareWords } from "../../../crates/review-broker/src/page/assets/words.js";

function coloured(name, source) {
  const lines = source.split("\n");
  const colour = colourer(language(name, lines[0]), lines);
  return lines.flatMap((line, index) =>
    colour(index).map(({ start, end, kind }) => `${kind}:${line.slice(start, end)}`),
  );
}

/** Seeded lines made of whatever opens and closes a comment or a string. */
function awkwardLines(count) {
  const pieces = [..."\"'`\\/*#-[]<>!@$:=.{}( \t1aA😀", '"""', "```", "r#", "<!--", "-->", "if"];
  let seed = 1;
  const below = (limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  return Array.from({ length: count }, () =>
    Array.from({ length: below(30) }, () => pieces[below(pieces.length)]).join(""),
  );
}

test("strings and comments end where their language ends them", () => {
  assert.deepEqual(coloured("a.rs", `r#"a"\nb"# '"' &'a x`), ['string:r#"a"', 'string:b"#', `string:'"'`, "meta:'a"]);
  assert.deepEqual(coloured("a.py", `'''a """\n''' if`), [`string:'''a """`, "string:'''", "keyword:if"]);
  assert.deepEqual(coloured("a.js", 'x = /"/g; `a\\`\n` // b'), [
    'string:/"/g',
    "string:`a\\`",
    "string:`",
    "comment:// b",
  ]);
  assert.deepEqual(coloured("bin/go", "#!/bin/sh\necho a#b # c"), ["comment:#!/bin/sh", "comment:# c"]);
  assert.deepEqual(coloured("notes.txt", "if 1"), []);
});

test("any text gives spans that are in order and inside their line", () => {
  const lines = awkwardLines(500);
  for (const { names } of GRAMMARS) {
    const colour = colourer(language(names.split(" ")[0]), lines);
    for (const [index, line] of lines.entries()) {
      const edges = [0, ...colour(index).flatMap(({ start, end }) => [start, end]), line.length];
      assert.deepEqual(
        edges,
        edges.toSorted((a, b) => a - b),
        `${names}: ${line}`,
      );
    }
  }
});

test("only the words that differ are marked, and of an indent only what was added", () => {
  const marked = (before, after) => compareWords(before, after).after.map(([start, end]) => after.slice(start, end));
  assert.deepEqual(marked("send(a, b)", "send(a.clone(), b)"), [".clone()"]);
  assert.deepEqual(marked("  go()", "      go()"), ["    "]);
  assert.deepEqual(marked("say 😀", "say 😁"), ["😁"]);
});

test("side by side, every line appears once and faces the line most like it", () => {
  const lines = ["-total = sum(items)\n", "+log(start)\n", "+total = sum(items) + tax\n", " end\n"];
  const [part] = new Lines({ path: "a", text: null, hunks: [{ old_start: 1, new_start: 1, lines }] }).parts;
  assert.deepEqual(
    sideBySide(part).map(([left, right]) => [left?.old, right?.new]),
    [
      [undefined, 1],
      [1, 2],
      [2, 3],
    ],
  );
});

test("an unchecked diff may start at any line number", () => {
  const start = 4_000_000_000;
  const lines = new Lines({
    path: "a.rs",
    text: null,
    hunks: [{ old_start: start, new_start: start, lines: ["+/*\n", "+fn\n"] }],
  });
  assert.deepEqual(lines.spans(lines.parts[1][1]), [{ start: 0, end: 2, kind: "comment" }]);
  assert.equal(lines.texts.new[start], "fn");
});
