//! Attempts. Their lists are in the order of the deliveries, and within one in the order of its attempts.

use super::access::{AtEndpoint, Call, endpoint_id, find_endpoint};
use super::deliveries::Standing;
use super::messages::{Message, Selection};
use super::page::{Page, Paging};
use super::params::{NoQuery, Query, Reply};
use super::{Result, Routes};
use crate::ops::{Error, Read};
use axum::http::StatusCode;
use axum::routing::{delete, get};
use hookstep_core::id::{DeliveryId, EventId};
use hookstep_core::time::Timestamp;
use hookstep_store::{Attempt, ERASED_ANSWER, Error as StoreError, Logged, Seek, Step};
use serde::Serialize;
use std::{fmt, str::FromStr, sync::Arc};

pub(super) fn routes() -> Routes {
    vec![
        ("/app/{app}/attempt/endpoint/{endpoint}", get(list_by_endpoint)),
        ("/app/{app}/attempt/msg/{msg}", get(list_by_message)),
        ("/app/{app}/msg/{msg}/attempt/{attempt}", get(read)),
        ("/app/{app}/msg/{msg}/attempt/{attempt}/content", delete(expunge)),
    ]
}

/// An attempt's place in a list. With the id of its delivery, it is also the attempt's id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    delivery: i64,
    number: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "atmpt_{:016x}{:011x}", self.delivery, self.number)
    }
}

impl FromStr for Place {
    type Err = StoreError;

    fn from_str(text: &str) -> Result<Self, StoreError> {
        let read = || {
            let (delivery, number) = text.strip_prefix("atmpt_")?.split_at_checked(16)?;
            let delivery = i64::from_str_radix(delivery, 16).ok().filter(|&delivery| delivery > 0)?;
            Some(Self { delivery, number: u32::from_str_radix(number, 16).ok()? })
        };
        read().ok_or(StoreError::NotFound("attempt"))
    }
}

/// One of a delivery's attempts, by its index.
struct Found(Arc<Logged>, usize);

/// Makes a step through attempts of one through deliveries.
async fn step<Work: Future<Output = Result<Step<Logged>, Error>>>(
    Seek { past, descending, limit }: Seek<Place>,
    deliveries: impl FnOnce(Seek) -> Work,
) -> Result<Step<Found, Place>, Error> {
    // A delivery that was left part of the way through is read again.
    let (last_number, back) = if descending { (0, 1) } else { (u32::MAX, -1) };
    let resumed = |past: Place| past.delivery.saturating_add(if past.number == last_number { 0 } else { back });
    let Step { items, next } = deliveries(Seek { past: past.map(resumed), descending, limit }).await?;
    let attempts = items.into_iter().flat_map(|(delivery, logged)| {
        let logged = Arc::new(logged);
        let found = |(index, (attempt, _)): (_, &(Attempt, _))| {
            (Place { delivery, number: attempt.number }, Found(logged.clone(), index))
        };
        Vec::from_iter(logged.attempts.iter().enumerate().map(found))
    });
    let is_new = |place: &Place| past.is_none_or(|past| if descending { *place < past } else { *place > past });
    let mut items = Vec::from_iter(attempts.filter(|(place, _)| is_new(place)));
    items.sort_by(|(a, _), (b, _)| if descending { b.cmp(a) } else { a.cmp(b) });
    Ok(Step { items, next: next.map(|delivery| Place { delivery, number: last_number }) })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shown {
    id: String,
    msg_id: EventId,
    endpoint_id: String,
    url: String,
    response: String,
    response_status_code: u16,
    response_duration_ms: u32,
    #[serde(flatten)]
    standing: Standing,
    /// 1 if someone asked for it.
    trigger_type: u8,
    timestamp: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    msg: Option<Message>,
}

impl Found {
    fn show(&self) -> Option<Shown> {
        let Self(logged, index) = self;
        let (attempt, is_redelivery) = logged.attempts.get(*index)?;
        let response = attempt.response_body.as_deref().or(attempt.error.as_deref()).unwrap_or_default();
        Some(Shown {
            id: Place { delivery: logged.id.0, number: attempt.number }.to_string(),
            msg_id: logged.event.event.id,
            endpoint_id: endpoint_id(&logged.webhook),
            url: logged.webhook.url.clone(),
            response: if response == ERASED_ANSWER { "EXPUNGED" } else { response }.into(),
            response_status_code: attempt.status_code.unwrap_or_default(),
            response_duration_ms: attempt.duration_ms,
            standing: if matches!(attempt.status_code, Some(200..=299)) { Standing::SUCCESS } else { Standing::FAIL },
            trigger_type: u8::from(*is_redelivery || logged.is_replayed && attempt.number == 1),
            timestamp: attempt.started_at,
            msg: None,
        })
    }
}

struct Wanted {
    messages: Selection,
    status: Option<u8>,
    status_code_class: Option<u16>,
    with_message: bool,
}

impl Wanted {
    fn take(mut query: Query) -> Result<(Self, Paging<Place>)> {
        let messages = Selection::take(&mut query)?;
        let paging = Paging::descending(&mut query)?.last_first(messages.starts_at_the_oldest);
        let (status, status_code_class) = (query.take("status")?, query.take("status_code_class")?);
        let with_message = query.switch("with_msg", false)?;
        // An attempt has only ever succeeded or failed.
        query.switch("expanded_statuses", false)?;
        query.finish()?;
        Ok((Self { messages, status, status_code_class, with_message }, paging))
    }

    fn show(&self, found: Found) -> Option<Shown> {
        let (shown, keyed, with_content) = (found.show()?, &found.0.event, self.messages.with_content);
        let is_wanted = self.messages.admits(&keyed.event)
            && self.status.is_none_or(|status| status == shown.standing.status)
            && self.status_code_class.is_none_or(|class| class == shown.response_status_code / 100 * 100);
        is_wanted.then(|| Shown {
            response: if with_content { shown.response } else { "{}".into() },
            msg: self.with_message.then(|| Message::of(keyed, with_content)),
            ..shown
        })
    }
}

async fn list_by_endpoint(at: AtEndpoint<Read>, query: Query) -> Page {
    let (wanted, paging) = Wanted::take(query)?;
    let deliveries = |seek| at.webhooks.log_of_webhook(at.webhook.id, wanted.messages.window.clone(), seek);
    paging.fill(|seek| step(seek, deliveries), |found| wanted.show(found)).await
}

async fn list_by_message(call: Call, mut query: Query) -> Page {
    let (webhooks, event) = (call.webhooks::<Read>().await?, call.message_id().await?);
    let only = match query.take::<String>("endpoint_id")? {
        Some(name) => Some(find_endpoint(&webhooks, &name).await?.id),
        None => None,
    };
    let (wanted, paging) = Wanted::take(query)?;
    let show = |found| wanted.show(found).filter(|shown| wanted.messages.window.contains(&shown.timestamp));
    paging.fill(|seek| step(seek, |seek| webhooks.log_of_event(event, only, seek)), show).await
}

async fn read(call: Call, mut query: Query) -> Result<Reply<Shown>> {
    query.switch("expanded_statuses", false)?;
    query.finish()?;
    let (webhooks, id) = (call.webhooks::<Read>().await?, call.name("attempt").parse::<Place>()?);
    let seek = Seek { past: Some(id.delivery - 1), descending: false, limit: 1 };
    let logged = webhooks.log_of_event(call.message_id().await?, None, seek).await?.items.pop();
    let shown = logged.filter(|(delivery, _)| *delivery == id.delivery).and_then(|(_, logged)| {
        let index = logged.attempts.iter().position(|(attempt, _)| attempt.number == id.number)?;
        Found(Arc::new(logged), index).show()
    });
    Ok(Reply::ok(shown.ok_or(StoreError::NotFound("attempt"))?))
}

async fn expunge(call: Call, _: NoQuery) -> Result<StatusCode> {
    let (eraser, id) = (call.in_application().await?.eraser().await?, call.name("attempt").parse::<Place>()?);
    eraser.erase_answer(call.message_id().await?, DeliveryId(id.delivery), id.number).await?;
    Ok(StatusCode::NO_CONTENT)
}
