//! A live line for each seat on a terminal, and a plain line for each call elsewhere.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use gdd_synod::{Attempt, Event, Roster};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::ui::{self, DIM, GREEN, YELLOW, paint};

/// Shared, so that a warning from anywhere is printed above the live lines and not through them.
static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a warning, unless this process has printed it already.
pub(super) fn warn_once(note: &str) {
    SCREEN.suspend(|| ui::warn_once(note));
}

struct Line {
    bar: ProgressBar,
    in_flight: usize,
    tokens: Option<u64>,
    retries: usize,
}

pub(super) struct Progress {
    lines: Mutex<BTreeMap<String, Line>>,
}

impl Progress {
    pub(super) fn new(roster: &Roster) -> Progress {
        let seats = || roster.panel().map(|(_, seat)| seat).chain([roster.chair()]);
        let width = seats()
            .map(|seat| seat.name().chars().count())
            .max()
            .unwrap_or(0);
        let mut lines = BTreeMap::new();
        for seat in seats() {
            lines.entry(seat.name().to_owned()).or_insert_with(|| {
                let bar = SCREEN.add(ProgressBar::new_spinner());
                bar.set_style(style("  {prefix:.bold}  {wide_msg:.dim}"));
                bar.set_prefix(format!("{:width$}", ui::safe(seat.name())));
                bar.set_message("waiting");
                bar.enable_steady_tick(Duration::from_millis(120));
                Line {
                    bar,
                    in_flight: 0,
                    tokens: None,
                    retries: 0,
                }
            });
        }
        Progress {
            lines: Mutex::new(lines),
        }
    }

    pub(super) fn show(&self, event: &Event) {
        let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            Event::Calling {
                seat,
                phase,
                retries,
                ..
            } => {
                let Some(line) = lines.get_mut(seat) else {
                    return;
                };
                line.in_flight += 1;
                line.retries += usize::from(*retries > 0);
                line.bar.reset_elapsed();
                let live = format!(
                    "{{spinner:.cyan}} {{prefix:.bold}}  {phase:9} {{elapsed:>6}}  {{wide_msg:.dim}}"
                );
                line.bar.set_style(style(&live));
                line.bar.set_message(line.totals());
            }
            Event::Called(attempt) => {
                let Some(line) = lines.get_mut(&attempt.seat) else {
                    return;
                };
                line.finish(attempt);
            }
            Event::Replayed { seat, phase, .. } => match lines.get(seat) {
                _ if SCREEN.is_hidden() => {
                    ui::status(paint(DIM, format!("{seat}: {phase}, stored")))
                }
                Some(line) => line.bar.set_message(format!("{phase:9} stored")),
                None => {}
            },
            _ => {}
        }
    }
}

impl Line {
    fn totals(&self) -> String {
        let tokens = self.tokens.map(|tokens| format!("{tokens} tokens"));
        let retries = match self.retries {
            0 => None,
            1 => Some("1 retry".to_owned()),
            many => Some(format!("{many} retries")),
        };
        tokens
            .into_iter()
            .chain(retries)
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn finish(&mut self, attempt: &Attempt) {
        let Attempt {
            seat,
            phase,
            input_tokens,
            output_tokens,
            fault,
            ..
        } = attempt;
        let used = input_tokens
            .iter()
            .chain(output_tokens)
            .copied()
            .reduce(u64::saturating_add);
        self.tokens = self
            .tokens
            .into_iter()
            .chain(used)
            .reduce(u64::saturating_add);
        self.in_flight = self.in_flight.saturating_sub(1);
        let time = format!("{:.1}s", attempt.latency_ms as f64 / 1000.0);
        if let Some(fault) = fault {
            SCREEN
                .suspend(|| ui::status(paint(YELLOW, format!("{seat}: {phase}, {time}, {fault}"))));
        } else if SCREEN.is_hidden() {
            let used = used
                .map(|tokens| format!(", {tokens} tokens"))
                .unwrap_or_default();
            ui::status(paint(GREEN, format!("{seat}: {phase}, {time}{used}")));
        }
        if self.in_flight == 0 {
            let mark = if fault.is_some() { "✗" } else { "✓" };
            self.bar.set_style(style(&format!(
                "{mark} {{prefix:.bold}}  {phase:9} {time:>6}  {{wide_msg:.dim}}"
            )));
        }
        self.bar.set_message(self.totals());
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}
