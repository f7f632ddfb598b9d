//! What registers or changes a webhook, with each of its options.

use crate::api::shapes::optional::present;
use crate::api::shapes::webhooks::WebhookStatus;
use crate::ops::{NewSecret, Registration, Rotation, SecretType, Update};
use hookstep_core::channels::Channels;
use hookstep_core::filter::Filter;
use hookstep_core::id::Uid;
use hookstep_core::line::Status;
use hookstep_core::metadata::Metadata;
use hookstep_core::options::{
    Batch, ClientTls, CredentialsPatch, Headers, MaxInFlight, OAuth2, OptionsPatch, Ordering, Payload, RateLimit,
    RetrySchedule, Signing, TimeoutSeconds, Transformation,
};
use hookstep_core::pattern::Patterns;
use hookstep_core::text::Description;
use hookstep_store::Settings;
use serde::Deserialize;
use utoipa::ToSchema;

/// Declares a body with members of its own and all of a webhook's settings, where `null` differs from leaving one out.
/// `flatten` could keep neither a filter's text nor unknown members out.
macro_rules! with_settings {
    ($(#[$about:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$about])*
        #[derive(Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            $($own)*
            #[serde(default, deserialize_with = "present")]
            #[schema(value_type = Option<String>, max_length = 1000)]
            description: Option<Option<Description>>,
            #[serde(default, deserialize_with = "present")]
            metadata: Option<Option<Metadata>>,
            #[serde(default, deserialize_with = "present")]
            channels: Option<Option<Channels>>,
            #[serde(default, deserialize_with = "present")]
            filter: Option<Option<Filter>>,
            /// `null` gives the usual headers.
            #[serde(default, deserialize_with = "present")]
            signing: Option<Option<Signing>>,
            #[serde(default, deserialize_with = "present")]
            batch: Option<Option<Batch>>,
            #[serde(default, deserialize_with = "present")]
            rate_limit: Option<Option<RateLimit>>,
            #[serde(default, deserialize_with = "present")]
            retry_schedule: Option<Option<RetrySchedule>>,
            #[serde(default, deserialize_with = "present")]
            timeout_seconds: Option<Option<TimeoutSeconds>>,
            /// Whether a pause for failures ends by itself, once a try succeeds.
            #[serde(default, deserialize_with = "present")]
            auto_resume: Option<Option<bool>>,
            /// Replaces all of them. If any are stored, it is required with a `url` on another host or port, or without TLS.
            #[serde(default, deserialize_with = "present")]
            headers: Option<Option<Headers>>,
            /// Replaces all of it, and follows the `url` no further than `headers` do.
            #[serde(default, deserialize_with = "present")]
            oauth2: Option<Option<Box<OAuth2>>>,
            /// Replaces all of it, and follows the `url` no further than `headers` do.
            #[serde(default, deserialize_with = "present")]
            tls: Option<Option<Box<ClientTls>>>,
            #[serde(default, deserialize_with = "present")]
            transformation: Option<Option<Transformation>>,
        }

        impl $name {
            pub(crate) fn take_settings(&mut self, uid: Option<Option<Uid>>, max_in_flight: Option<MaxInFlight>) -> Settings {
                let options = OptionsPatch {
                    payload: self.payload,
                    signing: self.signing.take(),
                    ordering: self.ordering,
                    max_in_flight,
                    batch: self.batch,
                    transformation: self.transformation.take(),
                    rate_limit: self.rate_limit.take(),
                    retry_schedule: self.retry_schedule.take(),
                    timeout_seconds: self.timeout_seconds,
                    auto_resume: self.auto_resume.map(Option::unwrap_or_default),
                };
                Settings {
                    uid,
                    description: self.description.take().map(|description| description.map(Into::into)),
                    metadata: self.metadata.take().map(Option::unwrap_or_default),
                    channels: self.channels.take().map(Option::unwrap_or_default),
                    filter: self.filter.take(),
                    options,
                    credentials: CredentialsPatch {
                        headers: self.headers.take().map(Option::unwrap_or_default),
                        oauth2: self.oauth2.take(),
                        tls: self.tls.take(),
                    },
                }
            }
        }
    };
}

with_settings!(
    /// A member that is left out comes from the server's `--webhook-defaults`, if it is there.
    CreateWebhook {
        #[schema(min_length = 1, max_length = 2048, example = "https://example.com/hooks")]
        url: String,
        #[schema(required = true, nullable = false)]
        events: Option<Patterns>,
        uid: Option<Uid>,
        /// The id that Svix gave it, which then works as its `uid` does.
        svix_id: Option<Uid>,
        /// By default `active`.
        status: Option<WebhookStatus>,
        /// `whsec_` and 16 to 75 bytes in base64, or an Ed25519 key, `whsk_…`. By default one is generated.
        secret: Option<String>,
        /// In place of `secret`: any printable text, whose bytes are the key in every scheme.
        #[schema(min_length = 8, max_length = 256)]
        secret_text: Option<String>,
        secret_type: Option<SecretType>,
        payload: Option<Payload>,
        /// By default `strict`, or `object` with `max_in_flight` above 1.
        ordering: Option<Ordering>,
        max_in_flight: Option<MaxInFlight>,
    }
);

with_settings!(
    /// A member that is left out stays as it is. `null` removes one that has a default.
    UpdateWebhook {
        #[serde(default, deserialize_with = "present")]
        #[schema(nullable = false, min_length = 1, max_length = 2048)]
        url: Option<String>,
        #[serde(default, deserialize_with = "present")]
        #[schema(nullable = false)]
        events: Option<Patterns>,
        #[serde(default, deserialize_with = "present")]
        uid: Option<Option<Uid>>,
        #[serde(default, deserialize_with = "present")]
        #[schema(nullable = false)]
        payload: Option<Payload>,
        /// A change ends the waits for retries. `strict` needs `max_in_flight` 1.
        #[serde(default, deserialize_with = "present")]
        #[schema(nullable = false)]
        ordering: Option<Ordering>,
        /// Above 1 and without `ordering`, it makes a `strict` webhook `object`. `null` is 1.
        #[serde(default, deserialize_with = "present")]
        max_in_flight: Option<Option<MaxInFlight>>,
    }
);

with_settings!(
    /// What webhooks can have in common.
    Defaults {
        pub events: Option<Patterns>,
        pub secret_type: Option<SecretType>,
        payload: Option<Payload>,
        ordering: Option<Ordering>,
        pub max_in_flight: Option<MaxInFlight>,
    }
);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RotateSecret {
    /// How long the previous secret stays valid. 0 ends all previous secrets at once.
    #[schema(minimum = 0, maximum = 168, default = 24)]
    overlap_hours: Option<f64>,
    /// As at registration. By default one is generated, of the present one's type.
    secret: Option<String>,
    #[schema(min_length = 8, max_length = 256)]
    secret_text: Option<String>,
    secret_type: Option<SecretType>,
}

impl From<CreateWebhook> for Registration {
    fn from(mut body: CreateWebhook) -> Self {
        let uid = body.uid.take();
        let settings = body.take_settings(Some(uid), body.max_in_flight);
        let secret = NewSecret { secret: body.secret, text: body.secret_text, r#type: body.secret_type };
        let status = match body.status {
            None | Some(WebhookStatus::Active) => Status::Active,
            Some(WebhookStatus::Paused) => Status::PausedByHand,
            Some(WebhookStatus::Disabled) => Status::DisabledByHand,
        };
        Self { url: body.url, events: body.events, secret, svix_id: body.svix_id, status, settings }
    }
}

impl From<UpdateWebhook> for Update {
    fn from(mut body: UpdateWebhook) -> Self {
        let uid = body.uid.take();
        let settings = body.take_settings(uid, body.max_in_flight.map(Option::unwrap_or_default));
        Self { url: body.url, events: body.events, settings }
    }
}

impl From<RotateSecret> for Rotation {
    fn from(body: RotateSecret) -> Self {
        let secret = NewSecret { secret: body.secret, text: body.secret_text, r#type: body.secret_type };
        Self { overlap_hours: body.overlap_hours, secret }
    }
}
