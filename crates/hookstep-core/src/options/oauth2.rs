//! `oauth2`: a token for each request, by the client-credentials grant.

use crate::Invalid;
use crate::text::check_length;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_CHARS: usize = 4096;

/// How the id and the secret reach the token server: in `Authorization`, or in the form.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    #[default]
    Basic,
    Body,
}

/// Text without the space around it, as it was meant when it was pasted.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(min_length = 1, max_length = 4096)]
pub struct OAuth2Value(String);

impl OAuth2Value {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for OAuth2Value {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        check_length(text.trim(), 1, MAX_CHARS).map(|()| Self(text.trim().into()))
    }
}

/// The client-credentials grant. The id and the secret are never shown again.
// No `Debug`, since it holds a secret.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuth2 {
    /// It passes the same rules as a webhook's `url`.
    pub token_url: OAuth2Value,
    pub client_id: OAuth2Value,
    pub client_secret: OAuth2Value,
    pub scope: Option<OAuth2Value>,
    pub audience: Option<OAuth2Value>,
    /// By default `basic`.
    pub client_auth: Option<ClientAuth>,
}

/// What is shown of `oauth2`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct OAuth2Summary {
    pub token_url: String,
    pub scope: Option<String>,
    pub audience: Option<String>,
    pub client_auth: ClientAuth,
}

impl OAuth2 {
    pub(super) fn summary(&self) -> OAuth2Summary {
        let [scope, audience] = [&self.scope, &self.audience].map(|value| value.as_ref().map(|value| value.0.clone()));
        OAuth2Summary {
            token_url: self.token_url.0.clone(),
            scope,
            audience,
            client_auth: self.client_auth.unwrap_or_default(),
        }
    }
}
