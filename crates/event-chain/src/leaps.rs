//! Stretches of the file that a walk can pass without reading them again.
//!
//! Where each row is the child of the one before, the index pass has already seen the links.

/// How many links a leap passes.
pub(crate) const LINKS: u64 = 256;

#[derive(Debug, Default)]
pub(crate) struct Leaps {
    /// In the file's order.
    leaps: Vec<Leap>,
    last_id: Vec<u8>,
    /// Where the stretch being read began, and how many links it has.
    stretch: (u64, u64),
}

#[derive(Debug)]
struct Leap {
    /// The offsets of its oldest row and its newest.
    ends: (u64, u64),
    state: State,
}

#[derive(Debug, PartialEq)]
enum State {
    Open,
    Taken,
    Barred,
}

impl Leaps {
    /// Notes the next row of the file that has an id.
    #[inline]
    pub(crate) fn offer(&mut self, offset: u64, id: &[u8], parent: &[u8]) {
        let (start, links) = self.stretch;
        self.stretch = (offset, 0);
        if !parent.is_empty() && parent == self.last_id {
            if links + 1 < LINKS {
                self.stretch = (start, links + 1);
            } else {
                let (ends, state) = ((start, offset), State::Open);
                self.leaps.push(Leap { ends, state });
            }
        }
        self.last_id.clear();
        self.last_id.extend_from_slice(id);
    }

    /// Notes a row that must not be leapt onto or over, as it has been passed or a later one may
    /// have its id. Returns whether a leap has gone over it already.
    pub(crate) fn bar(&mut self, offset: u64) -> bool {
        let place = self.leaps.partition_point(|leap| leap.ends.1 <= offset);
        match self.leaps.get_mut(place) {
            Some(leap) if leap.state == State::Taken => leap.ends.0 < offset,
            Some(leap) if leap.ends.0 <= offset => {
                leap.state = State::Barred;
                false
            }
            _ => false,
        }
    }

    /// Takes the leap that starts at this row, if there is one, and returns where it lands.
    pub(crate) fn take(&mut self, offset: u64) -> Option<u64> {
        let place = self
            .leaps
            .binary_search_by_key(&offset, |leap| leap.ends.1)
            .ok()?;
        let leap = self
            .leaps
            .get_mut(place)
            .filter(|leap| leap.state == State::Open)?;
        leap.state = State::Taken;
        Some(leap.ends.0)
    }
}
