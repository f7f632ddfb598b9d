//! A PostgreSQL URL, and connecting to the primary among the hosts that it names.

use super::parameters::Parameters;
use super::tls::{self, Security};
use crate::error::{Error, OpenError, Result};
use futures_util::future::select_ok;
use hookstep_core::Invalid;
use std::{net::IpAddr, str::FromStr, time::Duration};
use tokio::time::{sleep, timeout};
use tokio_postgres::config::{SslMode, SslNegotiation, TargetSessionAttrs};
use tokio_postgres::{Client, Config, error::SqlState};
use tokio_postgres_rustls::MakeRustlsConnect;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// For each address of a host, so that a silent one leaves time for the next.
const ADDRESS_TIMEOUT: Duration = Duration::from_secs(2);
/// How long each host is tried before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(100);
const KEEPALIVE_AFTER: Duration = Duration::from_secs(30);
/// Where the packages of Linux distributions have PostgreSQL listen.
const SOCKET_FOLDER: &str = "/var/run/postgresql";

/// It has no `Display` and no `Debug`, and no error repeats it, since it holds a password.
#[derive(Clone)]
pub struct DatabaseUrl {
    /// At least one.
    hosts: Vec<Host>,
    timeout: Duration,
}

#[derive(Clone)]
struct Host {
    config: Config,
    tls: MakeRustlsConnect,
    /// Whether it must prove itself only because the URL has no `sslmode`.
    is_strict_by_default: bool,
}

impl DatabaseUrl {
    /// Under this `application_name`.
    pub(super) fn named(mut self, name: &str) -> Self {
        self.hosts.iter_mut().for_each(|host| _ = host.config.application_name(name));
        self
    }

    /// A new connection to a host that takes writes, driven by a task on the present runtime.
    pub async fn connect(&self) -> Result<Client> {
        self.race().await.map_err(|failure| Error::Unavailable(failure.cause))
    }

    /// The same for a process that is starting, which should give up if the URL itself is at fault.
    pub async fn connect_at_start(&self) -> Result<Client, OpenError> {
        self.race().await.map_err(|Failure { cause, is_lasting }| match is_lasting {
            true => OpenError::WrongUrl(cause),
            false => Error::Unavailable(cause).into(),
        })
    }

    async fn race(&self) -> Result<Client, Failure> {
        let mut failures = vec![Failure::default(); self.hosts.len()];
        let attempts = self.hosts.iter().zip(&mut failures).zip(0..).map(|((host, failure), place)| {
            Box::pin(async move {
                sleep(HEAD_START * place).await;
                host.connect(self.timeout).await.map_err(|failed| *failure = failed)
            })
        });
        let connected = select_ok(attempts).await.map(|(client, _)| client);
        connected.map_err(|()| match &failures[..] {
            [only] => only.clone(),
            several => {
                let numbered = several.iter().zip(1..).map(|(failure, at)| format!("host {at}: {}", failure.cause));
                let is_lasting = several.iter().all(|failure| failure.is_lasting);
                Failure { cause: Vec::from_iter(numbered).join("; "), is_lasting }
            }
        })
    }
}

#[derive(Clone, Default)]
struct Failure {
    cause: String,
    is_lasting: bool,
}

/// Whether the host answered, and it or its certificate does not go with the URL's user, password, database or TLS.
fn is_lasting(error: &tokio_postgres::Error) -> bool {
    const REFUSALS: [SqlState; 3] =
        [SqlState::INVALID_AUTHORIZATION_SPECIFICATION, SqlState::INVALID_PASSWORD, SqlState::INVALID_CATALOG_NAME];
    error.code().is_some_and(|code| REFUSALS.contains(code))
        || tls::is_untrusted(error)
        || ["password missing", "does not support TLS"].iter().any(|words| super::describe(error).ends_with(words))
}

impl Host {
    async fn connect(&self, within: Duration) -> Result<Client, Failure> {
        let connected = timeout(within, self.config.connect(self.tls.clone())).await;
        let late = |_| Failure { cause: "it did not take a connection in time".into(), is_lasting: false };
        let failed = |error| Failure { cause: self.explain(&error), is_lasting: is_lasting(&error) };
        let (client, connection) = connected.map_err(late)?.map_err(failed)?;
        tokio::spawn(connection);
        Ok(client)
    }

    fn explain(&self, error: &tokio_postgres::Error) -> String {
        let cause = tls::refusal(error).unwrap_or_else(|| super::describe(error));
        // The driver tells its kinds of error apart only in words.
        if !self.is_strict_by_default || !error.to_string().contains("TLS") {
            return cause;
        }
        format!(
            "{cause}. A URL without sslmode means verify-full: name the database's authority with sslrootcert=FILE, \
             or add sslmode=require to check no certificate, or sslmode=disable to use no TLS"
        )
    }
}

impl FromStr for DatabaseUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut parameters: Parameters = text.trim().parse()?;
        let places = places(&mut parameters)?;
        let (mode, roots) = (parameters.take("sslmode"), parameters.take("sslrootcert"));
        let mut shared = parameters.into_config()?;
        // Also for a reader: a standby or a demoted primary would show it a past that nothing tells it of.
        shared.target_session_attrs(TargetSessionAttrs::ReadWrite);
        if shared.get_keepalives_idle() == Config::new().get_keepalives_idle() {
            shared.keepalives_idle(KEEPALIVE_AFTER);
        }
        let timeout = shared.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        shared.connect_timeout(ADDRESS_TIMEOUT.max(timeout / 2));

        let host = |place: Place| {
            let security = Security::of(mode.as_deref(), roots.as_deref(), place.reach())?;
            if shared.get_ssl_negotiation() == SslNegotiation::Direct && security.mode == SslMode::Prefer {
                return Err(Invalid::new("sslnegotiation=direct needs sslmode=require, verify-ca or verify-full"));
            }
            let mut config = shared.clone();
            config.host(&place.name).port(place.port).ssl_mode(security.mode);
            if let Some(address) = place.address {
                config.hostaddr(address);
            }
            let tls = MakeRustlsConnect::new(tls::config(security.check, roots.as_deref())?);
            Ok(Host { config, tls, is_strict_by_default: mode.is_none() && security.mode == SslMode::Require })
        };
        Ok(Self { hosts: places.into_iter().map(host).collect::<Result<_, _>>()?, timeout })
    }
}

/// Where one host is.
struct Place {
    /// What its certificate must be for, or the folder of its socket.
    name: String,
    /// Stands in for looking the name up.
    address: Option<IpAddr>,
    port: u16,
}

impl Place {
    fn reach(&self) -> tls::Reach {
        match self.address.or_else(|| self.name.parse().ok()) {
            Some(address) if address.to_canonical().is_loopback() => tls::Reach::Loopback,
            None if self.name.eq_ignore_ascii_case("localhost") => tls::Reach::Loopback,
            None if self.name.starts_with('/') => tls::Reach::Socket,
            _ => tls::Reach::Network,
        }
    }
}

/// Pairs the lists `host`, `hostaddr` and `port`. One port serves every host.
fn places(parameters: &mut Parameters) -> Result<Vec<Place>, Invalid> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|name| parameters.take(name).unwrap_or_default());
    let [names, addresses, ports] = [&names, &addresses, &ports].map(|list| Vec::from_iter(list.split(',')));
    let count = names.len().max(addresses.len());
    if [&names, &addresses].iter().any(|list| list.len() != count && **list != [""]) {
        return Err(Invalid::new("host and hostaddr must list the same number of hosts"));
    }
    if ports.len() != count && ports.len() != 1 {
        return Err(Invalid::new("port must list one port, or one for each host"));
    }
    let place = |at: usize| {
        let [name, address, port] = [&names, &addresses, &ports].map(|list| list.get(at).unwrap_or(&list[0]).trim());
        let port = if port.is_empty() { Ok(5432) } else { port.parse() };
        let parsed = (!address.is_empty()).then(|| address.parse()).transpose();
        Ok(Place {
            name: [name, address].into_iter().find(|given| !given.is_empty()).unwrap_or(SOCKET_FOLDER).to_owned(),
            address: parsed.map_err(|_| Invalid::new("hostaddr must be an IP address"))?,
            port: port.map_err(|_| Invalid::new("port must be a number up to 65535"))?,
        })
    };
    (0..count).map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio_postgres::config::Host::{Tcp, Unix};

    fn configs(url: &str) -> Vec<Config> {
        url.parse::<DatabaseUrl>().unwrap().hosts.into_iter().map(|host| host.config).collect()
    }

    #[test]
    fn a_question_mark_in_a_password_or_a_value_hides_no_parameter() {
        let config = &configs("postgres://me:why?@localhost/hooks?sslmode=verify-full&application_name=who?")[0];

        assert_eq!(config.get_ssl_mode(), SslMode::Require);
        assert_eq!((config.get_password(), config.get_application_name()), (Some(&b"why?"[..]), Some("who?")));
    }

    #[test]
    fn an_at_sign_in_a_parameter_and_a_slash_in_a_password_are_no_separators() {
        let config = &configs("postgres://db/hooks?user=me@corp&password=it's%20%5C")[0];
        assert_eq!((config.get_user(), config.get_password()), (Some("me@corp"), Some(&br"it's \"[..])));

        let config = &configs("postgres://me:a/b+c=@db/hooks")[0];
        assert_eq!((config.get_password(), config.get_dbname()), (Some(&b"a/b+c="[..]), Some("hooks")));
    }

    #[test]
    fn hosts_and_ports_pair_up_and_a_parameter_overrides_the_rest_of_the_url() {
        let tcp = |name: &str, port| (Tcp(name.into()), port);
        let cases = [
            ("postgres://a,[::1]:6/db", vec![tcp("a", 5432), tcp("::1", 6)]),
            ("postgres:///db?host=a,b&port=6", vec![tcp("a", 6), tcp("b", 6)]),
            ("postgres://a:5/db?host=b&port=6", vec![tcp("b", 6)]),
            ("postgres://:6/db?hostaddr=127.0.0.1,::1", vec![tcp("127.0.0.1", 6), tcp("::1", 6)]),
            ("postgres://%2Frun%2Fpg/db", vec![(Unix("/run/pg".into()), 5432)]),
            ("postgresql:///db", vec![(Unix(SOCKET_FOLDER.into()), 5432)]),
        ];
        for (url, expected) in cases {
            let place = |config: &Config| (config.get_hosts()[0].clone(), config.get_ports()[0]);
            assert_eq!(Vec::from_iter(configs(url).iter().map(place)), expected, "{url}");
        }
    }

    #[test]
    fn without_sslmode_only_loopback_and_sockets_go_unverified() {
        let cases = [
            ("db.example.com/db", &[true][..]),
            ("10.0.0.5/db", &[true]),
            ("[2001:db8::1]/db", &[true]),
            ("localhost.example.com/db", &[true]),
            ("localhost/db?hostaddr=10.0.0.5", &[true]),
            ("localhost/db?host=db", &[true]),
            ("localhost,db/db", &[false, true]),
            ("LOCALHOST,127.8.0.1,[::1],[::ffff:127.0.0.1]/db", &[false; 4]),
            ("db/db?hostaddr=127.0.0.1", &[false]),
            ("/db?host=/run/postgresql", &[false]),
            ("db/db?sslmode=disable", &[false]),
        ];
        for (url, expected) in cases {
            let hosts = format!("postgres://{url}").parse::<DatabaseUrl>().unwrap().hosts;
            assert_eq!(Vec::from_iter(hosts.iter().map(|host| host.is_strict_by_default)), expected, "{url}");
        }
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_name_and_without_the_password() {
        let cases = [
            ("db/db?gssencmode=require", "gssencmode"),
            ("db/db?target_session_attrs=standby", "target_session_attrs"),
            ("db/db?sslcert=me.pem", "sslcert"),
            ("db/db?keepalives_count=many", "keepalives_count"),
            ("db/db?sslmode=prefer&sslrootcert=system", "sslrootcert"),
            ("localhost/db?sslnegotiation=direct", "sslnegotiation"),
            ("a,b/db?port=1,2,3", "port"),
            ("a,b/db?hostaddr=127.0.0.1", "hostaddr"),
            ("hunter2@db/db", "%40"),
        ];
        for (url, name) in cases {
            let refusal = format!("postgres://me:hunter2@{url}").parse::<DatabaseUrl>().err().unwrap().to_string();
            assert!(refusal.contains(name) && !refusal.contains("hunter2"), "{url}: {refusal}");
        }
    }
}
