//! The mail server's URL. No error repeats a part that may be its password.

use hookstep_core::Invalid;
use lettre::transport::smtp::{SMTP_PORT, SUBMISSION_PORT, SUBMISSIONS_PORT};
use lettre::transport::smtp::{authentication::Credentials, client::TlsParameters, extension::ClientId};
use percent_encoding::percent_decode_str;
use std::str::FromStr;
use url::{Host, Position, Url};

#[derive(Clone)]
pub struct SmtpUrl {
    /// A name in ASCII, or an IP address without brackets.
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) security: Security,
    pub(super) credentials: Option<Credentials>,
    /// What Hookstep greets the server as: the URL's path, or this machine's name.
    pub(super) own_name: ClientId,
}

#[derive(Clone)]
pub(super) enum Security {
    None,
    Tls(TlsParameters),
    StartTls { tls: TlsParameters, is_required: bool },
}

fn malformed() -> Invalid {
    Invalid::new(
        "write it like smtps://user:password@host or smtp://host:587?tls=required, and percent-encode the password",
    )
}

impl FromStr for SmtpUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let url = Url::parse(text).map_err(|_| malformed())?;
        // A bare `/`, `?` or `#` in a password ends the host early.
        if url[Position::BeforePath..].contains(['@', '#']) {
            return Err(malformed());
        }
        let host = match url.host_str().and_then(|host| Host::parse(host).ok()).ok_or_else(malformed)? {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        };
        let credentials = credentials(&url)?;
        let tls = || TlsParameters::new(host.clone()).map_err(|error| Invalid(error.to_string()));
        let start_tls = |is_required| tls().map(|tls| Security::StartTls { tls, is_required });
        let (security, usual_port) = match (url.scheme(), tls_parameter(&url)?.as_deref()) {
            ("smtps", None | Some("required")) => (Security::Tls(tls()?), SUBMISSIONS_PORT),
            ("smtps", Some(_)) => return Err(Invalid::new("smtps:// always uses TLS; remove `tls`, or use smtp://")),
            ("smtp", None) if credentials.is_some() => (start_tls(true)?, SMTP_PORT),
            ("smtp", None | Some("none")) => (Security::None, SMTP_PORT),
            ("smtp", Some("required")) => (start_tls(true)?, SUBMISSION_PORT),
            ("smtp", Some("opportunistic")) => (start_tls(credentials.is_some())?, SUBMISSION_PORT),
            ("smtp", Some(_)) => return Err(Invalid::new("`tls` must be required, opportunistic or none")),
            _ => return Err(malformed()),
        };
        let own_name = match url.path().trim_matches('/') {
            "" => ClientId::default(),
            name => ClientId::Domain(name.into()),
        };
        Ok(Self { host, port: url.port().unwrap_or(usual_port), security, credentials, own_name })
    }
}

fn credentials(url: &Url) -> Result<Option<Credentials>, Invalid> {
    let decode = |text| percent_decode_str(text).decode_utf8().map(String::from).map_err(|_| malformed());
    match (url.username(), url.password()) {
        ("", None) => Ok(None),
        (_, None) => Err(Invalid::new("has a user but no password; give both, or neither")),
        (user, Some(password)) => Ok(Some(Credentials::new(decode(user)?, decode(password)?))),
    }
}

fn tls_parameter(url: &Url) -> Result<Option<String>, Invalid> {
    let mut tls = None;
    for (name, value) in url.query_pairs() {
        if name != "tls" {
            return Err(Invalid(format!(
                "has the unknown parameter `{name}`; the only one is `tls`, as in ?tls=required"
            )));
        }
        if tls.replace(value.into_owned()).is_some() {
            return Err(Invalid::new("has `tls` twice"));
        }
    }
    Ok(tls)
}
