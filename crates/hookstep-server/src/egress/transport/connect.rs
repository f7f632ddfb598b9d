//! The address guard, and the only place that opens a connection to a receiver.

use super::{Deadline, race, tls};
use crate::egress::failure::Failure;
use crate::egress::transport::TransportConfig;
use crate::egress::transport::connection::Connection;
use crate::egress::transport::lookup::Resolver;
use crate::egress::transport::proxy::Proxy;
use hookstep_core::id::OrgKey;
use hookstep_core::{Invalid, address::AddressPolicy, destination::Destination};
use hookstep_store::ErrorCode;
use ipnet::IpNet;
use rustls::pki_types::{CertificateDer, ServerName};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;

/// A webhook's organisation, and the ranges that are open to it alone.
pub(in crate::egress) type Owner<'a> = (OrgKey, &'a [IpNet]);

pub(super) struct Connector {
    resolver: Resolver,
    policy: AddressPolicy,
    proxy: Option<Proxy>,
    tls: TlsConnector,
    pub extra_roots: Vec<CertificateDer<'static>>,
}

impl Connector {
    pub(super) fn new(config: TransportConfig) -> Result<Self, rustls::Error> {
        let tls = Arc::new(tls::config(&config.extra_roots, None)?).into();
        Ok(Self {
            resolver: Resolver::new(config.max_connections),
            policy: config.addresses,
            proxy: config.proxy,
            tls,
            extra_roots: config.extra_roots,
        })
    }

    /// The URL's addresses, if the rules allow every one of them. `None` for a name that is left to the proxy.
    pub(super) async fn resolve(
        &self,
        url: &Destination,
        (org, opened): Owner<'_>,
        deadline: Deadline,
    ) -> Result<Option<Vec<SocketAddr>>, Failure> {
        let refused = |Invalid(cause)| Failure::Receiver(ErrorCode::AddressRefused, cause);
        self.policy.check_scheme(url).map_err(refused)?;
        if self.proxy.as_ref().is_some_and(|proxy| proxy.resolves) && url.host().parse::<IpAddr>().is_err() {
            return Ok(None);
        }
        let addresses = deadline.bound("result of the name lookup", self.resolver.look_up(org, url)).await?;
        self.policy.check_addresses(url.host(), addresses.iter().map(SocketAddr::ip), opened).map_err(refused)?;
        Ok(Some(addresses))
    }

    /// Connects to the very addresses that were judged, so a second lookup cannot slip in another.
    pub(super) async fn connect(
        &self,
        url: &Destination,
        owner: Owner<'_>,
        own_tls: Option<&TlsConnector>,
        deadline: Deadline,
    ) -> Result<Connection, Failure> {
        let (addresses, tls) = (self.resolve(url, owner, deadline).await?, own_tls.unwrap_or(&self.tls));
        let Some(proxy) = &self.proxy else {
            let stream =
                deadline.bound("connection", race::dial(addresses.unwrap_or_default(), url.authority())).await?;
            return Self::secure(tls, stream, url, deadline).await;
        };
        let places = match addresses {
            Some(addresses) => race::interleave(addresses).iter().map(SocketAddr::to_string).collect(),
            None => vec![format!("{}:{}", url.host(), url.port())],
        };
        let tunnel = race::first_that_connects(places, |place| async move { proxy.tunnel(&place).await });
        Self::secure(tls, deadline.bound("tunnel", tunnel).await?, url, deadline).await
    }

    async fn secure(
        tls: &TlsConnector,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        url: &Destination,
        deadline: Deadline,
    ) -> Result<Connection, Failure> {
        if !url.is_https() {
            return Connection::over(stream).await;
        }
        let name = ServerName::try_from(url.host().to_owned());
        let cause = || format!("no certificate can be for the name {}", url.host());
        let name = name.map_err(|_| Failure::Receiver(ErrorCode::Tls, cause()))?;
        let handshake = async { tls.connect(name, stream).await.map_err(Failure::handshake) };
        Connection::over(deadline.bound("TLS handshake", handshake).await?).await
    }
}
