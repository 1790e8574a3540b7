//! Views that a host adds to the page.

use serde::Serialize;

use super::markdown::{self, Node};

/// Why a panel could not make its view. The page shows the message in the view's place.
pub type PanelError = Box<dyn std::error::Error + Send + Sync>;

/// A view that a host adds to the page, as a tab at `/dashboard/panels/<slug>`.
///
/// A panel describes what to show as [`Block`]s and never writes HTML, so any text is safe to pass.
/// Its methods may block. An open view is asked for again when a review changes, and every few
/// seconds.
///
/// ```
/// use gdd_review_broker::page::{Block, Panel, PanelError, Tone};
///
/// struct Builds;
///
/// impl Panel for Builds {
///     fn slug(&self) -> &str {
///         "builds"
///     }
///
///     fn title(&self) -> &str {
///         "Builds"
///     }
///
///     fn view(&self, path: &str) -> Result<Option<Vec<Block>>, PanelError> {
///         Ok(match path {
///             "" => Some(vec![Block::table(
///                 ["Build", "State"],
///                 [[
///                     Block::panel_link("Nightly", "builds", "nightly"),
///                     Block::badge("passed", Tone::Good),
///                 ]],
///             )]),
///             "nightly" => Some(vec![Block::heading("Nightly"), Block::code("212 passed")]),
///             _ => None,
///         })
///     }
/// }
///
/// assert!(Builds.view("weekly").unwrap().is_none());
/// ```
pub trait Panel: Send + Sync {
    /// The panel's name in addresses: lower-case letters, digits and hyphens.
    fn slug(&self) -> &str;

    /// The panel's name on its tab.
    fn title(&self) -> &str;

    /// The view at `path`, or `None` if there is none. The panel's front view is at `""`.
    ///
    /// `path` comes from the address bar: check it before using it as a file name.
    fn view(&self, path: &str) -> Result<Option<Vec<Block>>, PanelError>;

    /// What to show beside one review's thread, under the panel's title. By default, nothing.
    fn on_review(&self, review_id: &str) -> Result<Vec<Block>, PanelError> {
        let _ = review_id;
        Ok(Vec::new())
    }
}

/// The colour of a badge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tone {
    /// Grey.
    Neutral,
    /// Blue: under way.
    Active,
    /// Green.
    Good,
    /// Amber.
    Warning,
    /// Red.
    Bad,
}

/// One piece of a [`Panel`]'s view. Blocks nest: a table's cell or a tree's label is a block too,
/// and a string converts into [`Block::text`].
#[derive(Clone, Debug, PartialEq)]
pub struct Block(pub(super) Shape);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Shape {
    Heading {
        text: String,
    },
    Text {
        text: String,
    },
    Code {
        text: String,
    },
    Markdown {
        nodes: Vec<Node>,
    },
    Badge {
        text: String,
        tone: Tone,
    },
    Row {
        blocks: Vec<Shape>,
    },
    Table {
        head: Vec<String>,
        rows: Vec<Vec<Shape>>,
    },
    Figures {
        figures: Vec<(String, String)>,
    },
    Columns {
        columns: Vec<(String, Vec<Shape>)>,
    },
    Details {
        summary: String,
        blocks: Vec<Shape>,
    },
    Interval {
        low: f64,
        value: f64,
        high: f64,
    },
    Plot {
        axis: String,
        unit: [String; 2],
        points: Vec<super::Point>,
    },
    Tree {
        label: Box<Shape>,
        children: Vec<Shape>,
    },
    ReviewLink {
        text: String,
        id: String,
    },
    PanelLink {
        text: String,
        slug: String,
        path: String,
    },
}

impl Block {
    /// A section's heading.
    pub fn heading(text: impl Into<String>) -> Block {
        Block(Shape::Heading { text: text.into() })
    }

    /// Plain text. Line breaks are kept.
    pub fn text(text: impl Into<String>) -> Block {
        Block(Shape::Text { text: text.into() })
    }

    /// Text in a fixed-width font.
    pub fn code(text: impl Into<String>) -> Block {
        Block(Shape::Code { text: text.into() })
    }

    /// Rendered Markdown. HTML in it shows as text, and images are not loaded.
    pub fn markdown(source: impl AsRef<str>) -> Block {
        Block(Shape::Markdown {
            nodes: markdown::parse(source.as_ref()),
        })
    }

    /// A word or two on a coloured ground, such as a state.
    pub fn badge(text: impl Into<String>, tone: Tone) -> Block {
        Block(Shape::Badge {
            text: text.into(),
            tone,
        })
    }

    /// Small blocks on one line, such as a badge and a link.
    pub fn row(blocks: impl IntoIterator<Item = impl Into<Block>>) -> Block {
        Block(Shape::Row {
            blocks: shapes(blocks),
        })
    }

    /// A table. Columns that hold only numbers are aligned to the right.
    pub fn table(
        head: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = impl Into<Block>>>,
    ) -> Block {
        Block(Shape::Table {
            head: head.into_iter().map(Into::into).collect(),
            rows: rows.into_iter().map(shapes).collect(),
        })
    }

    /// Key figures in large type, each a label and a value.
    pub fn figures(
        figures: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Block {
        let figures = figures
            .into_iter()
            .map(|(label, value)| (label.into(), value.into()));
        Block(Shape::Figures {
            figures: figures.collect(),
        })
    }

    /// Titled columns, side by side where the window is wide enough.
    pub fn columns(columns: impl IntoIterator<Item = (impl Into<String>, Vec<Block>)>) -> Block {
        let columns = columns
            .into_iter()
            .map(|(title, blocks)| (title.into(), shapes(blocks)));
        Block(Shape::Columns {
            columns: columns.collect(),
        })
    }

    /// Blocks that stay folded under `summary` until the person opens them.
    pub fn details(summary: impl Into<String>, blocks: Vec<Block>) -> Block {
        Block(Shape::Details {
            summary: summary.into(),
            blocks: shapes(blocks),
        })
    }

    /// A bar that shows an estimate and its interval, all between 0 and 1, as percentages.
    pub fn interval(low: f64, value: f64, high: f64) -> Block {
        let [low, value, high] =
            [low, value, high].map(|x| if x.is_nan() { 0.0 } else { x.clamp(0.0, 1.0) });
        Block(Shape::Interval { low, value, high })
    }

    /// A label with blocks indented beneath it, which may be trees themselves.
    pub fn tree(label: impl Into<Block>, children: Vec<Block>) -> Block {
        Block(Shape::Tree {
            label: Box::new(label.into().0),
            children: shapes(children),
        })
    }

    /// A link to a review's page.
    pub fn review_link(text: impl Into<String>, review_id: impl Into<String>) -> Block {
        Block(Shape::ReviewLink {
            text: text.into(),
            id: review_id.into(),
        })
    }

    /// A link to the view at `path` of the panel named `slug`.
    pub fn panel_link(
        text: impl Into<String>,
        slug: impl Into<String>,
        path: impl Into<String>,
    ) -> Block {
        Block(Shape::PanelLink {
            text: text.into(),
            slug: slug.into(),
            path: path.into(),
        })
    }
}

impl From<String> for Block {
    fn from(text: String) -> Block {
        Block::text(text)
    }
}

impl From<&str> for Block {
    fn from(text: &str) -> Block {
        Block::text(text)
    }
}

pub(super) fn shapes(blocks: impl IntoIterator<Item = impl Into<Block>>) -> Vec<Shape> {
    blocks.into_iter().map(|block| block.into().0).collect()
}
