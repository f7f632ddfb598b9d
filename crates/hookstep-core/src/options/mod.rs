//! How a webhook's requests are made. Each option is a module that owns its type, its checks and its stored form.
//!
//! The store keeps them as two JSON documents beside the webhook's row, so a new option needs no column. A document
//! that lacks a member has that member's default.

mod headers;
mod max_in_flight;
mod payload;
mod rate_limit;

pub use headers::Headers;
pub use max_in_flight::MaxInFlight;
pub use payload::Payload;
pub use rate_limit::RateLimit;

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
        #[derive(Default)]
        pub struct $patch {
            $(pub $member: Option<$type>,)+
        }

        impl $patch {
            pub fn is_empty(&self) -> bool {
                $(self.$member.is_none())&&+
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

        let expected = r#"{"payload":"thin","max_in_flight":1,"rate_limit":0.30000000000000004}"#;
        assert_eq!(serde_json::to_string(&patched).unwrap(), expected);
    }
}
