//! `--webhook-defaults`, which is written as the body that registers a webhook is.

use super::json;
use crate::api::shapes::registration::Defaults;
use crate::ops::{SecretType, WebhookDefaults, check_matchable};
use hookstep_core::json::explain;
use hookstep_core::options::{Credentials, Options};
use serde::de::IgnoredAny;
use std::str::FromStr;

impl FromStr for WebhookDefaults {
    type Err = String;

    /// Refuses members that do not go together, which would refuse every new webhook.
    fn from_str(text: &str) -> Result<Self, String> {
        serde_json::from_str::<IgnoredAny>(text).map_err(|error| format!("is not JSON: {}", explain(text, &error)))?;
        let mut given: Defaults = json::parse_object(text, "the value", None).map_err(|error| error.to_string())?;
        let (settings, secret_type) =
            (given.take_settings(None, given.max_in_flight), given.secret_type.unwrap_or_default());

        let options =
            settings.options.clone().for_a_new_webhook().apply_checked(Options::default()).map_err(|cause| cause.0)?;
        let fixed = settings.credentials.clone().apply(Credentials::default()).headers.names();
        let signing =
            options.signing.iter().try_for_each(|it| it.check_with(secret_type == SecretType::Ed25519, &fixed));
        signing.map_err(|cause| format!("signing: {cause}"))?;
        check_matchable(&settings).map_err(|error| error.to_string())?;
        Ok(Self { events: given.events, secret_type, settings: Box::new(settings) })
    }
}
