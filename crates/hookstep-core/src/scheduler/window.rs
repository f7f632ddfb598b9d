//! The requests that one line has in flight, and what may join them. A window lives in memory: a crash leaves nothing in
//! flight.

use crate::event::Object;
use crate::line::{Kind, Line};
use std::collections::VecDeque;

/// Of one line. It bounds what the store may lag behind.
const MAX_NOTED: usize = 128;

#[derive(Debug)]
struct InFlight {
    position: i64,
    kind: Kind,
    object: Option<Object>,
    /// And the line does not know it yet.
    has_failed: bool,
}

#[derive(Debug, Default)]
pub(super) struct Window {
    /// Each from its start until its outcome is committed or noted.
    requests: Vec<InFlight>,
    /// Successes before those, which a crash could not repeat although they are not committed yet.
    noted: VecDeque<i64>,
    started_through: i64,
    /// Nothing follows the noted successes until they are committed.
    is_closed: bool,
}

impl Window {
    pub(super) fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.noted.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.requests.len() + self.noted.len()
    }

    pub(super) fn positions(&self) -> Vec<i64> {
        self.requests.iter().map(|request| request.position).collect()
    }

    /// In strict order, the position after which a delivery may start although earlier ones are only noted.
    pub(super) fn runs_ahead(&self, line: &Line) -> Option<i64> {
        // A head before the first was put back by an admin, and goes before anything new.
        let is_open = self.requests.is_empty() && !self.is_closed && line.first() >= *self.noted.front()?;
        (is_open && self.has_more(line)).then_some(self.started_through)
    }

    /// Whether another overlapping request may start.
    pub(super) fn has_room(&self, limit: usize) -> bool {
        let may_be_joined = |request: &InFlight| request.kind == Kind::Overlapping && !request.has_failed;
        self.noted.is_empty() && self.requests.len() < limit && self.requests.iter().all(may_be_joined)
    }

    /// Whether any delivery lies behind those that have started.
    pub(super) fn has_more(&self, line: &Line) -> bool {
        self.started_through + 1 < line.next_position
    }

    /// Whether a delivery about this object must wait for one in flight.
    pub(super) fn is_busy_with(&self, object: Option<&Object>) -> bool {
        object.is_some() && self.requests.iter().any(|request| request.object.as_ref() == object)
    }

    pub(super) fn start(&mut self, kind: Kind, position: i64, object: Option<&Object>) {
        let object = object.filter(|_| kind == Kind::Overlapping).cloned();
        self.requests.push(InFlight { position, kind, object, has_failed: false });
        self.started_through = position;
    }

    /// Whether committing the success of the one request in flight would do no more than move the line on by one.
    pub(super) fn may_note(&self, line: &Line) -> bool {
        let is_plain = line.is_healthy() && line.retry.is_none() && !line.has_gaps() && line.parked == 0;
        is_plain && self.noted.len() < MAX_NOTED && matches!(self.requests[..], [InFlight { kind: Kind::Alone, .. }])
    }

    pub(super) fn note(&mut self, position: i64) {
        self.noted.extend(self.requests.pop_if(|request| request.position == position).map(|_| position));
    }

    pub(super) fn has_noted(&self) -> bool {
        !self.noted.is_empty()
    }

    /// Notes that nothing was pending after the requests, up to this position.
    pub(super) fn pass_over(&mut self, position: i64) {
        self.started_through = self.started_through.max(position);
    }

    /// Lets nothing start until this request has finished.
    pub(super) fn fail(&mut self, position: i64) {
        self.requests.iter_mut().for_each(|request| request.has_failed |= request.position == position);
        self.close();
    }

    pub(super) fn close(&mut self) {
        self.is_closed = self.has_noted();
    }

    pub(super) fn finish(&mut self, position: i64) {
        match self.noted.iter().position(|&noted| noted == position) {
            Some(index) => _ = self.noted.remove(index),
            None => self.requests.retain(|request| request.position != position),
        }
        self.is_closed &= self.has_noted();
    }
}
