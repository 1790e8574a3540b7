//! Markdown as a tree of elements that the page builds one by one, so that no HTML is ever parsed.

use pulldown_cmark::{
    Alignment, CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag,
};
use serde::Serialize;

/// Deeper nesting is flattened, since writing and drawing the tree both recurse.
const MAX_DEPTH: usize = 24;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(super) enum Node {
    Text(String),
    Element(Element),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Element {
    tag: &'static str,
    /// A link's address, a code block's language, a list's first number or a cell's alignment.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    /// Where a block that can take a comment starts in the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    children: Vec<Node>,
}

impl Element {
    fn new(tag: &'static str, detail: Option<String>) -> Element {
        Element {
            tag,
            detail,
            line: None,
            children: Vec::new(),
        }
    }

    fn holding(tag: &'static str, text: &str) -> Node {
        let mut element = Element::new(tag, None);
        element.push(Node::Text(text.to_owned()));
        Node::Element(element)
    }

    fn push(&mut self, node: Node) {
        match (self.children.last_mut(), node) {
            (Some(Node::Text(last)), Node::Text(text)) => last.push_str(&text),
            (_, node) => self.children.push(node),
        }
    }
}

pub(super) fn parse(source: &str) -> Vec<Node> {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    let mut options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    if source.starts_with("---") {
        options |= Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    }
    let mut current = Element::new("div", None);
    let mut parents = Vec::new();
    let mut flattened = 0_usize;
    let mut alignments = Vec::new();
    let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', source.as_bytes()).collect();
    for (event, span) in Parser::new_ext(source, options).into_offset_iter() {
        match event {
            Event::Start(_) if parents.len() == MAX_DEPTH => flattened += 1,
            Event::End(_) if flattened > 0 => flattened -= 1,
            Event::Start(tag) => {
                let takes_comments = match tag {
                    Tag::List(_) => false,
                    Tag::Item => true,
                    _ => parents.is_empty(),
                };
                let mut element = open(tag, &current, &mut alignments);
                element.line =
                    takes_comments.then(|| line_ends.partition_point(|&end| end < span.start) + 1);
                parents.push(std::mem::replace(&mut current, element));
            }
            Event::End(_) => {
                if let Some(parent) = parents.pop() {
                    let element = std::mem::replace(&mut current, parent);
                    current.push(Node::Element(element));
                }
            }
            Event::Code(text) => current.push(Element::holding("code", &text)),
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => current.push(Node::Text(text.into_string())),
            Event::SoftBreak => current.push(Node::Text("\n".to_owned())),
            Event::HardBreak => current.push(Node::Element(Element::new("br", None))),
            Event::Rule => current.push(Node::Element(Element::new("hr", None))),
            Event::TaskListMarker(done) => {
                current.push(Node::Text(if done { "☑ " } else { "☐ " }.to_owned()));
            }
        }
    }
    current.children
}

fn open(tag: Tag<'_>, parent: &Element, alignments: &mut Vec<Alignment>) -> Element {
    let plain = |tag| Element::new(tag, None);
    match tag {
        Tag::Paragraph => plain("p"),
        // The page's own title is its only first-level heading.
        Tag::Heading { level, .. } => plain(match level {
            HeadingLevel::H1 => "h2",
            HeadingLevel::H2 => "h3",
            HeadingLevel::H3 => "h4",
            _ => "h5",
        }),
        Tag::BlockQuote(_) => plain("blockquote"),
        Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
            Element::new("pre", info.split([' ', ',']).next().map(str::to_owned))
        }
        Tag::CodeBlock(CodeBlockKind::Indented) => plain("pre"),
        Tag::HtmlBlock => Element::new("pre", Some("html".to_owned())),
        Tag::MetadataBlock(_) => Element::new("pre", Some("yaml".to_owned())),
        Tag::List(Some(first)) => Element::new("ol", Some(first.to_string())),
        Tag::List(None) => plain("ul"),
        Tag::Item => plain("li"),
        Tag::Table(columns) => {
            *alignments = columns;
            plain("table")
        }
        Tag::TableHead => Element::new("tr", Some("head".to_owned())),
        Tag::TableRow => plain("tr"),
        Tag::TableCell => {
            let alignment = match alignments.get(parent.children.len()) {
                Some(Alignment::Center) => Some("center".to_owned()),
                Some(Alignment::Right) => Some("right".to_owned()),
                _ => None,
            };
            Element::new(if parent.detail.is_some() { "th" } else { "td" }, alignment)
        }
        Tag::Emphasis => plain("em"),
        Tag::Strong => plain("strong"),
        Tag::Strikethrough => plain("del"),
        Tag::Link {
            link_type: LinkType::Email,
            ..
        } => plain("span"),
        Tag::Link { dest_url, .. } if is_web_address(&dest_url) => {
            Element::new("a", Some(dest_url.into_string()))
        }
        // An image would tell its server that the plan was opened. The address is shown as text.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
            Element::new("address", Some(dest_url.into_string()))
        }
        _ => plain("span"),
    }
}

fn is_web_address(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tree on one line, as `tag:detail(children)`.
    fn outline(nodes: &[Node]) -> String {
        let show = |node: &Node| match node {
            Node::Text(text) => text.clone(),
            Node::Element(Element {
                tag,
                detail,
                children,
                ..
            }) => {
                let detail = detail.as_ref().map(|detail| format!(":{detail}"));
                format!("{tag}{}({})", detail.unwrap_or_default(), outline(children))
            }
        };
        nodes.iter().map(show).collect()
    }

    #[track_caller]
    fn check(source: &str, expected: &str) {
        assert_eq!(outline(&parse(source)), expected);
    }

    #[test]
    fn a_plan_keeps_its_structure() {
        check(
            "\u{feff}---\r\nphase: 2\r\n---\r\n# Plan\r\n\r\n3. *One* `a`\r\n\r\n- [x] Done\r\n",
            "pre:yaml(phase: 2\n)h2(Plan)ol:3(li(em(One) code(a)))ul(li(☑ Done))",
        );
        check(
            "|a|b|\n|-|-:|\n|1|2|",
            "table(tr:head(th(a)th:right(b))tr(td(1)td:right(2)))",
        );
        check("```rust,no_run\nlet a;\n```", "pre:rust(let a;\n)");
    }

    #[test]
    fn blocks_and_list_items_know_their_line() {
        let tree = serde_json::json!(parse("# Plan\n\nTwo\nlines\n\n- a\n- b\n"));
        let blocks = [
            &tree[0],
            &tree[1],
            &tree[2]["children"][0],
            &tree[2]["children"][1],
        ];
        assert_eq!(
            blocks.map(|block| block["line"].as_u64()),
            [1, 3, 6, 7].map(Some)
        );
    }

    #[test]
    fn html_stays_text() {
        check("<script>go()</script>", "pre:html(<script>go()</script>)");
        check(
            "A <img src=x> <!-- hidden -->",
            "p(A <img src=x> <!-- hidden -->)",
        );
    }

    #[test]
    fn only_web_addresses_are_links_and_no_image_loads() {
        check("[a](https://example.org)", "p(a:https://example.org(a))");
        check("[a](javascript:go())", "p(address:javascript:go()(a))");
        check(
            "![a](https://example.org/a.png)",
            "p(address:https://example.org/a.png(a))",
        );
    }

    #[test]
    fn deep_nesting_is_flattened_and_keeps_its_text() {
        let shown = outline(&parse(&format!("{} deep\n\nafter", ">".repeat(50_000))));
        assert_eq!(shown.matches("blockquote").count(), MAX_DEPTH);
        assert!(
            shown.contains("(deep)") && shown.ends_with("p(after)"),
            "{shown}"
        );
    }
}
