//! The requests that one line has in flight, and what may join them.
//!
//! Deliveries start in the order of the line. They overlap only while all goes well, and never for the same object. With a
//! limit of one nothing overlaps, which is strict order. A window lives in memory: a crash leaves nothing in flight.

use super::{Kind, Line, Next};
use crate::{event::Object, options::MaxInFlight, time::Timestamp};

/// What to start next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// The oldest redelivery that was asked for.
    Redelivery,
    /// The line's head, which has this position.
    Head(i64),
    /// The first pending delivery after this position.
    After(i64),
}

#[derive(Debug, Default)]
pub struct Window {
    /// In the order of the line, each from its start until its outcome is committed.
    requests: Vec<(i64, Option<Object>)>,
    started_through: i64,
    /// Nothing more starts until every request has finished.
    is_closed: bool,
}

impl Window {
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn wanted(&self, line: &Line, limit: MaxInFlight, now: Timestamp) -> Option<Wanted> {
        match (line.next(now), self.requests.first()) {
            (Next::Redeliver, None) => Some(Wanted::Redelivery),
            (Next::Send(head), None) => Some(Wanted::Head(head)),
            // A head before the first request was put back by an admin, and goes before anything new.
            (Next::Send(head), Some(&(first, _))) if head >= first => {
                let has_room = !self.is_closed && self.requests.len() < limit.get();
                let has_more = self.started_through + 1 < line.next_position;
                (has_room && has_more).then_some(Wanted::After(self.started_through))
            }
            _ => None,
        }
    }

    /// Whether a delivery about this object must wait for one in flight, and everything behind it too.
    pub fn is_busy_with(&self, object: Option<&Object>) -> bool {
        object.is_some() && self.requests.iter().any(|(_, busy)| busy.as_ref() == object)
    }

    /// Starts the delivery that was wanted.
    pub fn start(&mut self, line: &Line, limit: MaxInFlight, position: i64, object: Option<&Object>) -> Kind {
        let kind = match line.redeliveries {
            1.. => Kind::Redelivery,
            0 if limit.get() == 1 || !line.is_well() => Kind::Alone,
            0 => Kind::Overlapping,
        };
        self.requests.push((position, object.filter(|_| kind == Kind::Overlapping).cloned()));
        (self.started_through, self.is_closed) = (position, kind != Kind::Overlapping);
        kind
    }

    /// Notes that nothing was pending after the requests, up to this position.
    pub fn pass_over(&mut self, position: i64) {
        self.started_through = self.started_through.max(position);
    }

    /// Lets nothing join the requests in flight, such as when one has failed and the line does not know it yet.
    pub fn close(&mut self) {
        self.is_closed = !self.requests.is_empty();
    }

    pub fn finish(&mut self, position: i64) {
        self.requests.retain(|&(in_flight, _)| in_flight != position);
        self.is_closed &= !self.requests.is_empty();
    }
}
