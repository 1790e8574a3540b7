// What the colouring knows of each language.

/**
 * @typedef {object} Region A comment or a string, which may run over several lines.
 * @property {string} kind
 * @property {string} open A pattern. Its first group, if any, takes the place of `@` in `close`.
 * @property {string} close A pattern that matches from inside the region to its end.
 *
 * @typedef {object} Grammar
 * @property {string} names Extensions, file names and the names that follow a Markdown fence.
 * @property {Region[]} [regions]
 * @property {[string, string][]} rules Kinds and patterns that stay within a line. The first to match wins.
 * @property {string} [keywords]
 * @property {boolean} [anyCase]
 */

const r = String.raw;

/** @type {(kind: string, open: string, close: string) => Region} */
const region = (kind, open, close) => ({ kind, open, close });

const BLOCK_COMMENT = region("comment", r`/\*`, r`.*?\*/`);
const MARKUP_COMMENT = region("comment", "<!--", ".*?-->");
const TRIPLE_QUOTES = region("string", r`("""|''')`, r`(?:\\.|[^\\])*?@`);
const LONG_STRING = region("string", '"', r`(?:\\.|[^\\"])*"`);
const BACKTICKS = region("string", "`", `${r`(?:\\.|[^\\])*?`}\``);

/** @type {Record<string, [string, string]>} */
const RULE = {
  slashes: ["comment", "//.*"],
  hash: ["comment", r`(?<![^\s])#.*`],
  dashes: ["comment", "--.*"],
  double: ["string", r`"(?:\\.|[^\\"])*"`],
  single: ["string", r`'(?:\\.|[^\\'])*'`],
  character: ["string", r`'(?:\\[^']*'?|[^\\'])'`],
  number: ["number", r`\b\d\w*(?:\.\d\w*)?`],
  constant: ["number", r`\b(?:true|false|null|nil|None|True|False|undefined|[A-Z][A-Z\d]*_[A-Z\d_]+)\b`],
  decorator: ["meta", r`@[A-Za-z_][\w.]*`],
  variable: ["meta", r`\$(?:\{[^}]*\}|\w+)`],
  type: ["type", r`\b[A-Z]\w*`],
  call: ["function", r`\b[a-z_]\w*(?=\()`],
};
const QUOTES = [RULE.double, RULE.single];
const NAMES = [RULE.number, RULE.constant, RULE.type, RULE.call];
const FLOW = "if else for while break continue return";
const CLASSES = `${FLOW} do switch case default try catch finally throw new this super class interface enum extends implements import static public private protected abstract void`;

/** @type {Grammar[]} */
export const GRAMMARS = [
  {
    names: "rs rust",
    regions: [BLOCK_COMMENT, region("string", r`\b[bc]?r(#*)"`, '.*?"@'), LONG_STRING],
    rules: [
      RULE.slashes,
      RULE.character,
      ["keyword", r`(?<=\.)await\b`],
      ["meta", r`#!?\[[\w:]+|'[a-z_]\w*`],
      ["function", r`\b[a-z_]\w*!(?!=)|(?<=\bfn )\w+`],
      ["type", r`\b(?:[iu](?:8|16|32|64|128|size)|f32|f64|bool|char|str)\b`],
      ...NAMES,
    ],
    keywords: `${FLOW} as async await const crate dyn enum extern fn impl in let loop match mod move mut pub ref self static struct super trait type unsafe use where`,
  },
  {
    names: "js mjs cjs jsx ts mts cts tsx javascript typescript",
    regions: [BLOCK_COMMENT, BACKTICKS],
    rules: [
      RULE.slashes,
      ...QUOTES,
      ["string", r`(?=/)(?<=[=(,:!&|?] ?|return )/(?:\\.|\[(?:\\.|[^\\\]])*\]|[^\\/\[])+/[a-z]*`],
      RULE.decorator,
      ...NAMES,
    ],
    keywords: `${CLASSES} as async await const declare delete export from function in instanceof keyof let of readonly satisfies type typeof var yield`,
  },
  {
    names: "py pyi python bzl",
    regions: [TRIPLE_QUOTES],
    rules: [["comment", "#.*"], ...QUOTES, RULE.decorator, ...NAMES],
    keywords: `${FLOW} and as assert async await class def del elif except finally from global import in is lambda nonlocal not or pass raise self try with yield`,
  },
  {
    names: "go golang",
    regions: [BLOCK_COMMENT, region("string", "`", ".*?`")],
    rules: [RULE.slashes, ...QUOTES, ["type", r`\b(?:u?int\d*|float\d+|string|bool|byte|rune|error|any)\b`], ...NAMES],
    keywords: `${FLOW} case chan const default defer fallthrough func go goto import interface map package range select struct switch type var`,
  },
  {
    names: "c h cc cpp cxx hpp hh m mm cu c++ proto",
    regions: [BLOCK_COMMENT],
    rules: [
      RULE.slashes,
      RULE.double,
      RULE.character,
      ["meta", r`^\s*#\s*\w+`],
      ["type", r`\b(?:\w+_t|bool|char|double|float|int|long|short|unsigned)\b`],
      ...NAMES,
    ],
    keywords: `${CLASSES} auto const constexpr delete extern goto inline namespace nullptr operator override sizeof struct template typedef typename union using virtual volatile`,
  },
  {
    names: "java kt kts kotlin scala cs csharp swift dart groovy gradle zig",
    regions: [BLOCK_COMMENT, TRIPLE_QUOTES],
    rules: [RULE.slashes, ...QUOTES, RULE.decorator, ...NAMES],
    keywords: `${CLASSES} as async await bool boolean const def double extension final fn fun func guard in instanceof int internal is let long namespace override package protocol pub readonly record sealed self struct throws trait using val var when`,
  },
  {
    names: "php",
    regions: [BLOCK_COMMENT],
    rules: [RULE.slashes, RULE.hash, ...QUOTES, RULE.variable, ...NAMES],
    keywords: `${CLASSES} as const echo elseif final fn foreach function match namespace trait use`,
  },
  {
    names: "rb ruby rake gemfile rakefile ex exs elixir",
    regions: [TRIPLE_QUOTES],
    rules: [RULE.hash, ...QUOTES, RULE.decorator, ["number", r`(?<![:\w]):\w+`], ...NAMES],
    keywords: `${FLOW} alias and begin case class def defmodule defp do elsif end ensure fn in module next not or raise require rescue self then unless until when yield`,
  },
  {
    names: "sh bash zsh fish shell console ps1 makefile mk make justfile dockerfile",
    rules: [RULE.hash, RULE.double, ["string", "'[^']*'"], RULE.variable, ["keyword", r`^[A-Z]+(?= [^=:])`]],
    keywords: `${FLOW} case do done elif esac exit export fi function in local readonly set source then trap until`,
  },
  {
    names: "sql",
    regions: [BLOCK_COMMENT],
    rules: [RULE.dashes, ...QUOTES, RULE.number, RULE.call],
    anyCase: true,
    keywords:
      "add all alter and as asc begin by case check column commit constraint create default delete desc distinct drop else end exists foreign from group having if in index inner insert integer into is join key left like limit not null on or order primary references select set table text then union unique update values view when where with",
  },
  {
    names: "lua",
    regions: [region("comment", r`--\[\[`, r`.*?\]\]`)],
    rules: [RULE.dashes, ...QUOTES, ...NAMES],
    keywords: `${FLOW} and do elseif end function in local not or repeat then until`,
  },
  {
    names: "css scss less",
    regions: [BLOCK_COMMENT],
    rules: [
      ...QUOTES,
      ["keyword", r`@[\w-]+`],
      ["type", r`(?<![\w-])[\w-]+(?=:\s)`],
      ["number", r`#[\da-fA-F]{3,8}\b`],
      RULE.number,
      RULE.call,
    ],
  },
  {
    names: "html htm xml svg vue svelte plist csproj",
    regions: [MARKUP_COMMENT],
    rules: [
      ["keyword", r`(?<=</?)[\w:.-]+`],
      ["type", r`(?<=\s)[\w:@.-]+(?==)`],
      ["string", r`(?<==)(?:"[^"]*"|'[^']*')`],
    ],
  },
  {
    names: "json jsonc jsonl json5",
    rules: [["type", r`"(?:\\.|[^\\"])*"(?=\s*:)`], RULE.double, RULE.slashes, RULE.number, RULE.constant],
  },
  {
    names: "toml ini cfg conf env properties tf cargo.lock",
    regions: [TRIPLE_QUOTES],
    rules: [
      RULE.hash,
      ["keyword", r`^\[.*\]`],
      ["type", r`(?<![\w.-])[\w.-]+(?=\s*=)`],
      ...QUOTES,
      RULE.number,
      RULE.constant,
    ],
  },
  {
    names: "yml yaml",
    rules: [
      RULE.hash,
      ["type", r`(?<![\w./-])[\w./-]+(?=:(?:\s|$))`],
      RULE.double,
      ["string", r`(?<!\w)'[^']*'`],
      RULE.number,
      RULE.constant,
    ],
  },
  {
    names: "md markdown mdx",
    regions: [MARKUP_COMMENT, region("string", "^ *(```+|~~~+)", "^ *@ *$")],
    rules: [
      ["keyword", "^#{1,6} .*"],
      ["string", "`[^`]+`"],
      ["type", r`\*\*[^*]+\*\*|(?<=\])\([^)]+\)`],
      ["meta", r`^\s*(?:[-*>]|\d+\.) `],
    ],
  },
  {
    names: "diff patch",
    rules: [
      ["meta", r`^(?:@@|diff |\+\+\+ |--- ).*`],
      ["added", r`^\+.*`],
      ["removed", "^-.*"],
    ],
  },
];
