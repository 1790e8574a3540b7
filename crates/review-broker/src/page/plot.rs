//! A plot for a host's panel: shares with their intervals, against an amount such as a cost.

use serde::Serialize;

use super::panel::{Block, Shape, Tone};

/// One labelled point of a [plot](Block::plot).
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Point {
    label: String,
    note: String,
    tone: Tone,
    amount: f64,
    low: f64,
    value: f64,
    high: f64,
}

impl Point {
    /// A share between 0 and 1, given as its interval's low end, its value and its high end.
    pub fn new(label: impl Into<String>, amount: f64, share: [f64; 3]) -> Point {
        let finite = |number: f64| {
            if number.is_finite() {
                number.max(0.0)
            } else {
                0.0
            }
        };
        let [low, value, high] = share.map(|number| finite(number).min(1.0));
        Point {
            label: label.into(),
            note: String::new(),
            tone: Tone::Active,
            amount: finite(amount),
            low,
            value,
            high,
        }
    }

    /// Adds a few words under its label, and gives it a colour.
    pub fn with_note(self, note: impl Into<String>, tone: Tone) -> Point {
        let note = note.into();
        Point { note, tone, ..self }
    }
}

impl Block {
    /// Shares as percentages, against an amount from 0 up. `unit` is what is written before and
    /// after an amount, such as `("$", "")`.
    pub fn plot(
        axis: impl Into<String>,
        unit: (&str, &str),
        points: impl IntoIterator<Item = Point>,
    ) -> Block {
        Block(Shape::Plot {
            axis: axis.into(),
            unit: [unit.0.to_owned(), unit.1.to_owned()],
            points: points.into_iter().collect(),
        })
    }
}
