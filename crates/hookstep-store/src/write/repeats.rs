//! Idempotency keys in publishing. An event's own key that is in use may only repeat its event, or a different one
//! would be lost.

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::{Draft, EventHeader, Published};
use crate::tx::Tx;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::store::Store;
use crate::write::calls::receipts;
use crate::write::request::{Item, Request};
use hookstep_core::channels::Channels;
use hookstep_core::event::{Data, EventType, Object};
use hookstep_core::id::OrgKey;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::{cell::OnceCell, fmt::Display};

/// Of the stored events that are in memory at once while they are compared.
const STEP_BYTES: usize = 4 << 20;

/// The indexes of the requests that have a key in common with an earlier one.
pub(super) fn clashing(requests: &[&Request]) -> HashSet<usize> {
    let (mut event_keys, mut request_keys) = (HashSet::new(), HashSet::new());
    let clashes = |(_, request): &(usize, &&Request)| {
        request.keys().any(|(_, key, _)| !event_keys.insert((request.org, key.clone())))
            || request.once.is_some_and(|once| !request_keys.insert((request.org, once.key)))
    };
    requests.iter().enumerate().filter(clashes).map(|(index, _)| index).collect()
}

/// The indexes of the requests that have a key which the store knows.
pub(super) fn in_use(tx: &mut Tx<'_>, requests: &[&Request]) -> Result<HashSet<usize>> {
    let requests = requests.iter().enumerate();
    let of_events = tx.sql.query_each(
        "SELECT ?3 FROM events WHERE org = ?1 AND idempotency_key = ?2",
        requests
            .clone()
            .flat_map(|(index, request)| request.keys().map(move |(_, key, _)| params![request.org, key, index])),
        |row| row.get(),
    )?;
    let of_requests = tx.sql.query_each(
        "SELECT ?4 FROM replies WHERE org = ?1 AND claim = ?2 AND expires_at + 0 > ?3",
        requests.filter_map(|(index, request)| {
            Some(params![request.org, request.once.as_ref()?.key.as_slice(), request.void_through, index])
        }),
        |row| row.get(),
    )?;
    Ok(of_events.into_iter().chain(of_requests).collect())
}

impl Store {
    /// As [`Store::check_first`], for a publish.
    pub async fn check_first_publish(&self, org: OrgKey, once: Option<IdempotencyKey<Published>>) -> Result<()> {
        let Some(once) = once else { return Ok(()) };
        self.read_for(org, move |tx| receipts::check_first(tx, org, &once).map(drop)).await
    }
}

/// What a repeat must share with the first event under its key.
struct Content<'a> {
    r#type: &'a EventType,
    object: &'a Option<Object>,
    data: &'a Data,
    channels: &'a Channels,
    /// Worked out once, since a batch may repeat a large event a thousand times.
    canonical: OnceCell<String>,
}

impl<'a> Content<'a> {
    fn new(r#type: &'a EventType, object: &'a Option<Object>, data: &'a Data, channels: &'a Channels) -> Self {
        Self { r#type, object, data, channels, canonical: OnceCell::new() }
    }

    fn has_the_value_of(&self, data: &Data) -> bool {
        self.data.as_str() == data.as_str() || *self.canonical.get_or_init(|| self.data.canonical()) == data.canonical()
    }
}

impl Request {
    /// Those of its offers, each with its item's index.
    fn keys(&self) -> impl Iterator<Item = (usize, &String, &Draft)> {
        self.items.iter().enumerate().filter_map(|(index, item)| match item {
            Item::New(offer) => Some((index, offer.draft.idempotency_key.as_ref()?, &offer.draft)),
            Item::Stored(_) | Item::Again(_) => None,
        })
    }

    pub(super) fn repeats_itself(&self) -> bool {
        self.is_batch && !clashing(&[self]).is_empty()
    }

    /// Leaves only offers whose keys are free. Fails if the whole request is a repeat, or if a draft differs from the
    /// first under its key, whether that is stored or earlier in the batch.
    pub(super) fn resolve_repeats(mut self: Box<Self>, tx: &mut Tx<'_>) -> Result<Box<Self>> {
        const SELECT: &str = "SELECT idempotency_key, created_at, nonce, type, api_version, object_type, object_id
            FROM events WHERE org = ?1 AND idempotency_key = ?2";
        if let Some(once) = &self.once {
            self.void_through = receipts::check_first(tx, self.org, once)?.unwrap_or_default();
        }
        let keys = self.keys().map(|(_, key, _)| params![self.org, key]);
        let firsts = tx.sql.query_each(SELECT, keys, |row| Ok((row.get::<String>()?, EventHeader::read(row)?)))?;
        if let Some((key, first)) = firsts.first().filter(|_| self.must_be_new) {
            return Err(Error::Conflict(format!("`{key}` is taken by {}", first.id)));
        }
        let firsts: HashMap<_, _> = firsts.into_iter().collect();

        let (mut earliest, mut unread, mut repeats) = (HashMap::new(), BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (index, key, draft @ Draft { r#type, object, data, .. }) in self.keys() {
            let (earlier, first) =
                earliest.entry(key).or_insert_with(|| (index, Content::new(r#type, object, data, draft.channels())));
            self.compare((index, draft), format_args!("events[{earlier}]"), first)?;
            if let Some(first) = firsts.get(key) {
                unread.entry(first.id.created_at()).or_default().push((index, draft));
                repeats.push((index, Item::Stored(first.clone())));
            } else if *earlier < index {
                repeats.push((index, Item::Again(*earlier)));
            }
        }
        while !unread.is_empty() {
            let events = tx.events(self.org, &Vec::from_iter(unread.keys().copied()), STEP_BYTES)?;
            if events.is_empty() {
                return Err(Error::damaged("event"));
            }
            for first in events {
                let content = Content::new(&first.r#type, &first.object, &first.data, first.channels());
                // One whose data was erased can no longer be compared, and must not come back.
                for repeat in unread.remove(&first.id.created_at()).filter(|_| !first.is_erased()).unwrap_or_default() {
                    self.compare(repeat, first.id, &content)?;
                }
            }
        }
        repeats.into_iter().for_each(|(index, item)| self.items[index] = item);
        Ok(self)
    }

    /// `api_version` is left out, since its default may have changed between the two calls.
    fn compare(&self, (index, draft): (usize, &Draft), first: impl Display, content: &Content<'_>) -> Result<()> {
        let member = match draft {
            _ if draft.r#type != *content.r#type => "type",
            _ if draft.object != *content.object => "object",
            _ if !content.has_the_value_of(&draft.data) => "data",
            _ if draft.channels() != content.channels => "channels",
            _ => return Ok(()),
        };
        let within = if self.is_batch { format!("events[{index}].") } else { String::new() };
        Err(Error::IdempotencyMismatch(format!(
            "{within}idempotency_key: this key belongs to {first}, whose `{member}` differs; \
             repeat that event unchanged, or give this one a key of its own"
        )))
    }
}
