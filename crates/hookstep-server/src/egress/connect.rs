//! The address guard, and the only place that opens a connection to a receiver.

use super::{Connection, Deadline, Failure, Proxy};
use crate::Config;
use futures_util::{StreamExt, stream::FuturesUnordered};
use hookstep_core::{Invalid, address::AddressPolicy, destination::Destination};
use hookstep_store::ErrorCode;
use ipnet::IpNet;
use rustls::{ClientConfig, RootCertStore, pki_types::ServerName};
use std::net::{IpAddr, SocketAddr};
use std::{sync::Arc, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

/// How long one of a host's addresses may keep silent before the next is tried as well.
const NEXT_ADDRESS_AFTER: Duration = Duration::from_secs(2);

pub(super) struct Connector {
    policy: AddressPolicy,
    proxy: Option<Proxy>,
    tls: TlsConnector,
}

impl Connector {
    pub(super) fn new(config: &Config) -> Result<Self, rustls::Error> {
        let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
        config.extra_roots.iter().try_for_each(|root| roots.add(root.clone()))?;
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly with any C compiler")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self { policy: config.addresses.clone(), proxy: config.proxy.clone(), tls: Arc::new(tls).into() })
    }

    /// The URL's addresses, if the rules allow every one of them. `None` for a name that is left to the proxy.
    ///
    /// `opened` are the ranges that are open to the webhook's organisation alone.
    pub(super) async fn resolve(
        &self,
        url: &Destination,
        opened: &[IpNet],
        deadline: Deadline,
    ) -> Result<Option<Vec<SocketAddr>>, Failure> {
        let refused = |Invalid(cause)| Failure::Receiver(ErrorCode::AddressRefused, cause);
        self.policy.check_scheme(url).map_err(refused)?;
        if self.proxy.as_ref().is_some_and(|proxy| proxy.resolves) && url.host().parse::<IpAddr>().is_err() {
            return Ok(None);
        }
        let lookup = async { lookup_host((url.host(), url.port())).await.map_err(|error| Failure::dns(url, error)) };
        let addresses: Vec<_> = deadline.bound("result of the name lookup", lookup).await?.collect();
        self.policy.check_addresses(url.host(), addresses.iter().map(SocketAddr::ip), opened).map_err(refused)?;
        Ok(Some(addresses))
    }

    /// Connects to the very addresses that were judged, so a second lookup cannot slip in another.
    pub(super) async fn connect(
        &self,
        url: &Destination,
        opened: &[IpNet],
        deadline: Deadline,
    ) -> Result<Connection, Failure> {
        let addresses = self.resolve(url, opened, deadline).await?;
        let Some(proxy) = &self.proxy else {
            let connect = |address| async move {
                let stream =
                    TcpStream::connect(address).await.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
                stream.map_err(|error| Failure::connect(url.authority(), error))
            };
            let stream =
                deadline.bound("connection", first_that_connects(addresses.unwrap_or_default(), connect)).await?;
            return self.secure(stream, url, deadline).await;
        };
        let places = match addresses {
            Some(addresses) => addresses.iter().map(SocketAddr::to_string).collect(),
            None => vec![format!("{}:{}", url.host(), url.port())],
        };
        let tunnel = first_that_connects(places, |place| async move { proxy.tunnel(&place).await });
        self.secure(deadline.bound("tunnel", tunnel).await?, url, deadline).await
    }

    async fn secure(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        url: &Destination,
        deadline: Deadline,
    ) -> Result<Connection, Failure> {
        if !url.is_https() {
            return Connection::over(stream).await;
        }
        let name = ServerName::try_from(url.host().to_owned());
        let name = name.map_err(|error| Failure::Receiver(ErrorCode::Tls, error.to_string()))?;
        let handshake = async { self.tls.connect(name, stream).await.map_err(Failure::handshake) };
        Connection::over(deadline.bound("TLS handshake", handshake).await?).await
    }
}

/// Tries the next place whenever one fails or keeps silent, and takes whichever answers first.
async fn first_that_connects<Place, Stream, Connecting: Future<Output = Result<Stream, Failure>>>(
    places: Vec<Place>,
    connect: impl Fn(Place) -> Connecting,
) -> Result<Stream, Failure> {
    let (mut untried, mut tries, mut first_failure) = (places.into_iter(), FuturesUnordered::new(), None);
    loop {
        tries.extend(untried.next().map(&connect));
        match timeout(NEXT_ADDRESS_AFTER, tries.next()).await {
            Ok(Some(Ok(stream))) => return Ok(stream),
            Ok(Some(Err(failure))) => _ = first_failure.get_or_insert(failure),
            Ok(None) => break,
            Err(_silence) => {}
        }
    }
    Err(first_failure.unwrap_or_else(|| Failure::Receiver(ErrorCode::Dns, "the host has no address".into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The winner's name, or the failure's. `slow` answers only once `unroutable` has been tried.
    async fn race(places: [&'static str; 2]) -> Result<&'static str, String> {
        let tried = tokio::sync::Notify::new();
        let connect = async |place: &'static str| {
            match place {
                "slow" => {
                    tried.notified().await;
                    return Ok(place);
                }
                "unroutable" => tried.notify_one(),
                _ => {}
            }
            Err(Failure::Receiver(ErrorCode::Connect, place.into()))
        };
        first_that_connects(places.to_vec(), connect).await.map_err(|failure| match failure {
            Failure::Receiver(_, name) => name,
            Failure::Local(_) => unreachable!(),
        })
    }

    #[tokio::test]
    async fn a_slow_address_stays_in_the_race_and_the_first_failure_is_told() {
        assert_eq!(race(["slow", "unroutable"]).await, Ok("slow"));
        assert_eq!(race(["refusing", "unroutable"]).await, Err("refusing".into()));
    }
}
