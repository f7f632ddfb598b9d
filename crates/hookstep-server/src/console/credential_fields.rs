//! The fields for OAuth 2 and TLS. They are never filled from the store, and left empty they keep what is stored.

use super::form::{Faults, filled};
use hookstep_core::options::{ClientAuth, ClientTls, OAuth2, OAuth2Value};
use serde::Deserialize;

/// Each is named as the API's errors name it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct CredentialFields {
    #[serde(rename = "oauth2.token_url")]
    pub token_url: String,
    #[serde(rename = "oauth2.client_id")]
    pub client_id: String,
    #[serde(rename = "oauth2.client_secret")]
    pub client_secret: String,
    #[serde(rename = "oauth2.scope")]
    pub scope: String,
    #[serde(rename = "oauth2.audience")]
    pub audience: String,
    pub login_in_body: bool,
    pub remove_oauth2: bool,
    #[serde(rename = "tls.client_certificate")]
    pub client_certificate: String,
    #[serde(rename = "tls.client_key")]
    pub client_key: String,
    #[serde(rename = "tls.ca")]
    pub ca: String,
    pub remove_tls: bool,
}

/// `None` keeps what is stored, and `Some(None)` removes it.
type Change<T> = Option<Option<Box<T>>>;

impl CredentialFields {
    pub(super) fn has_oauth2(&self) -> bool {
        [&self.token_url, &self.client_id, &self.client_secret, &self.scope, &self.audience]
            .iter()
            .any(|text| filled(text).is_some())
    }

    pub(super) fn has_tls(&self) -> bool {
        [&self.client_certificate, &self.client_key, &self.ca].iter().any(|text| filled(text).is_some())
    }

    /// `None` after a fault.
    pub(super) fn oauth2(&self, faults: &mut Faults) -> Option<Change<OAuth2>> {
        if !self.has_oauth2() {
            return Some(self.remove_oauth2.then_some(None));
        }
        let scope = faults.optional("oauth2.scope", &self.scope, OAuth2Value::try_from);
        let audience = faults.optional("oauth2.audience", &self.audience, OAuth2Value::try_from);
        let mut required = |name, text: &str| faults.check(name, OAuth2Value::try_from(text.to_owned()));
        let token_url = required("oauth2.token_url", &self.token_url);
        let client_id = required("oauth2.client_id", &self.client_id);
        let client_secret = required("oauth2.client_secret", &self.client_secret);
        Some(Some(Some(Box::new(OAuth2 {
            token_url: token_url?,
            client_id: client_id?,
            client_secret: client_secret?,
            scope: scope?,
            audience: audience?,
            client_auth: self.login_in_body.then_some(ClientAuth::Body),
        }))))
    }

    pub(super) fn tls(&self) -> Change<ClientTls> {
        if !self.has_tls() {
            return self.remove_tls.then_some(None);
        }
        let [client_certificate, client_key, ca] =
            [&self.client_certificate, &self.client_key, &self.ca].map(|text| filled(text).map(Into::into));
        Some(Some(Box::new(ClientTls { client_certificate, client_key, ca })))
    }
}
