//! How each provider signs its requests, and where it puts what in them.

use super::Place;
use hookstep_protocol::Scheme;
use serde::de::IntoDeserializer;
use serde::de::value::Error as NameError;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};
use utoipa::ToSchema;

/// Who sends. `standard` is Standard Webhooks, which includes Svix, and `hmac` is anyone else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    #[default]
    Hookstep,
    Standard,
    Stripe,
    Github,
    Shopify,
    Slack,
    Hmac,
}

/// Of each list, the first that a request has counts.
pub(super) struct Row {
    pub schemes: &'static [Scheme],
    /// With none, it is the id that the signature covers.
    pub id: &'static [Place],
    pub r#type: &'static [Place],
    /// Follows the type after a dot.
    pub action: &'static [Place],
    /// Pointers to its type and its id.
    pub object: &'static [(&'static str, &'static str)],
    /// Those that are kept with the event.
    pub headers: &'static [&'static str],
}

const EMPTY: Row = Row { schemes: &[], id: &[], r#type: &[], action: &[], object: &[], headers: &[] };

static HOOKSTEP: Row = Row {
    schemes: Scheme::USUAL,
    id: &[Place::pointer("/id")],
    r#type: &[Place::pointer("/type")],
    object: &[("/object/type", "/object/id")],
    ..EMPTY
};

static STANDARD: Row = Row { schemes: &[Scheme::STANDARD, Scheme::SVIX], r#type: &[Place::pointer("/type")], ..EMPTY };

static STRIPE: Row = Row {
    schemes: &[Scheme::STRIPE],
    id: &[Place::pointer("/id")],
    r#type: &[Place::pointer("/type")],
    object: &[("/data/object/object", "/data/object/id"), ("/related_object/type", "/related_object/id")],
    ..EMPTY
};

static GITHUB: Row = Row {
    schemes: &[Scheme::GITHUB],
    id: &[Place::header("x-github-delivery")],
    r#type: &[Place::header("x-github-event")],
    action: &[Place::pointer("/action")],
    headers: &[
        "x-github-delivery",
        "x-github-enterprise-host",
        "x-github-enterprise-version",
        "x-github-event",
        "x-github-hook-id",
        "x-github-hook-installation-target-id",
        "x-github-hook-installation-target-type",
    ],
    ..EMPTY
};

static SHOPIFY: Row = Row {
    schemes: &[Scheme::SHOPIFY, Scheme::SHOPIFY_EVENTS],
    id: &[Place::header("x-shopify-webhook-id"), Place::header("shopify-webhook-id")],
    r#type: &[Place::header("x-shopify-topic"), Place::header("shopify-topic")],
    headers: &[
        "x-shopify-api-version",
        "x-shopify-event-id",
        "x-shopify-name",
        "x-shopify-shop-domain",
        "x-shopify-sub-topic",
        "x-shopify-topic",
        "x-shopify-triggered-at",
        "x-shopify-webhook-id",
        "shopify-action",
        "shopify-api-version",
        "shopify-event-id",
        "shopify-handle",
        "shopify-resource-id",
        "shopify-shop-domain",
        "shopify-topic",
        "shopify-triggered-at",
        "shopify-webhook-id",
    ],
    ..EMPTY
};

/// Its headers about retries are left out, since handlers take them to mean that they have had the event.
static SLACK: Row = Row {
    schemes: &[Scheme::SLACK],
    id: &[Place::pointer("/event_id")],
    r#type: &[Place::pointer("/event/type")],
    ..EMPTY
};

impl Provider {
    pub const ALL: [Self; 7] =
        [Self::Github, Self::Stripe, Self::Shopify, Self::Slack, Self::Standard, Self::Hookstep, Self::Hmac];

    pub(super) fn row(self) -> &'static Row {
        match self {
            Self::Hookstep => &HOOKSTEP,
            Self::Standard => &STANDARD,
            Self::Stripe => &STRIPE,
            Self::Github => &GITHUB,
            Self::Shopify => &SHOPIFY,
            Self::Slack => &SLACK,
            Self::Hmac => &EMPTY,
        }
    }
}

impl FromStr for Provider {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        Self::deserialize(text.to_ascii_lowercase().into_deserializer())
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
