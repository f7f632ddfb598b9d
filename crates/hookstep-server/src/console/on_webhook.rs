//! What every page under one webhook's address starts from.

use super::Result;
use super::frame::{Frame, Section};
use super::params::Path;
use super::visitor::Visitor;
use crate::console::failure::Failure;
use crate::ops::{App, Caller, Manage, Right, Webhooks};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use hookstep_core::id::WebhookRef;
use hookstep_store::Webhook;
use serde::Deserialize;
use std::sync::Arc;

pub(super) struct OnWebhook<R = Manage> {
    pub caller: Caller,
    pub webhooks: Webhooks<R>,
    pub webhook: Webhook,
    pub frame: Frame,
}

impl<R: Right> FromRequestParts<Arc<App>> for OnWebhook<R> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        #[derive(Deserialize)]
        struct InPath {
            webhook: WebhookRef,
        }
        let visitor = Visitor::from_request_parts(parts, app).await?;
        let Path(InPath { webhook: name }) = Path::from_request_parts(parts, app).await?;
        let webhooks = visitor.caller.clone().webhooks().await?;
        let id = visitor.caller.webhook_id(name).await?;
        let webhook = webhooks.get(id).await?;
        let frame = visitor.frame(Section::Webhooks).await?.about(id);
        Ok(Self { caller: visitor.caller, webhooks, webhook, frame })
    }
}
