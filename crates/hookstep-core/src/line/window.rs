//! The requests that one line has in flight, and what may join them.
//!
//! Deliveries start in the order of the line. They overlap only while all goes well, and never for the same object. With a
//! limit of one nothing overlaps, which is strict order. A window lives in memory: a crash leaves nothing in flight.

use super::{Kind, Line, Next};
use crate::{event::Object, options::MaxInFlight, time::Timestamp};
use std::collections::VecDeque;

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

/// Of one line. It bounds what the store may lag behind.
const MAX_NOTED: usize = 128;

#[derive(Debug)]
struct InFlight {
    position: i64,
    kind: Kind,
    object: Option<Object>,
}

#[derive(Debug, Default)]
pub struct Window {
    /// In the order of the line, each from its start until its outcome is committed or noted.
    requests: Vec<InFlight>,
    /// Successes before those, which a crash could not repeat although they are not committed yet.
    noted: VecDeque<i64>,
    started_through: i64,
    /// Nothing more starts until every request has finished.
    is_closed: bool,
}

impl Window {
    pub fn is_empty(&self) -> bool {
        self.first().is_none()
    }

    fn first(&self) -> Option<i64> {
        self.noted.front().copied().or(self.requests.first().map(|request| request.position))
    }

    pub fn wanted(&self, line: &Line, limit: MaxInFlight, now: Timestamp) -> Option<Wanted> {
        match (line.next(now), self.first()) {
            (Next::Redeliver, None) => Some(Wanted::Redelivery),
            (Next::Send(head), None) => Some(Wanted::Head(head)),
            // A head before the first request was put back by an admin, and goes before anything new.
            (Next::Send(head), Some(first)) if head >= first => {
                let may_be_joined = self.requests.first().is_none_or(|request| request.kind == Kind::Overlapping);
                let has_room = !self.is_closed && may_be_joined && self.requests.len() < limit.get();
                (has_room && self.has_more(line)).then_some(Wanted::After(self.started_through))
            }
            _ => None,
        }
    }

    /// Whether any delivery lies behind those that have started.
    pub fn has_more(&self, line: &Line) -> bool {
        self.started_through + 1 < line.next_position
    }

    /// Whether a delivery about this object must wait for one in flight, and everything behind it too.
    pub fn is_busy_with(&self, object: Option<&Object>) -> bool {
        object.is_some() && self.requests.iter().any(|request| request.object.as_ref() == object)
    }

    /// Starts the delivery that was wanted.
    pub fn start(&mut self, line: &Line, limit: MaxInFlight, position: i64, object: Option<&Object>) -> Kind {
        let kind = match line.redeliveries {
            1.. => Kind::Redelivery,
            0 if limit.get() == 1 || !line.is_well() => Kind::Alone,
            0 => Kind::Overlapping,
        };
        self.requests.push(InFlight { position, kind, object: object.filter(|_| kind == Kind::Overlapping).cloned() });
        self.started_through = position;
        kind
    }

    /// Whether committing the success of the one request in flight would do no more than move the line on by one.
    pub fn may_note(&self, line: &Line) -> bool {
        let is_plain = line.is_healthy() && line.is_well() && !line.has_gaps();
        is_plain && self.noted.len() < MAX_NOTED && matches!(self.requests[..], [InFlight { kind: Kind::Alone, .. }])
    }

    pub fn note(&mut self, position: i64) {
        self.noted.extend(self.requests.pop_if(|request| request.position == position).map(|_| position));
    }

    pub fn has_noted(&self) -> bool {
        !self.noted.is_empty()
    }

    /// Notes that nothing was pending after the requests, up to this position.
    pub fn pass_over(&mut self, position: i64) {
        self.started_through = self.started_through.max(position);
    }

    /// Lets nothing join the requests in flight, such as when one has failed and the line does not know it yet.
    pub fn close(&mut self) {
        self.is_closed = !self.is_empty();
    }

    pub fn finish(&mut self, position: i64) {
        match self.noted.iter().position(|&noted| noted == position) {
            Some(index) => _ = self.noted.remove(index),
            None => self.requests.retain(|request| request.position != position),
        }
        self.is_closed &= !self.is_empty();
    }
}
