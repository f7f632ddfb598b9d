//! The flags for a webhook's `oauth2` and `tls`. Each group replaces all that is stored of it.

use crate::flags::{Hidden, trimmed};
use crate::input;
use crate::variables::{self, CLIENT_SECRET};
use serde::{Serialize, Serializer, ser::Error};

#[derive(clap::Args, Serialize)]
#[group(requires_all = ["token_url", "client_id"])]
pub(super) struct OAuth2 {
    /// Get an OAuth 2 token for each request from here
    #[arg(long, value_name = "URL", required = false, value_parser = trimmed::<String>)]
    token_url: String,

    /// For --token-url: the client's id
    #[arg(long, value_name = "ID", required = false, value_parser = trimmed::<String>)]
    client_id: String,

    /// For --token-url: the client's secret [default: HOOKSTEP_CLIENT_SECRET]
    #[arg(long, value_name = "SECRET", value_parser = Hidden(trimmed::<String>))]
    #[serde(serialize_with = "or_from_the_environment")]
    client_secret: Option<String>,

    /// For --token-url: the scope to ask for
    #[arg(long, value_parser = trimmed::<String>)]
    scope: Option<String>,

    /// For --token-url: the audience to ask for
    #[arg(long, value_parser = trimmed::<String>)]
    audience: Option<String>,

    /// For --token-url: where the id and the secret go [default: basic]
    #[arg(long, value_parser = ["basic", "body"])]
    client_auth: Option<String>,
}

#[derive(clap::Args, Serialize)]
pub(super) struct Tls {
    /// A certificate for mutual TLS, in PEM
    #[arg(long, value_name = "FILE", requires = "client_key", value_parser = input::text)]
    client_certificate: Option<String>,

    /// Its key, in PEM
    #[arg(long, value_name = "FILE", requires = "client_certificate", value_parser = input::text)]
    client_key: Option<String>,

    /// An authority to trust for this webhook alone, in PEM
    #[arg(long, value_name = "FILE", value_parser = input::text)]
    ca: Option<String>,
}

/// Were it the flag's own variable, setting it would make every other edit ask for `--token-url`.
fn or_from_the_environment<S: Serializer>(secret: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    let secret = match secret {
        Some(given) => Some(given.clone()),
        None => {
            variables::from_file(CLIENT_SECRET).map_err(S::Error::custom)?.or_else(|| variables::value(CLIENT_SECRET))
        }
    };
    secret
        .ok_or_else(|| S::Error::custom("--token-url needs HOOKSTEP_CLIENT_SECRET or --client-secret"))?
        .serialize(serializer)
}
