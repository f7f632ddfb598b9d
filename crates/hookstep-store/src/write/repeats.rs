//! Events' own idempotency keys. A key that is in use may only repeat its event, or a different one would be lost.

use super::publish::Request;
use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::{Draft, EventHeader};
use crate::tx::Tx;
use hookstep_core::event::{Data, EventType, Object};
use hookstep_core::id::OrgKey;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::{cell::OnceCell, fmt::Display};

/// Of the stored events that are in memory at once while they are compared.
const STEP_BYTES: usize = 4 << 20;

/// The first event under each key.
pub(super) type Firsts = HashMap<(OrgKey, String), EventHeader>;

pub(super) fn load_firsts(tx: &mut Tx<'_>, requests: &[Request]) -> Result<Firsts> {
    let keys = requests.iter().flat_map(|request| request.keys().map(|(_, key)| params![request.org, key]));
    const SELECT: &str = "SELECT org, idempotency_key, created_at, nonce, type, api_version, object_type, object_id
        FROM events WHERE org = ?1 AND idempotency_key = ?2";
    let firsts = tx.sql.query_each(SELECT, keys, |row| Ok(((row.get()?, row.get()?), EventHeader::read(row)?)))?;
    Ok(firsts.into_iter().collect())
}

/// What a repeat must share with the first event under its key.
struct Content<'a> {
    r#type: &'a EventType,
    object: &'a Option<Object>,
    data: &'a Data,
    /// Worked out once, since a batch may repeat a large event a thousand times.
    canonical: OnceCell<String>,
}

impl<'a> Content<'a> {
    fn new(r#type: &'a EventType, object: &'a Option<Object>, data: &'a Data) -> Self {
        Self { r#type, object, data, canonical: OnceCell::new() }
    }

    fn has_the_value_of(&self, data: &Data) -> bool {
        self.data.as_str() == data.as_str() || *self.canonical.get_or_init(|| self.data.canonical()) == data.canonical()
    }
}

impl Request {
    /// Each with the index of its draft.
    fn keys(&self) -> impl Iterator<Item = (usize, &String)> {
        self.drafts.iter().enumerate().filter_map(|(index, draft)| Some((index, draft.idempotency_key.as_ref()?)))
    }

    pub(super) fn has_uncompared_repeats(&self, firsts: &Firsts) -> bool {
        let mut seen = HashSet::new();
        self.keys().any(|(_, key)| match (firsts.get(&(self.org, key.clone())), &self.repeated) {
            (Some(first), Some(repeated)) => !repeated.contains(&first.id),
            (Some(_), None) => true,
            (None, Some(_)) => false,
            (None, None) => !seen.insert(key),
        })
    }

    /// Fails if a draft differs from the first under its key, whether that is stored or earlier in the batch.
    pub(super) fn compare_repeats(mut self, tx: &mut Tx<'_>) -> Result<Self> {
        let firsts = load_firsts(tx, std::slice::from_ref(&self))?;
        let (mut earliest, mut unread) = (HashMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (index, key) in self.keys() {
            if let Some(first) = firsts.get(&(self.org, key.clone())) {
                unread.entry(first.id.created_at()).or_default().push(index);
            }
            let Draft { r#type, object, data, .. } = &self.drafts[index];
            let (earlier, first) = earliest.entry(key).or_insert_with(|| (index, Content::new(r#type, object, data)));
            self.compare(index, format_args!("events[{earlier}]"), first)?;
        }
        while !unread.is_empty() {
            let events = tx.events(self.org, &Vec::from_iter(unread.keys().copied()), STEP_BYTES)?;
            if events.is_empty() {
                return Err(Error::damaged("event"));
            }
            for first in events {
                let content = Content::new(&first.r#type, &first.object, &first.data);
                for index in unread.remove(&first.id.created_at()).unwrap_or_default() {
                    self.compare(index, first.id, &content)?;
                }
            }
        }
        self.repeated = Some(firsts.into_values().map(|first| first.id).collect());
        Ok(self)
    }

    /// `api_version` is left out, since its default may have changed between the two calls.
    fn compare(&self, index: usize, first: impl Display, content: &Content<'_>) -> Result<()> {
        let member = match &self.drafts[index] {
            draft if draft.r#type != *content.r#type => "type",
            draft if draft.object != *content.object => "object",
            draft if !content.has_the_value_of(&draft.data) => "data",
            _ => return Ok(()),
        };
        let within = if self.is_batch { format!("events[{index}].") } else { String::new() };
        Err(Error::IdempotencyMismatch(format!(
            "{within}idempotency_key: this key belongs to {first}, whose `{member}` differs; \
             repeat that event unchanged, or give this one a key of its own"
        )))
    }
}
