//! The rows that parking keeps, and what it asks of whoever stores them.

use crate::event::Object;
use crate::id::{DeliveryId, WebhookKey};
use crate::line::Wait;
use crate::time::Timestamp;
use sha2::{Digest, Sha256};
use std::ops::RangeInclusive;

/// A hash of an object, which is stored. Two objects that shared one would only wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectKey(pub i64);

impl From<&Object> for ObjectKey {
    fn from(Object { r#type, id }: &Object) -> Self {
        // No text has the byte 0xff.
        let hash = Sha256::new().chain_update(r#type).chain_update([0xff]).chain_update(id).finalize();
        Self(hash.first_chunk().copied().map_or(0, i64::from_be_bytes))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// Behind an earlier delivery about its object.
    Blocked,
    /// For its retry.
    Waiting,
    /// Free to go, and perhaps in flight.
    Ready,
}

/// Where one delivery is parked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    pub webhook: WebhookKey,
    pub position: i64,
    pub delivery: DeliveryId,
    pub object: Option<ObjectKey>,
    pub turn: Turn,
    /// `None` if it has not been tried.
    pub retry: Option<Wait>,
}

impl Spot {
    pub fn key(&self) -> (WebhookKey, i64) {
        (self.webhook, self.position)
    }

    pub fn about(&self) -> Option<(WebhookKey, ObjectKey)> {
        Some((self.webhook, self.object?))
    }
}

/// A pending delivery that has no spot.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub webhook: WebhookKey,
    pub position: i64,
    pub delivery: DeliveryId,
    pub object: Option<ObjectKey>,
    /// If it has been tried, the time from which its retry counts as due.
    pub tried_since: Option<Timestamp>,
}

impl Arrival {
    pub(super) fn about(&self) -> Option<(WebhookKey, ObjectKey)> {
        Some((self.webhook, self.object?))
    }
}

/// Where a search begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    First,
    Last,
}

/// Each method takes many lines or rows at once, so that a distant database is asked seldom, and not at all for none.
pub trait Table {
    type Error;

    /// The first `most` pending deliveries within each range, line by line and in order.
    fn queued(
        &mut self,
        stretches: &[(WebhookKey, RangeInclusive<i64>)],
        most: usize,
    ) -> Result<Vec<Arrival>, Self::Error>;

    /// Those of the positions that have a spot.
    fn get(&mut self, positions: &[(WebhookKey, i64)]) -> Result<Vec<Spot>, Self::Error>;

    /// The first spot about each object that has any.
    fn firsts(&mut self, objects: &[(WebhookKey, ObjectKey)]) -> Result<Vec<Spot>, Self::Error>;

    /// Up to `most` of each line's [`Turn::Waiting`] spots, by the end of their retries.
    fn waiting(&mut self, webhooks: &[WebhookKey], from: End, most: usize) -> Result<Vec<Spot>, Self::Error>;

    /// The first `most` of a line's spots after a position.
    fn after(&mut self, webhook: WebhookKey, position: i64, most: usize) -> Result<Vec<Spot>, Self::Error>;

    /// Adds or replaces.
    fn put(&mut self, spots: &[Spot]) -> Result<(), Self::Error>;

    fn remove(&mut self, spots: &[Spot]) -> Result<(), Self::Error>;
}
