//! The HTTP client for addresses that the user chose: their application, and their sender.

use hookstep_core::retry;
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Certificate, Client, ClientBuilder, StatusCode, Url, redirect};
use rustls::crypto::CryptoProvider;
use serde::Deserialize;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::{error::Error, fmt, io, time::Duration};

pub(crate) const USER_AGENT: &str = concat!("Hookstep/", env!("CARGO_PKG_VERSION"));

/// Says what went wrong without the URL, which may hold a token.
#[derive(Debug, thiserror::Error)]
#[error("{text}")]
pub struct ClientError {
    text: String,
    is_refused: bool,
}

impl ClientError {
    /// Names the innermost cause, since the outer ones only repeat that something failed.
    pub(crate) fn of(what: &str, error: &(dyn Error + 'static)) -> Self {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        let mut kinds = causes.clone().filter_map(|cause| cause.downcast_ref().map(io::Error::kind));
        let is_refused = kinds.any(|kind| kind == io::ErrorKind::ConnectionRefused);
        let cause = hookstep_core::tls::explain_cause(error, "the server");
        Self {
            text: format!("{what}: {}", cause.unwrap_or_else(|| causes.last().unwrap_or(error).to_string())),
            is_refused,
        }
    }

    pub(crate) fn timeout() -> Self {
        Self { text: "no answer came in time".into(), is_refused: false }
    }

    /// Whether nothing listens at the port.
    pub fn is_refused(&self) -> bool {
        self.is_refused
    }
}

impl From<reqwest::Error> for ClientError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::timeout();
        }
        Self::of(if error.is_connect() { "cannot connect" } else { "the request failed" }, &error.without_url())
    }
}

/// The head of an answer, as a person should read it.
pub struct Answer {
    pub status: StatusCode,
    pub(crate) retry_after: Duration,
    /// Without its credentials and query, which may hold a token.
    redirect: Option<String>,
}

impl Answer {
    pub(crate) fn new(asked: &Url, status: StatusCode, headers: &HeaderMap) -> Self {
        let location = headers.get(LOCATION).filter(|_| status.is_redirection());
        let target = location.and_then(|location| asked.join(&String::from_utf8_lossy(location.as_bytes())).ok());
        Self {
            status,
            retry_after: retry_after(headers).unwrap_or_default(),
            redirect: target.map(|url| format!("{}{:.200}", url.origin().ascii_serialization(), url.path())),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status.canonical_reason() {
            Some(reason) => write!(f, "{} {reason}", self.status.as_str())?,
            None => f.write_str(self.status.as_str())?,
        }
        self.redirect.iter().try_for_each(|target| write!(f, " to {target}, and redirects are not followed"))
    }
}

/// The wait that an answer asks for.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    retry::retry_after(headers.get(RETRY_AFTER)?.to_str().ok()?, crate::now())
}

pub fn crypto_provider() -> CryptoProvider {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly with any C compiler")]
    rustls::crypto::ring::default_provider()
}

/// A client for the host of `url`. It trusts the system's authorities and Mozilla's, so that it also works in an image
/// that has none.
pub fn client_builder(url: &Url) -> ClientBuilder {
    let _ = crypto_provider().install_default();
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().filter_map(|root| Certificate::from_der(root).ok());
    let builder = Client::builder().user_agent(USER_AGENT).redirect(redirect::Policy::none()).tls_certs_merge(roots);
    match loopback(url) {
        // A proxy would read the key, and then call its own loopback.
        Some(addresses) => builder.no_proxy().resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses),
        None => builder,
    }
}

/// The addresses of `url`, if its host is this machine. RFC 6761 gives `localhost` all the names below it, though few
/// resolvers know them.
pub(crate) fn loopback(url: &Url) -> Option<Vec<SocketAddr>> {
    let (host, port) = (url.host_str()?, url.port_or_known_default()?);
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        let is_here = address.to_canonical().is_loopback() || address.is_unspecified();
        return is_here.then(|| vec![(address, port).into()]);
    }
    let is_here = host.trim_end_matches('.').rsplit('.').next() == Some("localhost");
    is_here.then(|| vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()])
}

/// A status, with the `detail` of the body if that is a problem.
pub fn explain_refusal(status: StatusCode, body: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Problem {
        detail: String,
    }
    match serde_json::from_slice(body) {
        // It may quote what was sent, and a terminal would obey the control characters.
        Ok(Problem { detail }) => format!("{status}: {}", detail.replace(char::is_control, " ")),
        Err(_) => status.to_string(),
    }
}
