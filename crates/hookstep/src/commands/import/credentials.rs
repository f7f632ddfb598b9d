//! An endpoint's secret and headers, and what Svix does not give back of them.

use super::client::{IfKnown, Result};
use super::endpoints::{Transfer, path_of};
use hookstep_core::time::Timestamp;
use reqwest::Method;
use serde_json::{Map, Value, json};

const AUTHORIZATION: &str = "Authorization";
const PUBLIC_KEY_PREFIX: &str = "whpk_";

pub(super) struct Credentials {
    /// A secret, or only the public half of an Ed25519 key.
    key: Value,
    headers: Map<String, Value>,
    /// The names of headers whose values Svix keeps to itself.
    hidden: Vec<String>,
    /// The value of `Authorization` that the URL stands for.
    login: Option<String>,
    /// Whether the hosted service rewrites its requests.
    is_transformed: bool,
}

pub(super) fn names(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn is_later(time: &Value, than: &Value) -> bool {
    let read = |time: &Value| time.as_str()?.parse::<Timestamp>().ok();
    read(time) > read(than)
}

impl Credentials {
    pub(super) async fn read(Transfer { import, path, .. }: &Transfer<'_>, login: Option<String>) -> Result<Self> {
        let get = async |part| import.svix.get(&format!("{path}/{part}")).await;
        let (secret, headers) = (get("secret").await?, get("headers").await?);
        let hidden = names(&headers["sensitive"]).map(str::to_owned).collect::<Vec<_>>();
        Ok(Self {
            key: secret["key"].clone(),
            headers: headers["headers"].as_object().cloned().unwrap_or_default(),
            // A header of the endpoint's own goes before its URL.
            login: login.filter(|_| !hidden.iter().any(|name| name.eq_ignore_ascii_case(AUTHORIZATION))),
            hidden,
            is_transformed: get("transformation").await.if_known()?.is_some_and(|it| it["enabled"] == true),
        })
    }

    fn secret(&self) -> Option<&str> {
        self.key.as_str().filter(|key| !key.starts_with(PUBLIC_KEY_PREFIX))
    }

    /// Why the receiver would refuse what this webhook sends, or a new one.
    pub(super) fn lacking(&self, webhook: Option<&Value>) -> Vec<String> {
        let webhook = webhook.unwrap_or(&Value::Null);
        let is_set = |name: &str| names(&webhook["header_names"]).any(|set| set.eq_ignore_ascii_case(name));
        let headers = self.hidden.iter().filter(|name| !is_set(name));
        let lacks_key = self.secret().is_none() && (self.key.is_null() || webhook["public_key"] != self.key);
        let key = lacks_key.then(|| "its Ed25519 key, which Svix does not give back".into());
        let transformation = (self.is_transformed && webhook["transformation"].is_null())
            .then(|| "its transformation, which must be rewritten for Hookstep".into());
        let headers = headers.map(|name| format!("the value of its header {name}, which Svix does not give back"));
        headers.chain(key).chain(transformation).collect()
    }

    /// For a new webhook.
    pub(super) fn members(&self) -> Value {
        let mut headers = self.headers.clone();
        headers.extend(self.login.as_deref().map(|login| (AUTHORIZATION.into(), login.into())));
        match self.secret() {
            Some(secret) => json!({"headers": headers, "secret": secret}),
            None => json!({"headers": headers, "secret_type": "ed25519"}),
        }
    }

    /// Returns the names of what it has changed.
    pub(super) async fn update(&self, transfer: &Transfer<'_>, webhook: &Value) -> Result<Vec<String>> {
        let (Transfer { import, hookstep, endpoint, path, entry }, mut changed) = (transfer, Vec::new());
        if !import.reads_back {
            if is_later(&endpoint["updatedAt"], &webhook["created_at"]) {
                entry.left_out(
                    "any change to its secret or headers, which can be compared only under `serve --svix-api`",
                );
            }
            return Ok(changed);
        }
        if !self.hidden.is_empty() && is_later(&endpoint["updatedAt"], &webhook["updated_at"]) {
            entry.left_out(format!(
                "any change to {}, which Svix does not give back; set it again",
                self.hidden.join(" or ")
            ));
        }
        let present = hookstep.get(&format!("{path}/headers")).await?;
        let is_kept = |name: &str| {
            let login = self.login.iter().map(|_| AUTHORIZATION);
            self.headers
                .keys()
                .chain(&self.hidden)
                .map(String::as_str)
                .chain(login)
                .any(|it| it.eq_ignore_ascii_case(name))
        };
        let gone =
            names(&webhook["header_names"]).filter(|name| !is_kept(name)).map(|name| (name.to_owned(), Value::Null));
        let new = self.headers.clone().into_iter().filter(|(name, value)| present["headers"][name] != *value);
        // Hookstep does not show a login either, so it goes by the times.
        let login = self.login.as_deref().filter(|_| is_later(&endpoint["updatedAt"], &webhook["created_at"]));
        let headers = Map::from_iter(gone.chain(new).chain(login.map(|login| (AUTHORIZATION.into(), login.into()))));
        if !headers.is_empty() {
            hookstep.change(Method::PATCH, &format!("{path}/headers"), &json!({"headers": headers})).await?;
            changed.push("headers".into());
        }
        if let Some(secret) = self.secret()
            && hookstep.get(&format!("{path}/secret")).await?["key"] != secret
        {
            let rotation = format!("{}/rotate-secret", path_of(webhook));
            hookstep.change(Method::POST, &rotation, &json!({"secret": secret})).await?;
            changed.push("secret".into());
        }
        Ok(changed)
    }
}
