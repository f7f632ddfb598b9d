//! A PostgreSQL URL, and connecting to it with the TLS that its `sslmode` asks for.

use super::tls::{self, Check};
use crate::{Error, Result};
use hookstep_core::Invalid;
use percent_encoding::percent_decode_str;
use std::{str::FromStr, time::Duration};
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);

/// It has no `Display` and no `Debug`, and no error repeats it, since it holds a password.
#[derive(Clone)]
pub struct DatabaseUrl {
    config: Box<Config>,
    tls: MakeRustlsConnect,
}

impl DatabaseUrl {
    /// Under this `application_name`.
    pub(super) fn named(mut self, name: &str) -> Self {
        self.config.application_name(name);
        self
    }

    /// A new connection, driven by a task on the present runtime.
    pub async fn connect(&self) -> Result<Client> {
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, self.config.connect(self.tls.clone())).await;
        let (client, connection) =
            connected.map_err(|_| Error::unavailable("it did not take a connection in time"))??;
        tokio::spawn(connection);
        Ok(client)
    }
}

impl FromStr for DatabaseUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        if !text.starts_with("postgres://") && !text.starts_with("postgresql://") {
            return Err(Invalid::new("write it like postgres://user:password@host/database"));
        }
        // The driver knows neither `sslrootcert` nor the modes that verify, so both parameters are read here.
        let host_at = text.find('@').unwrap_or(0);
        let query_at = text.match_indices('?').map(|(at, _)| at).find(|&at| at > host_at);
        let (base, query) = query_at.map_or((text, ""), |at| (&text[..at], &text[at + 1..]));
        let (mut mode, mut roots, mut others) = ("prefer", None, Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", path)) => roots = Some(percent_decode_str(path).decode_utf8_lossy()),
                _ => others.push(parameter),
            }
        }
        let (ssl_mode, check) = match mode {
            "disable" => (SslMode::Disable, Check::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
            "require" if roots.is_none() => (SslMode::Require, Check::Nothing),
            "require" | "verify-ca" if roots.as_deref().is_some_and(|roots| roots != "system") => {
                (SslMode::Require, Check::Issuer)
            }
            // Anyone can get a certificate from a public authority, so with those the name is always checked.
            "require" | "verify-ca" | "verify-full" => (SslMode::Require, Check::IssuerAndName),
            _ => return Err(Invalid::new("sslmode must be disable, allow, prefer, require, verify-ca or verify-full")),
        };

        let separator = if others.is_empty() { "" } else { "?" };
        let config = format!("{base}{separator}{}", others.join("&")).parse::<Config>();
        let mut config = config.map_err(|error| Invalid(super::describe(&error)))?;
        config.ssl_mode(ssl_mode).keepalives_idle(Duration::from_secs(30));
        let tls = tls::config(check, roots.as_deref().filter(|&roots| roots != "system"))?;
        Ok(Self { config: Box::new(config), tls: MakeRustlsConnect::new(tls) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_mark_in_a_password_or_a_value_hides_no_parameter() {
        let url: DatabaseUrl = "postgres://me:why?@db/hooks?sslmode=verify-full&application_name=who?".parse().unwrap();

        assert_eq!(url.config.get_ssl_mode(), SslMode::Require);
        assert_eq!((url.config.get_password(), url.config.get_application_name()), (Some(&b"why?"[..]), Some("who?")));
    }
}
