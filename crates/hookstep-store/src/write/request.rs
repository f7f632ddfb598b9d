//! A publish on its way to a commit.

use crate::error::Result;
use crate::events::{Draft, EventHeader, Published};
use crate::tx::batcher::GROUP_COST;
use crate::tx::idempotency::IdempotencyKey;
use hookstep_core::id::{EventId, OrgId, OrgKey, WebhookKey};
use hookstep_core::routes::Routes;
use hookstep_core::time::Timestamp;
use tokio::sync::oneshot;

/// Data of this size costs about as much to store as a row.
const BYTES_PER_ROW: usize = 1024;

pub(super) struct Request {
    pub org: OrgKey,
    pub org_id: OrgId,
    pub items: Vec<Item>,
    pub is_batch: bool,
    /// Whether an event whose key is in use is refused, and not taken for a repeat.
    pub must_be_new: bool,
    pub once: Option<IdempotencyKey<Published>>,
    /// A reply under its key that expires by then has been found to be void.
    pub void_through: Timestamp,
    /// Of the routes by which its events were matched.
    pub routes_version: i64,
}

pub(super) enum Item {
    New(Offer),
    /// It repeats this event.
    Stored(EventHeader),
    /// It repeats the item with this index.
    Again(usize),
}

pub(super) struct Offer {
    pub draft: Draft,
    pub nonce: i64,
    pub webhooks: Vec<WebhookKey>,
}

/// Why a commit has left a request out. It did nothing with it, and may be asked again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    /// The organisation's webhooks have changed since its events were matched.
    Rerouted,
    KeyInUse,
    /// The organisation is locked, or gone.
    Busy,
}

pub(super) type Verdict = Result<Published, (Refusal, Box<Request>)>;

pub(super) struct Publish {
    pub request: Box<Request>,
    pub done: oneshot::Sender<Result<Verdict>>,
}

impl Publish {
    pub(super) fn refuse(self, refusal: Refusal) {
        let _ = self.done.send(Ok(Err((refusal, self.request))));
    }
}

impl Request {
    pub(super) fn offers(&self) -> impl Iterator<Item = &Offer> + Clone {
        self.items.iter().filter_map(|item| if let Item::New(offer) = item { Some(offer) } else { None })
    }

    pub(super) fn offers_mut(&mut self) -> impl Iterator<Item = &mut Offer> {
        self.items.iter_mut().filter_map(|item| if let Item::New(offer) = item { Some(offer) } else { None })
    }

    pub(super) fn into_offers(self) -> impl Iterator<Item = Offer> {
        self.items.into_iter().filter_map(|item| if let Item::New(offer) = item { Some(offer) } else { None })
    }

    pub(super) fn route(&mut self, routes: &Routes) {
        self.offers_mut()
            .for_each(|offer| offer.webhooks = routes.wanting(offer.draft.subject(), offer.draft.channels()));
    }

    pub(super) fn deliveries(&self) -> usize {
        self.offers().map(|offer| offer.webhooks.len()).sum()
    }

    /// In rows.
    pub(super) fn cost(&self) -> usize {
        self.offers().map(|offer| 1 + offer.webhooks.len() + offer.draft.data.as_str().len() / BYTES_PER_ROW).sum()
    }

    /// Whether it has a commit to itself, and its organisation too.
    pub(super) fn is_large(&self) -> bool {
        self.cost() > GROUP_COST
    }

    /// One for each item, given a stamp for each offer, and with whether it has one of those stamps.
    pub(super) fn headers(&self, stamps: impl IntoIterator<Item = Timestamp>) -> Vec<(EventHeader, bool)> {
        let (mut stamps, mut headers) = (stamps.into_iter(), Vec::with_capacity(self.items.len()));
        for item in &self.items {
            let header = match item {
                Item::New(offer) => stamps.next().map(|at| (offer.draft.header(EventId::new(at, offer.nonce)), true)),
                Item::Stored(first) => Some((first.clone(), false)),
                Item::Again(earlier) => headers.get(*earlier).cloned(),
            };
            headers.extend(header);
        }
        headers
    }

    pub(super) fn published(&self, stamps: impl IntoIterator<Item = Timestamp>) -> Published {
        Published::new(self.org_id, self.headers(stamps).into_iter().map(|(header, _)| header), self.is_batch)
    }
}
