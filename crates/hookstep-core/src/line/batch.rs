//! Which deliveries a batch may hold.
//!
//! A batch is the longest run of pending deliveries from the head that fits its limits and does not pass the *pin*. The
//! pin is committed before the request starts, so whoever repeats the request finds the same run.

use super::Line;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Batches {
    pin: i64,
    /// The first and last position of the batch that is being halved. Each part of it is a half of a half.
    halved: (i64, i64),
}

impl Batches {
    /// Goes down the halves that hold `position` until one is `enough`, and returns where that ends.
    fn descend(self, position: i64, enough: impl Fn(i64, i64) -> bool) -> i64 {
        let (mut first, mut last) = self.halved;
        while first < last && !enough(first, last) {
            let middle = first.midpoint(last);
            (first, last) = if position <= middle { (first, middle) } else { (middle + 1, last) };
        }
        last
    }
}

impl Line {
    /// The last position that the next batch may hold, if that is settled.
    pub fn pin(&self) -> Option<i64> {
        let batches = self.extras.batches;
        if self.first() <= batches.pin {
            return Some(batches.pin);
        }
        (self.first() <= batches.halved.1).then(|| batches.descend(self.first(), |first, _| first > batches.pin))
    }

    /// [`Chore::Pin`](super::Chore::Pin).
    pub fn set_pin(&mut self, through: i64) {
        if self.ordering().is_strict() && self.pin().is_none() {
            self.extras.batches = Batches { pin: through, halved: (0, 0) };
        }
    }

    /// Keeps the next batch to the deliveries of one that has failed.
    pub(super) fn keep_batch(&mut self, last: i64) {
        self.extras.batches.pin = last;
    }

    pub(super) fn halve_batch(&mut self, first: i64, last: i64) {
        let batches = &mut self.extras.batches;
        if first < batches.halved.0 || last > batches.halved.1 {
            batches.halved = (first, last);
        }
        batches.pin = batches.descend(first, |_, end| end < last);
    }

    /// After a batch has left the line. The next is pinned in the same commit, unless it may have to wait to fill.
    pub(super) fn close_batch(&mut self, last: i64, is_next_ready: bool) {
        let batches = self.extras.batches;
        self.extras.batches = match last < batches.halved.1 {
            true => Batches { pin: last, ..batches },
            false if is_next_ready && self.pending() > 0 => Batches { pin: self.next_position - 1, halved: (0, 0) },
            false => Batches::default(),
        };
    }
}
