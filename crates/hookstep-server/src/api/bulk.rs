//! `/v1/events/bulk`: publishing across organisations.

use super::body::Body;
use super::events::{MAX_BATCH_BYTES, bounded};
use super::problem::{Details, Problem};
use super::{Result, Routes, json};
use crate::api::shapes::events::{BulkEvent, OrgName, Receipt};
use crate::ops::{Addressee, App, Bulk, Entry, Error, Verdicts};
use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use hookstep_core::id::{OrgRef, Slug};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::{collections::HashMap, sync::Arc};
use utoipa::ToSchema;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(publish_bulk))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PublishBulk<'a> {
    #[serde(borrow, deserialize_with = "bounded")]
    #[schema(value_type = Vec<BulkEvent>, min_items = 1, max_items = 1000)]
    events: Vec<&'a RawValue>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum BulkResult {
    Taken(Receipt),
    Refused { error: Details },
}

#[derive(Serialize, ToSchema)]
struct BulkResults {
    /// One for each event, in the order given.
    data: Vec<BulkResult>,
}

impl From<Verdicts> for BulkResults {
    fn from(Verdicts(all): Verdicts) -> Self {
        let result = |verdict| match verdict {
            Ok(receipt) => BulkResult::Taken(Receipt::from(receipt)),
            Err(error) => BulkResult::Refused { error: Problem::from(error).into_details() },
        };
        Self { data: all.into_iter().map(result).collect() }
    }
}

/// Publish events to many organisations
///
/// Each is judged alone, and order holds within an organisation. After one that is refused, the later ones about the same
/// object are refused too.
#[utoipa::path(post, path = "/v1/events/bulk", tag = "Events", request_body = PublishBulk,
    responses(
        (status = 202, description = "All are stored.", body = BulkResults),
        (status = 422, description = "Those without an `error` are stored. A problem means that none is.",
            content((BulkResults = "application/json"), (Details = "application/problem+json")))))]
async fn publish_bulk(
    bulk: Bulk,
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<(StatusCode, Json<BulkResults>)> {
    let body = Body::read(&app, bulk.home(), request, MAX_BATCH_BYTES).await?;
    let read = || {
        let text = json::text(body.bytes())?;
        let PublishBulk { events } = json::parse(&text, None)?;
        Ok::<_, Problem>(events.into_iter().map(|event| entry(event.get(), &app)).collect())
    };
    let entries = app.offload.run_if_large(bulk.home(), body.bytes().len(), read).await?;
    let verdicts = bulk.publish(entries, body.once::<_, BulkResults>(StatusCode::ACCEPTED)).await?;
    let status = if verdicts.has_refusals() { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::ACCEPTED };
    Ok((status, Json(verdicts.into())))
}

fn entry(json: &str, app: &App) -> Entry {
    let event = match app.rules.max_event_bytes {
        limit_bytes if json.len() > limit_bytes => Err(Error::TooLarge { what: "the event".into(), limit_bytes }),
        _ => serde_json::from_str::<BulkEvent>(json)
            .ok()
            .filter(|_| json.starts_with('{'))
            .map_or_else(|| json::parse_object(json, "the event", None), Ok),
    };
    match event {
        Ok(mut event) => {
            let (org, object) = (org(event.org_slug.take(), event.org_id.take().map(|id| id.0)), event.object.clone());
            Entry { org, object, draft: Ok(event.into_draft(&app.api_version)) }
        }
        Err(error) => refused(json, error),
    }
}

fn org(slug: Option<Slug>, id: Option<OrgRef>) -> Result<Addressee, Error> {
    match (slug, id) {
        (Some(_), Some(_)) => Err(Error::invalid("org_id", "cannot go with `org_slug`; give one of the two")),
        (Some(slug), None) => Ok(Addressee::Slug(slug)),
        (None, id) => Ok(id.map_or(Addressee::Implied, Addressee::IdOrSlug)),
    }
}

/// Reads what it can of a faulty event, since later ones about its object must not pass it.
fn refused(json: &str, error: Error) -> Entry {
    let members: HashMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    let member = |name| members.get(name).map_or("null", |json| json.get());
    let org =
        match (serde_json::from_str(member("org_slug")), serde_json::from_str::<Option<OrgName>>(member("org_id"))) {
            (Ok(slug), Ok(id)) => org(slug, id.map(|id| id.0)),
            _ => Err(error.clone()),
        };
    let object = serde_json::from_str::<HashMap<String, &RawValue>>(member("object")).ok().and_then(|mut members| {
        members.retain(|name, _| name == "type" || name == "id");
        serde_json::from_str(&serde_json::to_string(&members).ok()?).ok()
    });
    Entry { org, object, draft: Err(error) }
}
