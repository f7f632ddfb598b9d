//! The HTTP client for addresses that the user chose: their application, and their sender.

use reqwest::{Certificate, Client, ClientBuilder, StatusCode, Url, redirect};
use serde::Deserialize;
use std::error::Error;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// Says what went wrong without the URL, which may hold a token.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ClientError(String);

impl From<reqwest::Error> for ClientError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self("no answer came in time".into());
        }
        let (what, error) =
            (if error.is_connect() { "cannot connect" } else { "the request failed" }, error.without_url());
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        Self(format!("{what}: {}", causes.last().unwrap_or(&error)))
    }
}

/// A client for the host of `url`. It trusts the system's authorities and Mozilla's, so that it also works in an image
/// that has none.
pub fn client_builder(url: &Url) -> ClientBuilder {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly with any C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().filter_map(|root| Certificate::from_der(root).ok());
    let builder = Client::builder()
        .user_agent(concat!("Hookstep/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .tls_certs_merge(roots);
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
