//! Organisations, API keys and links into the console.

use crate::api::shapes::optional::present;
use crate::ops::{Emails, LinkRequest, Networks, Theme};
use hookstep_core::access::{Grant, Role, Scope};
use hookstep_core::id::{ApiKeyId, EventId, OrgId, Slug, WebhookRef};
use hookstep_core::metadata::Metadata;
use hookstep_core::publish_rate::PublishRateLimit;
use hookstep_core::text::{Name, Text};
use hookstep_core::time::Timestamp;
use hookstep_store as store;
use hookstep_store::{NewOrg, OrgPatch};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateOrg {
    #[schema(value_type = String, min_length = 1, max_length = 255)]
    pub name: Name,
    /// Lets an application keep its own numbers.
    pub id: Option<OrgId>,
    pub slug: Option<Slug>,
    /// The id that Svix gave it, which then works under `/api/v1`.
    pub svix_id: Option<Slug>,
    pub metadata: Option<Metadata>,
    #[schema(value_type = Option<Vec<String>>, max_items = 100)]
    pub admin_emails: Option<Emails>,
    /// Ranges that its webhooks may deliver to although they are not public, such as `10.1.0.0/16`.
    #[schema(value_type = Option<Vec<String>>, max_items = 100)]
    pub allowed_networks: Option<Networks>,
    pub publish_rate_limit: Option<PublishRateLimit>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UpdateOrg {
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = String, min_length = 1, max_length = 255)]
    pub name: Option<Name>,
    /// The old one stops working at once, and later attempts carry the new one.
    #[serde(default, deserialize_with = "present")]
    pub slug: Option<Option<Slug>>,
    /// Replaces all of it.
    #[serde(default, deserialize_with = "present")]
    pub metadata: Option<Option<Metadata>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Vec<String>, max_items = 100)]
    pub admin_emails: Option<Emails>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Vec<String>, max_items = 100)]
    pub allowed_networks: Option<Networks>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<PublishRateLimit>)]
    pub publish_rate_limit: Option<Option<PublishRateLimit>>,
}

impl From<CreateOrg> for NewOrg {
    fn from(body: CreateOrg) -> Self {
        Self {
            id: body.id,
            slug: body.slug,
            svix_id: body.svix_id,
            metadata: body.metadata.unwrap_or_default(),
            name: body.name.into(),
            admin_emails: body.admin_emails.unwrap_or_default().0,
            allowed_networks: body.allowed_networks.unwrap_or_default().0,
            publish_rate_limit: body.publish_rate_limit,
        }
    }
}

impl From<UpdateOrg> for OrgPatch {
    fn from(body: UpdateOrg) -> Self {
        Self {
            name: body.name.map(Into::into),
            slug: body.slug,
            metadata: body.metadata.map(Option::unwrap_or_default),
            admin_emails: body.admin_emails.map(|all| all.0),
            allowed_networks: body.allowed_networks.map(|all| all.0),
            publish_rate_limit: body.publish_rate_limit,
        }
    }
}

/// A tenant: one of the application's customers.
#[derive(Serialize, ToSchema)]
pub(crate) struct Org {
    pub id: OrgId,
    pub name: String,
    pub slug: Option<Slug>,
    /// Absent unless it was imported from Svix.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub svix_id: Option<Slug>,
    pub metadata: Metadata,
    pub admin_emails: Vec<String>,
    /// Ranges that its webhooks may deliver to although they are not public.
    #[schema(value_type = Vec<String>)]
    pub allowed_networks: Vec<IpNet>,
    pub publish_rate_limit: Option<PublishRateLimit>,
    pub created_at: Timestamp,
}

impl From<store::Org> for Org {
    fn from(org: store::Org) -> Self {
        Self {
            id: org.id,
            name: org.name,
            slug: org.slug,
            svix_id: org.svix_id,
            metadata: org.metadata,
            admin_emails: org.admin_emails,
            allowed_networks: org.allowed_networks,
            publish_rate_limit: org.publish_rate_limit,
            created_at: org.created_at,
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateApiKey {
    /// By default `member`.
    pub role: Option<Role>,
    #[schema(min_items = 1)]
    pub scopes: Vec<Scope>,
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    pub name: Option<Name>,
    /// Makes a key for all organisations. Only the operator may.
    pub all_orgs: Option<bool>,
    /// By default, when the key that makes it expires, if that does.
    pub expires_at: Option<Timestamp>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ApiKey {
    pub id: ApiKeyId,
    pub name: Option<String>,
    #[serde(flatten)]
    pub grant: Grant,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

impl From<store::ApiKey> for ApiKey {
    fn from(key: store::ApiKey) -> Self {
        Self { id: key.id, name: key.name, grant: key.grant, created_at: key.created_at, expires_at: key.expires_at }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct NewApiKey {
    #[serde(flatten)]
    pub api_key: ApiKey,
    /// The key itself, shown only here.
    pub key: String,
}

impl From<store::NewApiKey> for NewApiKey {
    fn from(new: store::NewApiKey) -> Self {
        Self { key: new.key, api_key: new.api_key.into() }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateConsoleLink {
    /// Opens only what `webhooks:read` does.
    pub read_only: Option<bool>,
    /// Who this is, in your words, for the audit log.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    pub actor: Option<Name>,
    /// The page to open.
    pub webhook_id: Option<WebhookRef>,
    /// The page to open. With `webhook_id`, that is the webhook's deliveries of the event.
    pub event_id: Option<EventId>,
    /// Where "Back" leads, and where an ended sign-in is sent for a new link.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 2000)]
    pub return_url: Option<Text<1, 2000>>,
    /// By default the browser's.
    pub theme: Option<Theme>,
    /// A link for your own staff, with the rights of the key, which must be for all organisations.
    pub all_orgs: Option<bool>,
}

impl From<CreateConsoleLink> for LinkRequest {
    fn from(body: CreateConsoleLink) -> Self {
        Self {
            read_only: body.read_only.unwrap_or_default(),
            all_orgs: body.all_orgs.unwrap_or_default(),
            actor: body.actor,
            webhook: body.webhook_id,
            event: body.event_id,
            return_url: body.return_url,
            theme: body.theme,
            lasts: None,
        }
    }
}

/// A way into the console that works once.
#[derive(Serialize, ToSchema)]
pub(crate) struct ConsoleLink {
    pub url: String,
    pub expires_at: Timestamp,
}

impl From<store::ConsoleLink> for ConsoleLink {
    fn from(link: store::ConsoleLink) -> Self {
        Self { url: link.url, expires_at: link.expires_at }
    }
}
