//! How messages stand at endpoints, and sending them again.

use super::access::{AtEndpoint, Call};
use super::endpoint_shapes::Endpoint;
use super::messages::{Message, Selection};
use super::page::{Page, Paging};
use super::params::{Input, NoQuery, Query, Reply};
use super::refusal::Refusal;
use super::{Result, Routes};
use crate::ops::{Manage, Read, ReplayRange};
use axum::http::StatusCode;
use axum::routing::{get, post};
use hookstep_core::line::{self, DeliveryStatus};
use hookstep_core::{id::RecoveryId, time::Timestamp};
use hookstep_store::{Delivery, Error as StoreError, Logged, Orders, Recovery, Seek, Webhook, now};
use serde::{Deserialize, Serialize};
use std::time::Duration;

const USUAL_STATS_SPAN: Duration = Duration::from_hours(28 * 24);

pub(super) fn routes() -> Routes {
    vec![
        ("/app/{app}/endpoint/{endpoint}/msg", get(list_messages)),
        ("/app/{app}/endpoint/{endpoint}/stats", get(count)),
        ("/app/{app}/endpoint/{endpoint}/recover", post(recover)),
        ("/app/{app}/msg/{msg}/endpoint", get(list_endpoints)),
        ("/app/{app}/msg/{msg}/endpoint/{endpoint}/resend", post(resend)),
    ]
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Standing {
    pub status: u8,
    status_text: &'static str,
}

impl Standing {
    pub(super) const SUCCESS: Self = Self { status: 0, status_text: "success" };
    const PENDING: Self = Self { status: 1, status_text: "pending" };
    pub(super) const FAIL: Self = Self { status: 2, status_text: "fail" };
    const SENDING: Self = Self { status: 3, status_text: "sending" };
    const CANCELED: Self = Self { status: 4, status_text: "canceled" };

    /// Only an SDK that asks for `expanded_statuses` knows of the last.
    fn of(logged: &Logged, is_expanded: bool) -> Self {
        match logged.status {
            DeliveryStatus::Succeeded => Self::SUCCESS,
            DeliveryStatus::Pending if logged.attempts.is_empty() => Self::PENDING,
            DeliveryStatus::Pending => Self::SENDING,
            DeliveryStatus::Skipped | DeliveryStatus::Expired if is_expanded => Self::CANCELED,
            DeliveryStatus::Exhausted | DeliveryStatus::Skipped | DeliveryStatus::Expired => Self::FAIL,
        }
    }
}

/// A message or an endpoint, with how it stands at the other.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Attempted<T> {
    #[serde(flatten)]
    subject: T,
    #[serde(flatten)]
    standing: Standing,
    next_attempt: Option<Timestamp>,
}

async fn list_messages(at: AtEndpoint<Read>, mut query: Query) -> Page {
    let wanted = Selection::take(&mut query)?;
    let paging = Paging::descending(&mut query)?.last_first(wanted.starts_at_the_oldest);
    let (status, is_expanded) = (query.take::<u8>("status")?, query.switch("expanded_statuses", false)?);
    query.finish()?;
    let show = |logged: Logged| {
        let (standing, next_attempt) = (Standing::of(&logged, is_expanded), logged.next_attempt_at);
        let is_shown = !logged.is_superseded
            && wanted.admits(&logged.event.event)
            && status.is_none_or(|it| it == standing.status);
        is_shown.then(|| Attempted { subject: Message::of(&logged.event, wanted.with_content), standing, next_attempt })
    };
    paging.fill(|seek| at.webhooks.log_of_webhook(at.webhook.id, wanted.window.clone(), seek), show).await
}

async fn list_endpoints(call: Call, mut query: Query) -> Page {
    let (webhooks, event) = (call.webhooks::<Read>().await?, call.message_id().await?);
    let paging = Paging::ascending(&mut query)?;
    query.finish()?;
    let show = |logged: Logged| {
        let (standing, next_attempt) = (Standing::of(&logged, false), logged.next_attempt_at);
        let subject = Endpoint::from(Webhook::clone(&logged.webhook));
        (!logged.is_superseded).then_some(Attempted { subject, standing, next_attempt })
    };
    paging.fill(|seek| webhooks.log_of_event(event, None, seek), show).await
}

#[derive(Serialize)]
struct Stats {
    success: usize,
    fail: usize,
    pending: usize,
    /// An attempt is counted only once it has ended.
    sending: usize,
    canceled: usize,
}

async fn count(at: AtEndpoint<Read>, mut query: Query) -> Result<Reply<Stats>> {
    let until = query.take::<Timestamp>("until")?;
    let since = query.take("since")?.unwrap_or(until.unwrap_or_else(now) - USUAL_STATS_SPAN);
    query.finish()?;
    let counts = at.webhooks.count_attempts(at.webhook.id, since..until.unwrap_or(Timestamp::MAX)).await?;
    Ok(Reply::ok(Stats {
        success: counts.succeeded,
        fail: counts.failed,
        pending: counts.untried,
        sending: 0,
        canceled: counts.dropped,
    }))
}

#[derive(Serialize)]
struct Accepted {}

impl From<Delivery> for Accepted {
    fn from(_: Delivery) -> Self {
        Self {}
    }
}

impl From<Webhook> for Accepted {
    fn from(_: Webhook) -> Self {
        Self {}
    }
}

/// A message that the endpoint never had is replayed to it.
async fn resend(
    AtEndpoint { call, webhooks, webhook }: AtEndpoint,
    _: NoQuery,
    input: Input,
) -> Result<Reply<Accepted>> {
    let event = call.feed().await?.event(call.message_id().await?).await?;
    if event.is_erased() {
        return Err(Refusal::new(StatusCode::BAD_REQUEST, "missing_payload", "the message's content was expunged"));
    }
    let newest = Seek { past: None, descending: true, limit: 1 };
    if let Some((_, logged)) = webhooks.log_of_event(event.id, Some(webhook.id), newest).await?.items.pop() {
        return input.answer(StatusCode::ACCEPTED, |once| webhooks.redeliver(webhook.id, logged.id, once)).await;
    }
    let range =
        ReplayRange { created_since: event.id.created_at(), created_before: Some(event.id.created_at().next()) };
    if webhooks.count_replayed(webhook.id, &range).await? == 0 {
        return Err(StoreError::Conflict("the endpoint does not ask for this message's type or channels".into()).into());
    }
    input.answer(StatusCode::ACCEPTED, |once| webhooks.replay(webhook.id, range, once)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Span {
    since: Timestamp,
    until: Option<Timestamp>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    id: RecoveryId,
    status: &'static str,
    task: &'static str,
    updated_at: Timestamp,
}

impl From<Recovery> for Task {
    fn from(started: Recovery) -> Self {
        Self { id: started.id, status: "running", task: "endpoint.recover", updated_at: started.created_at }
    }
}

/// Svix also sends what still waits for a retry, so those are made due.
async fn recover(at: AtEndpoint, _: NoQuery, input: Input) -> Result<Reply<Task>> {
    let Span { since, until } = input.json()?;
    if until.is_some_and(|until| until < since) {
        return Err(Refusal::invalid("until", "is earlier than `since`"));
    }
    if !at.webhook.state.line.collects() {
        return Err(StoreError::from(line::Refusal::Disabled).into());
    }
    let recoveries = at.call.in_application().await?.recoveries::<Manage>().await?;
    let orders = Orders { since, before: until, webhook: Some(at.webhook.id), resume: true, dismiss: false };
    input.answer(StatusCode::ACCEPTED, |once| recoveries.start(orders, once)).await
}
