//! `/v1/transformations/try`.

use super::body::{Body, DEFAULT_LIMIT_BYTES};
use super::{Result, Routes};
use crate::api::shapes::events::PublishEvent;
use crate::ops::{App, Reshaped, Transformed, Webhooks};
use axum::Json;
use axum::extract::{Request, State};
use hookstep_core::options::Transformation;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, sync::Arc};
use utoipa::ToSchema;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(try_transformation))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TryTransformation {
    transformation: Transformation,
    event: PublishEvent,
}

/// It has `body` and `headers`, or `skipped`, or `error`.
#[derive(Default, Serialize, ToSchema)]
struct TransformationTrial {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    body: Option<String>,
    /// Those that the script set.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    headers: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    skipped: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    error: Option<String>,
    /// Of the error, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    line: Option<u32>,
}

impl From<Transformed> for TransformationTrial {
    fn from(transformed: Transformed) -> Self {
        match transformed {
            Ok(Some(Reshaped { body, headers })) => {
                Self { body: Some(body), headers: Some(headers), ..Self::default() }
            }
            Ok(None) => Self { skipped: Some(true), ..Self::default() },
            Err(fault) => Self { error: Some(fault.to_string()), line: fault.line, ..Self::default() },
        }
    }
}

/// Try a transformation
///
/// Runs a script on an event. Nothing is stored or sent.
#[utoipa::path(post, path = "/v1/transformations/try", tag = "Webhooks", request_body = TryTransformation,
    responses((status = 200, description = "What the script made of it, also if it failed.", body = TransformationTrial)))]
async fn try_transformation(
    webhooks: Webhooks,
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Json<TransformationTrial>> {
    let body = Body::read(&app, webhooks.org(), request, app.rules.max_event_bytes + DEFAULT_LIMIT_BYTES).await?;
    let TryTransformation { transformation, event } =
        app.offload.run_if_large(webhooks.org(), body.bytes().len(), || body.json()).await?;
    Ok(Json(webhooks.try_on_draft(&transformation, event.into_draft(&app.api_version)).await?.into()))
}
