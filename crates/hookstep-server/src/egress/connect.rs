//! The address guard, and the only place that opens a connection to a receiver.

use super::{Connection, Deadline, Failure};
use hookstep_core::{Invalid, address::AddressPolicy, destination::Destination};
use hookstep_store::ErrorCode;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use std::{io, net::SocketAddr, sync::Arc, time::Duration};
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::TlsConnector;

/// How long one of a host's addresses may keep silent while there are others to try.
const NEXT_ADDRESS_AFTER: Duration = Duration::from_secs(2);

pub(super) struct Connector {
    policy: AddressPolicy,
    tls: TlsConnector,
}

impl Connector {
    pub(super) fn new(policy: AddressPolicy, extra_roots: &[CertificateDer<'static>]) -> Result<Self, rustls::Error> {
        let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
        extra_roots.iter().try_for_each(|root| roots.add(root.clone()))?;
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly with any C compiler")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self { policy, tls: Arc::new(config).into() })
    }

    /// The URL's addresses, if the rules allow every one of them.
    pub(super) async fn resolve(&self, url: &Destination, deadline: Deadline) -> Result<Vec<SocketAddr>, Failure> {
        let refused = |Invalid(cause)| Failure::Receiver(ErrorCode::AddressRefused, cause);
        self.policy.check_scheme(url).map_err(refused)?;
        let lookup = async { lookup_host((url.host(), url.port())).await.map_err(|error| Failure::dns(url, error)) };
        let addresses: Vec<_> = deadline.bound("result of the name lookup", lookup).await?.collect();
        self.policy.check_addresses(url.host(), addresses.iter().map(SocketAddr::ip)).map_err(refused)?;
        Ok(addresses)
    }

    /// Connects to the very addresses that were judged, so a second lookup cannot slip in another.
    pub(super) async fn connect(&self, url: &Destination, deadline: Deadline) -> Result<Connection, Failure> {
        let addresses = self.resolve(url, deadline).await?;
        let connect = async { connect_any(&addresses).await.map_err(|error| Failure::connect(url, error)) };
        let stream = deadline.bound("connection", connect).await?;
        if !url.is_https() {
            return Connection::over(stream).await;
        }
        let name = ServerName::try_from(url.host().to_owned());
        let name = name.map_err(|error| Failure::Receiver(ErrorCode::Tls, error.to_string()))?;
        let handshake = async { self.tls.connect(name, stream).await.map_err(Failure::handshake) };
        Connection::over(deadline.bound("TLS handshake", handshake).await?).await
    }
}

async fn connect_any(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let (last, others) = addresses.split_last().ok_or(io::ErrorKind::AddrNotAvailable)?;
    let stream = 'connected: {
        for address in others {
            if let Ok(Ok(stream)) = tokio::time::timeout(NEXT_ADDRESS_AFTER, TcpStream::connect(address)).await {
                break 'connected stream;
            }
        }
        TcpStream::connect(last).await?
    };
    stream.set_nodelay(true)?;
    Ok(stream)
}
