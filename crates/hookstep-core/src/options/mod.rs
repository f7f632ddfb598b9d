//! How a webhook's requests are made. Each option is a module that owns its type, its checks and its stored form.
//!
//! The store keeps them as two JSON documents beside the webhook's row, so a new option needs no column. A document
//! that lacks a member has that member's default.

mod batch;
mod bounded;
mod client_tls;
mod headers;
mod max_in_flight;
mod oauth2;
mod ordering;
mod payload;
mod rate_limit;
mod retry_schedule;
mod signing;
mod timeout;
mod transformation;

pub use batch::{Batch, MaxEvents, MaxWaitMs};
pub use client_tls::{ClientTls, Identity, TlsSummary};
pub use headers::Headers;
pub(crate) use headers::{check_header_name, is_reserved};
pub use max_in_flight::MaxInFlight;
pub use oauth2::{ClientAuth, OAuth2, OAuth2Summary, OAuth2Value};
pub use ordering::Ordering;
pub use payload::Payload;
pub use rate_limit::RateLimit;
pub use retry_schedule::RetrySchedule;
pub use signing::{Signing, SigningScheme, WrittenScheme};
pub use timeout::TimeoutSeconds;
pub use transformation::Transformation;

use crate::{Invalid, destination::Destination};
use serde::{Deserialize, Serialize};

/// Declares a document, and a patch that replaces some of its members.
macro_rules! document {
    ($(#[$about:meta])* $name:ident, $patch:ident { $($(#[$how:meta])* $member:ident: $type:ty,)+ }) => {
        $(#[$about])*
        #[derive(Clone, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $($(#[$how])* pub $member: $type,)+
        }

        /// `None` leaves a member as it is.
        #[derive(Clone, Default)]
        pub struct $patch {
            $(pub $member: Option<$type>,)+
        }

        impl $patch {
            pub fn is_empty(&self) -> bool {
                $(self.$member.is_none())&&+
            }

            /// Takes the members that it leaves out from `other`.
            pub fn or(self, other: Self) -> Self {
                Self { $($member: self.$member.or(other.$member),)+ }
            }

            pub fn apply(self, old: $name) -> $name {
                $name { $($member: self.$member.unwrap_or(old.$member),)+ }
            }
        }
    };
}

document! {
    /// Stored in plain text, and shown to whoever may manage the webhook.
    Options, OptionsPatch {
        payload: Payload,
        max_in_flight: MaxInFlight,
        rate_limit: Option<RateLimit>,
        ordering: Ordering,
        batch: Option<Batch>,
        retry_schedule: Option<RetrySchedule>,
        timeout_seconds: Option<TimeoutSeconds>,
        auto_resume: bool,
        signing: Option<Signing>,
        transformation: Option<Transformation>,
    }
}

impl OptionsPatch {
    /// Adds the defaults that depend on other members.
    pub fn for_a_new_webhook(self) -> Self {
        Self { max_in_flight: self.max_in_flight.or(self.ordering.map(MaxInFlight::usual)), ..self }
    }

    /// Refuses members that do not go together, naming both.
    pub fn apply_checked(self, old: Options) -> Result<Options, Invalid> {
        let (names_ordering, mut new) = (self.ordering.is_some(), self.apply(old));
        if new.ordering.is_strict() && new.max_in_flight.get() > 1 {
            if names_ordering || new.batch.is_some() {
                let other = if names_ordering { "ordering: `strict`" } else { "batch:" };
                return Err(Invalid(format!("{other} needs max_in_flight 1, and that is {}", new.max_in_flight)));
            }
            new.ordering = Ordering::Object;
        }
        if new.batch.is_some() && !new.ordering.is_strict() {
            return Err(Invalid(format!("batch: needs ordering `strict`, and that is `{}`", new.ordering)));
        }
        if new.batch.is_some() && !new.payload.is_envelope() {
            return Err(Invalid(format!("batch: needs payload `full` or `thin`, and that is `{}`", new.payload)));
        }
        if new.batch.is_some() && new.transformation.is_some() {
            return Err(Invalid::new("batch: cannot go with a transformation, which takes one event at a time"));
        }
        Ok(new)
    }
}

document! {
    /// Stored sealed, and never shown.
    ///
    /// The headers are its top level. Any other member takes a name that no header can have, such as `:tls`.
    Credentials, CredentialsPatch {
        #[serde(flatten)]
        headers: Headers,
        #[serde(rename = ":oauth2", skip_serializing_if = "Option::is_none")]
        oauth2: Option<Box<OAuth2>>,
        #[serde(rename = ":tls", skip_serializing_if = "Option::is_none")]
        tls: Option<Box<ClientTls>>,
    }
}

/// What may be told of a webhook's [`Credentials`] without opening them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CredentialsSummary {
    pub header_names: Vec<String>,
    pub oauth2: Option<Box<OAuth2Summary>>,
    pub tls: Option<TlsSummary>,
}

impl CredentialsSummary {
    /// Refuses credentials that could not be used with these other settings.
    pub fn check_with(&self, url: &str, options: &Options) -> Result<(), Invalid> {
        const AUTHORIZATION: &str = "authorization";
        let is_taken = self.header_names.iter().any(|name| name.eq_ignore_ascii_case(AUTHORIZATION))
            || options.signing.as_ref().is_some_and(|signing| signing.writes(AUTHORIZATION));
        if self.oauth2.is_some() && is_taken {
            return Err(Invalid::new(
                "oauth2: sends `Authorization`, so neither `headers` nor `signing` may name that",
            ));
        }
        let mut urls = self.oauth2.iter().map(|oauth2| oauth2.token_url.as_str()).chain([url]);
        if self.tls.is_some() && !urls.any(|url| url.parse().is_ok_and(|url: Destination| url.is_https())) {
            return Err(Invalid::new("tls: needs a url with https"));
        }
        Ok(())
    }
}

impl Credentials {
    pub fn summary(&self) -> CredentialsSummary {
        CredentialsSummary {
            header_names: self.headers.names(),
            oauth2: self.oauth2.as_ref().map(|oauth2| oauth2.summary().into()),
            tls: self.tls.as_deref().map(ClientTls::summary),
        }
    }
}

impl CredentialsPatch {
    /// The name of a stored credential that this neither gives again nor clears.
    pub fn keeps(&self, stored: &CredentialsSummary) -> Option<&'static str> {
        // Every member is named, so that whoever adds one must answer for it here.
        let CredentialsSummary { header_names, oauth2, tls } = stored;
        let is_stored = [!header_names.is_empty(), oauth2.is_some(), tls.is_some()];
        self.members()
            .into_iter()
            .zip(is_stored)
            .find(|&((_, is_given), is_stored)| is_stored && !is_given)
            .map(|((name, _), _)| name)
    }

    /// Each with whether it is given or cleared.
    pub fn members(&self) -> [(&'static str, bool); 3] {
        let Self { headers, oauth2, tls } = self;
        [("headers", headers.is_some()), ("oauth2", oauth2.is_some()), ("tls", tls.is_some())]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_that_is_not_stored_has_its_default_and_a_patch_replaces_only_what_it_gives() {
        let stored: Options = serde_json::from_str(r#"{"rate_limit":0.30000000000000004}"#).unwrap();

        let patched = OptionsPatch { payload: Some(Payload::Thin), ..OptionsPatch::default() }.apply(stored);

        let expected = r#"{"payload":"thin","max_in_flight":1,"rate_limit":0.30000000000000004,"ordering":"strict","#;
        assert!(serde_json::to_string(&patched).unwrap().starts_with(expected));
    }
}
