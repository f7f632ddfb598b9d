//! A line on its way to being work: how many of its deliveries are wanted, and how many there is room for.

use crate::error::Result;
use crate::events::damaged_event;
use crate::events::shared::{EventKey, Found, INLINE_BYTES};
use crate::lines::deliveries::DeliveryRow;
use crate::lines::pending::Stretch;
use crate::webhooks::target::Target;
use hookstep_core::line::LineState;
use hookstep_core::options::{Batch, Payload};
use hookstep_core::scheduler::{Query, Reach};
use std::collections::{BTreeSet, HashMap};

/// Stands for an event's size until that is known.
const USUAL_BYTES: usize = 1024;

/// Which of its deliveries are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Redelivery,
    /// The first pending ones.
    Strict,
    Batch(Batch),
    /// The parked ones that are ready, and then the queued ones.
    Free,
    Probe,
    /// The scheduler has them already.
    Cached,
    /// Other lines' events have taken the room.
    Postponed,
}

pub(super) struct Plan {
    pub query: Query,
    pub state: LineState,
    pub target: Target,
    pub scope: Scope,
    pub rows: Vec<DeliveryRow>,
    pub reach: Reach,
}

impl Plan {
    pub(super) fn new(mut query: Query, state: LineState, target: Target) -> Self {
        let scope = match target.options.batch {
            _ if state.line.redeliveries > 0 => Scope::Redelivery,
            Some(limits) => Scope::Batch(limits),
            None if !state.line.ordering().is_strict() => {
                if query.is_probe {
                    Scope::Probe
                } else {
                    Scope::Free
                }
            }
            None if query.cached_at == Some(state.version) => Scope::Cached,
            None => Scope::Strict,
        };
        if matches!(scope, Scope::Batch(_)) {
            query.after = 0;
        }
        let reach = Reach { through: state.line.next_position - 1, ..Reach::default() };
        Self { query, state, target, scope, rows: Vec::new(), reach }
    }

    pub(super) fn key(&self, row: &DeliveryRow) -> EventKey {
        (self.state.org, row.event_at)
    }

    /// A thousand thin deliveries may be of a gigabyte of events.
    pub(super) fn needs_data(&self) -> bool {
        !matches!(self.scope, Scope::Batch(_)) || self.target.options.payload != Payload::Thin
    }

    /// A batch cannot be cut to the room that is left, so it takes what it may need or else waits.
    pub(super) fn reserve(&mut self, room: &mut usize) {
        if let Scope::Batch(limits) = self.scope {
            match *room {
                0 => self.scope = Scope::Postponed,
                _ => {
                    *room =
                        room.saturating_sub(limits.max_events.get().min(self.state.line.queued as usize) * INLINE_BYTES)
                }
            }
        }
    }

    /// How many rows are wanted, of at most so many for a line that reads ahead.
    pub(super) fn most(&self, read_ahead: usize) -> usize {
        let usual = (self.query.max_bytes / USUAL_BYTES).clamp(1, read_ahead);
        match self.scope {
            Scope::Batch(limits) if read_ahead > 1 => limits.max_events.get(),
            // Each of these that succeeds may free an older one than the rest, and so ends their use.
            Scope::Free if self.state.line.ready() > 0 => usual.min(2 * self.target.options.max_in_flight.get()),
            _ => usual,
        }
    }

    pub(super) fn first_queued(&self) -> i64 {
        self.state.line.head.max(self.query.after + 1)
    }

    pub(super) fn stretch(&self, read_ahead: usize) -> Option<Stretch> {
        let (line, first) = (self.state.line, self.first_queued());
        let end = match self.scope {
            Scope::Batch(_) => line.pin().map_or(line.next_position, |pin| pin + 1),
            Scope::Strict | Scope::Free => line.next_position,
            Scope::Redelivery | Scope::Probe | Scope::Cached | Scope::Postponed => return None,
        };
        let most = self.most(read_ahead).saturating_sub(self.rows.len()).min((end - first).try_into().ok()?);
        let last = if line.has_gaps() { end - 1 } else { first + most as i64 - 1 };
        (most > 0).then(|| Stretch { positions: first..=last, most, found: Vec::new() })
    }

    /// Keeps the rows whose events there is room for, and notes those that have yet to be read.
    pub(super) fn trim(
        &mut self,
        events: &HashMap<EventKey, Found>,
        unread: &mut BTreeSet<EventKey>,
        room: &mut usize,
    ) -> Result<()> {
        if let Some(first) = self.rows.first().filter(|first| !events.contains_key(&self.key(first))) {
            return Err(damaged_event(first.event_at).into());
        }
        let is_batch = matches!(self.scope, Scope::Batch(_));
        let (wanted, had_room, mut kept) = (self.wanted(events), *room > 0, 0);
        for row in &self.rows[..wanted] {
            if let Some(event @ Found::Unread { .. }) = events.get(&self.key(row))
                && !unread.contains(&self.key(row))
            {
                if *room == 0 && !(is_batch && had_room) {
                    break;
                }
                unread.insert(self.key(row));
                *room = room.saturating_sub(event.size_bytes());
            }
            kept += 1;
        }
        if kept < wanted && (kept == 0 || is_batch) {
            (self.scope, kept) = (Scope::Postponed, 0);
        }
        if let Some(first_left) = self.rows.get(kept) {
            self.reach.through = first_left.progress.position - 1;
        }
        self.rows.truncate(kept);
        Ok(())
    }

    /// How many of the rows are within the limit on bytes. The first always is.
    fn wanted(&mut self, events: &HashMap<EventKey, Found>) -> usize {
        let found = self.rows.iter().map_while(|row| events.get(&self.key(row)));
        let Scope::Batch(limits) = self.scope else {
            let before = found.scan(0, |bytes, event| Some(std::mem::replace(bytes, *bytes + event.size_bytes())));
            return before.take_while(|&bytes| bytes < self.query.max_bytes.max(1)).count();
        };
        let digits = |number: i64| number.max(1).ilog10() as usize + 1;
        let slug_bytes =
            self.target.org_slug.as_ref().map_or(0, |slug| r#""org_slug":"","#.len() + slug.as_str().len());
        let (mut count, mut bytes) = (0, r#"{"events":[]}"#.len());
        for (event, row) in found.zip(&self.rows) {
            let item_bytes =
                event.item_bytes() + slug_bytes + digits(self.target.org_id.0) + digits(row.progress.position);
            if count > 0 && bytes + item_bytes > Batch::MAX_BYTES {
                break;
            }
            (count, bytes) = (count + 1, bytes + item_bytes);
        }
        let like_these = if count < self.rows.len() { count } else { (count * Batch::MAX_BYTES).div_ceil(bytes) };
        self.reach.full_at = like_these.min(limits.max_events.get());
        count
    }
}
