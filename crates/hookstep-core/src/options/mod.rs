//! How a webhook's requests are made. Each option is a module that owns its type, its checks and its stored form.
//!
//! The store keeps them as two JSON documents beside the webhook's row, so a new option needs no column. A document
//! that lacks a member has that member's default.

mod batch;
mod bounded;
mod headers;
mod max_in_flight;
mod ordering;
mod payload;
mod rate_limit;
mod retry_schedule;
mod signing;
mod timeout;

pub use batch::{Batch, MaxEvents, MaxWaitMs};
pub use headers::Headers;
pub(crate) use headers::{check_header_name, is_reserved};
pub use max_in_flight::MaxInFlight;
pub use ordering::Ordering;
pub use payload::Payload;
pub use rate_limit::RateLimit;
pub use retry_schedule::RetrySchedule;
pub use signing::{Signing, SigningScheme, WrittenScheme};
pub use timeout::TimeoutSeconds;

use crate::Invalid;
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
        Ok(new)
    }
}

document! {
    /// Stored sealed, and never shown.
    ///
    /// The headers are its top level. Any other member takes a name that no header can have, such as `:token`.
    Credentials, CredentialsPatch {
        #[serde(flatten)]
        headers: Headers,
    }
}

/// What may be told of a webhook's [`Credentials`] without opening them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CredentialsSummary {
    pub header_names: Vec<String>,
}

impl Credentials {
    pub fn summary(&self) -> CredentialsSummary {
        CredentialsSummary { header_names: self.headers.names() }
    }
}

impl CredentialsPatch {
    /// The name of a stored credential that this neither gives again nor clears.
    pub fn keeps(&self, stored: &CredentialsSummary) -> Option<&'static str> {
        // Every member is named, so that whoever adds one must answer for it here.
        let Self { headers } = self;
        (headers.is_none() && !stored.header_names.is_empty()).then_some("headers")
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
