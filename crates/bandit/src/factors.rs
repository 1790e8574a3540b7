//! What arms can have in common, for the pooled model.

use std::collections::HashMap;

use crate::{Arm, LOCAL};

/// Something that arms can have in common.
pub(crate) struct Factor {
    key: for<'a> fn(&'a Arm) -> [&'a str; 2],
    /// The first guess at the standard deviation of its effects.
    pub(crate) spread: f64,
    /// Whether the arms of one choice can differ in it. Doubt that all share is no reason to
    /// explore one of them.
    pub(crate) tells_apart: bool,
}

const fn factor(
    key: for<'a> fn(&'a Arm) -> [&'a str; 2],
    spread: f64,
    tells_apart: bool,
) -> Factor {
    Factor {
        key,
        spread,
        tells_apart,
    }
}

pub(crate) const FACTORS: [Factor; 7] = [
    factor(|_| ["", ""], 0.1, false),
    factor(|arm| [arm.tier(), ""], 0.2, true),
    factor(|arm| [arm.delegate().unwrap_or(LOCAL), ""], 0.1, true),
    factor(|arm| [arm.agent(), ""], 0.05, false),
    factor(
        |arm| [arm.agent(), arm.delegate().unwrap_or(LOCAL)],
        0.06,
        true,
    ),
    factor(|arm| [arm.agent(), arm.tier()], 0.05, true),
    factor(|arm| [arm.bin(), arm.tier()], 0.03, true),
];

/// An arm's group under each factor; out of range if no stored arm is in that group.
pub(crate) type Membership = [usize; FACTORS.len()];

/// Numbers the groups once, so that fitting touches no strings.
#[derive(Debug, Clone, Default)]
pub(crate) struct Groups {
    pub(crate) numbers: [HashMap<[String; 2], usize>; FACTORS.len()],
}

impl Groups {
    fn key(arm: &Arm, factor: usize) -> [String; 2] {
        (FACTORS[factor].key)(arm).map(str::to_owned)
    }

    pub(crate) fn join(&mut self, arm: &Arm) -> Membership {
        std::array::from_fn(|factor| {
            let numbers = &mut self.numbers[factor];
            let next = numbers.len();
            *numbers.entry(Groups::key(arm, factor)).or_insert(next)
        })
    }

    pub(crate) fn find(&self, arm: &Arm) -> Membership {
        std::array::from_fn(|factor| {
            let number = self.numbers[factor].get(&Groups::key(arm, factor));
            number.copied().unwrap_or(usize::MAX)
        })
    }
}
