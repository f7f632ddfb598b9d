//! A webhook's OAuth 2 token, by the client-credentials grant of RFC 6749.

use crate::egress::failure::Failure;
use crate::egress::transport::{Access, Deadline, Transport};
use base64::{Engine, prelude::BASE64_STANDARD};
use hookstep_core::options::{ClientAuth, OAuth2};
use hookstep_store::{ErrorCode, Target};
use hyper::{StatusCode, header::HeaderValue};
use serde_json::Value;
use std::{sync::Arc, time::Duration};
use tokio::{sync::Mutex, time::Instant};
use url::form_urlencoded::{Serializer, byte_serialize};

/// A token is replaced this long before it expires, or after three quarters of a short life.
const MARGIN: Duration = Duration::from_secs(30);
/// Also for one that does not say when it expires.
const LONGEST_LIFE: Duration = Duration::from_hours(24);
const MAX_REASON_CHARS: usize = 500;
const BEARER: &str = "Bearer ";

pub(super) struct Token {
    pub header: HeaderValue,
    good_until: Instant,
}

impl Token {
    /// Takes it out of a receiver's words, which are stored.
    pub(super) fn conceal(&self, text: &str) -> String {
        let token = self.header.to_str().ok().and_then(|header| header.strip_prefix(BEARER));
        token.map_or_else(|| text.to_owned(), |token| conceal(text, token))
    }
}

/// Also where its punctuation was escaped, or the text ends in the middle of it.
fn conceal(text: &str, secret: &str) -> String {
    /// A shorter part is more likely a word.
    const TELLING_BYTES: usize = 6;
    let parts = secret.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| part.len() >= TELLING_BYTES);
    let cut = secret
        .get(..TELLING_BYTES)
        .and_then(|start| text.match_indices(start).find(|&(at, _)| secret.starts_with(&text[at..])));
    let text = cut.map_or_else(|| text.to_owned(), |(at, _)| format!("{}…", &text[..at]));
    std::iter::once(secret).chain(parts).fold(text, |text, part| text.replace(part, "…"))
}

struct Fetch {
    result: Result<Arc<Token>, (ErrorCode, String)>,
    ended_at: Instant,
}

/// The last fetch. Whoever waits for one under way shares its result, a failure too.
#[derive(Default)]
pub(super) struct Tokens(Mutex<Option<Fetch>>);

type Way<'a> = (&'a Transport, &'a Target, Access<'a>);

impl Tokens {
    pub(super) async fn get(
        &self,
        oauth2: &OAuth2,
        refused: Option<&Arc<Token>>,
        way: Way<'_>,
        deadline: Deadline,
    ) -> Result<Arc<Token>, Failure> {
        let asked_at = Instant::now();
        let mut last =
            deadline.bound("answer", async { Ok(self.0.lock().await) }).await.map_err(of_the_token_server)?;
        let is_good =
            |token: &Arc<Token>| Instant::now() < token.good_until && refused.is_none_or(|it| !Arc::ptr_eq(it, token));
        let last =
            match last.take().filter(|fetch| fetch.ended_at > asked_at || fetch.result.as_ref().is_ok_and(is_good)) {
                Some(kept) => last.insert(kept),
                None => {
                    let result = match fetch(oauth2, way, deadline).await.map_err(of_the_token_server) {
                        Ok(token) => Ok(Arc::new(token)),
                        Err(failure) => Err(failure.for_the_log().map_err(Failure::Local)?),
                    };
                    last.insert(Fetch { result, ended_at: Instant::now() })
                }
            };
        last.result.clone().map_err(|(code, cause)| Failure::Receiver(code, cause))
    }
}

fn of_the_token_server(failure: Failure) -> Failure {
    match failure.for_the_log() {
        Ok((code, cause)) => {
            let code = if code == ErrorCode::AddressRefused { code } else { ErrorCode::Auth };
            Failure::Receiver(code, format!("the token server gave no token: {cause}"))
        }
        Err(fault) => Failure::Local(fault),
    }
}

async fn fetch(oauth2: &OAuth2, (transport, target, access): Way<'_>, deadline: Deadline) -> Result<Token, Failure> {
    let (url, began) = (oauth2.token_url.as_str().parse().map_err(Failure::unbuildable)?, Instant::now());
    let [id, secret] = [&oauth2.client_id, &oauth2.client_secret]
        .map(|part| byte_serialize(part.as_str().as_bytes()).collect::<String>());
    let (login, is_basic) =
        (BASE64_STANDARD.encode(format!("{id}:{secret}")), oauth2.client_auth.unwrap_or_default() == ClientAuth::Basic);
    let basic = HeaderValue::try_from(format!("Basic {login}")).map_err(Failure::unbuildable)?;

    let access = Access { authorization: is_basic.then_some(&basic), ..access };
    let (status, body) = transport.post_form(&url, form(oauth2, is_basic), target, access, deadline).await?;
    read(status, &body, began).map_err(|reason| {
        // A server may repeat what it was sent.
        let reason =
            [oauth2.client_secret.as_str(), &secret, &login].iter().fold(reason, |text, secret| conceal(&text, secret));
        Failure::Receiver(ErrorCode::Auth, format!("HTTP {}: {:.MAX_REASON_CHARS$}", status.as_u16(), reason.trim()))
    })
}

fn form(oauth2: &OAuth2, is_basic: bool) -> String {
    let login =
        [("client_id", &oauth2.client_id), ("client_secret", &oauth2.client_secret)].into_iter().filter(|_| !is_basic);
    let optional = [("scope", &oauth2.scope), ("audience", &oauth2.audience)]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value.as_ref()?)));
    let pairs = optional.chain(login).map(|(name, value)| (name, value.as_str()));
    Serializer::new(String::new()).append_pair("grant_type", "client_credentials").extend_pairs(pairs).finish()
}

/// Fails with the server's reason.
fn read(status: StatusCode, body: &[u8], began: Instant) -> Result<Token, String> {
    let answer: Value = serde_json::from_slice(body).unwrap_or_default();
    let reason =
        Vec::from_iter(["error", "error_description"].iter().filter_map(|member| answer[member].as_str())).join(": ");
    let token = match answer["access_token"].as_str().filter(|token| status.is_success() && !token.is_empty()) {
        Some(token) => token,
        None if !reason.is_empty() => return Err(reason),
        // It may hold a token under another name, so it is not quoted.
        None if status.is_success() => return Err("the answer is not JSON with an `access_token`".into()),
        None => return Err(String::from_utf8_lossy(body).into_owned()),
    };
    let header =
        HeaderValue::try_from(format!("{BEARER}{token}")).or(Err("the `access_token` cannot stand in a header"))?;
    // Some servers write it as text.
    let seconds = answer["expires_in"].as_f64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
    let life = seconds.map_or(LONGEST_LIFE, |seconds| {
        Duration::try_from_secs_f64(seconds.min(LONGEST_LIFE.as_secs_f64())).unwrap_or_default()
    });
    Ok(Token { header, good_until: began + life - MARGIN.min(life / 4) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_concealed_whole_escaped_or_cut_off() {
        let said = ["not first1/second2.", r"not first1\/second2.", "not first1%2Fsecond2.", "not first1/sec"];

        assert_eq!(said.map(|text| conceal(text, "first1/second2")), ["not ….", r"not …\/….", "not …%2F….", "not …"]);
    }
}
