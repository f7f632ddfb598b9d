//! Messages, which are events. An `eventId` is an idempotency key.

use super::access::Call;
use super::applications::{self, named_or_made};
use super::page::{Page, Paging};
use super::params::{Input, NoQuery, Query, Reply};
use super::refusal::{Refusal, if_found, refuse_any};
use super::{Result, Routes};
use crate::ops::{App, Error};
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode};
use axum::routing::{delete, get};
use hookstep_core::access::Permission;
use hookstep_core::event::{Data, EventType};
use hookstep_core::extras::{Extras, Verbatim};
use hookstep_core::text::{EventKey, Name};
use hookstep_core::{channels::Channels, id::EventId, outgoing::Event, pattern::Patterns, time::Timestamp};
use hookstep_store::{Draft, Erasure, Error as StoreError, Extent, KeyedEvent, NO_ORG, Published, Window, now};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, sync::Arc, time::Duration};

/// Some SDKs send it unasked.
const USUAL_RETENTION_DAYS: u32 = 90;

pub(super) fn routes() -> Routes {
    vec![
        ("/app/{app}/msg", get(list).post(create)),
        ("/app/{app}/msg/{msg}", get(read)),
        ("/app/{app}/msg/{msg}/content", delete(expunge)),
    ]
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Members {
    event_type: EventType,
    #[serde(alias = "data")]
    payload: Data,
    event_id: Option<EventKey>,
    channels: Option<Channels>,
    application: Option<applications::Members>,
    transformations_params: Option<Raw>,
    payload_retention_period: Option<u32>,
    payload_retention_hours: Option<u32>,
    tags: Option<Vec<String>>,
    deliver_at: Option<Timestamp>,
}

/// A body that is to be sent in place of the payload.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Raw {
    raw_payload: Option<String>,
    headers: Option<BTreeMap<String, Name>>,
}

impl Raw {
    fn content_type(&self) -> Result<Option<String>> {
        let mut headers = self.headers.iter().flatten();
        let has_others = headers.clone().any(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
        refuse_any([("transformationsParams.headers", has_others, "a message can set only its `content-type`")])?;
        match headers.next().map(|(_, value)| value.as_str()) {
            Some(value) if !value.is_ascii() || HeaderValue::from_str(value).is_err() => {
                Err(Refusal::invalid("transformationsParams.headers", "`content-type` must be printable ASCII"))
            }
            value => Ok(value.map(str::to_owned)),
        }
    }
}

impl Members {
    fn into_draft(self, app: &App) -> Result<Draft> {
        let days = self.payload_retention_period.filter(|&days| days != USUAL_RETENTION_DAYS);
        let outlasts = |hours: u64| app.rules.retention.horizon() < now() - Duration::from_secs(hours * 3600);
        let kept_longer = "the server keeps every payload for its `--retention`, which is longer";
        refuse_any([
            (
                "tags",
                self.tags.is_some_and(|tags| !tags.is_empty()),
                "Hookstep has no tags; use `channels` or `eventId`",
            ),
            ("deliverAt", self.deliver_at.is_some(), "Hookstep delivers at once"),
            ("payloadRetentionPeriod", days.is_some_and(|days| outlasts(u64::from(days) * 24 + 1)), kept_longer),
            (
                "payloadRetentionHours",
                self.payload_retention_hours.is_some_and(|hours| outlasts(u64::from(hours) + 1)),
                kept_longer,
            ),
        ])?;
        if !self.payload.as_str().starts_with('{') {
            return Err(Refusal::invalid("payload", "must be a JSON object"));
        }
        let raw = self.transformations_params.unwrap_or_default();
        let (data, verbatim) = raw.raw_payload.as_deref().map_or((self.payload, None), Verbatim::keep);
        let extras = Extras {
            channels: self.channels.unwrap_or_default(),
            verbatim,
            content_type: raw.content_type()?,
            ..Extras::default()
        };
        Ok(Draft {
            r#type: self.event_type.publishable().map_err(|cause| Refusal::invalid("eventType", cause))?,
            object: None,
            api_version: app.api_version.to_string(),
            data,
            idempotency_key: self.event_id.map(Into::into),
            extras: extras.boxed(),
        })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    id: EventId,
    event_id: Option<String>,
    event_type: EventType,
    channels: Option<Channels>,
    payload: Payload,
    timestamp: Timestamp,
}

/// The SDKs take only an object.
#[derive(Serialize)]
#[serde(untagged)]
enum Payload {
    Object(Data),
    Other { data: Data },
    Erased { expired: bool },
}

impl Message {
    pub(super) fn bare(id: EventId, event_type: EventType) -> Self {
        let payload = Payload::Object(Data::empty());
        Self { id, event_id: None, event_type, channels: None, payload, timestamp: id.created_at() }
    }

    pub(super) fn of(KeyedEvent { event, idempotency_key }: &KeyedEvent, with_content: bool) -> Self {
        let bare = Self::bare(event.id, event.r#type.clone());
        let payload = match &event.data {
            _ if !with_content => bare.payload,
            _ if event.is_erased() => Payload::Erased { expired: true },
            data if data.as_str().starts_with('{') => Payload::Object(data.clone()),
            data => Payload::Other { data: data.clone() },
        };
        let channels = Some(event.channels().clone()).filter(|channels| !channels.is_empty());
        Self { event_id: idempotency_key.clone(), channels, payload, ..bare }
    }
}

/// What is remembered for an `idempotency-key`. The rest of a repeat's reply is read from the event.
#[derive(Default, Serialize, Deserialize)]
struct Stored(Option<EventId>);

impl From<Published> for Stored {
    fn from(published: Published) -> Self {
        Self(if let Published::One(receipt) = published { Some(receipt.id) } else { None })
    }
}

async fn create(call: Call, State(app): State<Arc<App>>, mut query: Query, request: Request) -> Result<Reply<Message>> {
    call.caller.require(Permission::Publish)?;
    let with_content = query.switch("with_content", true)?;
    query.finish()?;
    let org = call.application().await.map_or(NO_ORG, |org| org.key);
    let input = Input::read(&app, org, request, app.rules.max_event_bytes).await?;
    let mut members = app.offload.run_if_large(org, input.len(), || input.json::<Members>()).await?;
    let (application, draft) = (members.application.take(), members.into_draft(&app)?);
    let publisher = call.caller.clone().in_org(named_or_made(&call, application).await?)?.publisher().await?;

    let data = if with_content { draft.data.clone() } else { Data::empty() };
    let (r#type, extras, idempotency_key) = (draft.r#type.clone(), draft.extras.clone(), draft.idempotency_key.clone());
    let (Stored(id), is_repeat) =
        match publisher.publish_new(draft, input.once::<_, Stored>(StatusCode::ACCEPTED)).await {
            Err(Error::Store(StoreError::Repeated(reply))) => {
                (serde_json::from_slice(&reply.body).unwrap_or_default(), true)
            }
            published => (published?.into(), false),
        };
    let id = id.ok_or(StoreError::NotFound("message"))?;
    // A repeat may bring another body. A key that can only publish is not told of the first.
    let first = if is_repeat && call.caller.may(Permission::ReadFeed) {
        if_found(call.feed().await?.keyed_event(id).await)?
    } else {
        None
    };
    let event = Event { id, r#type, api_version: String::new(), object: None, data, extras };
    Ok(Reply(StatusCode::ACCEPTED, Message::of(&first.unwrap_or(KeyedEvent { event, idempotency_key }), with_content)))
}

/// What the lists of messages and of attempts are narrowed by.
pub(super) struct Selection {
    pub with_content: bool,
    pub window: Window,
    /// As in Svix, `after` alone asks for the page that follows that time, and not for the newest.
    pub starts_at_the_oldest: bool,
    types: Option<Patterns>,
    channel: Option<String>,
}

impl Selection {
    pub(super) fn take(query: &mut Query) -> Result<Self> {
        let (after, before) = (query.take::<Timestamp>("after")?, query.take::<Timestamp>("before")?);
        Ok(Self {
            with_content: query.switch("with_content", true)?,
            window: after.map(Timestamp::next).unwrap_or_default()..before.unwrap_or(Timestamp::MAX),
            starts_at_the_oldest: after.is_some() && before.is_none(),
            types: query.take("event_types")?,
            channel: query.take("channel")?,
        })
    }

    /// Without regard to the window.
    pub(super) fn admits(&self, event: &Event) -> bool {
        self.types.as_ref().is_none_or(|types| types.matches(&event.r#type))
            && self.channel.as_ref().is_none_or(|channel| event.channels().names().contains(channel))
    }
}

async fn list(call: Call, mut query: Query) -> Page {
    let (feed, wanted) = (call.feed().await?, Selection::take(&mut query)?);
    let paging = Paging::descending(&mut query)?.last_first(wanted.starts_at_the_oldest);
    query.finish()?;
    // No program sent Hookstep's own events, so they must be asked for by name.
    let is_shown = |event: &Event| wanted.admits(event) && (wanted.types.is_some() || !event.r#type.is_own());
    let show = |keyed: KeyedEvent| is_shown(&keyed.event).then(|| Message::of(&keyed, wanted.with_content));
    paging.fill(|seek| feed.seek(wanted.types.clone(), wanted.window.clone(), seek), show).await
}

async fn read(call: Call, mut query: Query) -> Result<Reply<Message>> {
    let with_content = query.switch("with_content", true)?;
    query.finish()?;
    Ok(Reply::ok(Message::of(&call.feed().await?.keyed_event(call.message_id().await?).await?, with_content)))
}

async fn expunge(call: Call, _: NoQuery) -> Result<StatusCode> {
    let eraser = call.in_application().await?.eraser().await?;
    match eraser.erase(Erasure::Event(call.message_id().await?), Extent::Data, None).await?.erased {
        0 => Err(StoreError::NotFound("message").into()),
        _ => Ok(StatusCode::NO_CONTENT),
    }
}
