//! A webhook's URL, split into where to connect and what to ask for.

use crate::{Invalid, text::check_length};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use std::str::FromStr;
use url::{Host, Position, Url};

/// What cannot stand in a request line. Everything else is sent as it was registered.
const UNSENDABLE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// No error repeats the URL, which may hold a password or a token.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BadUrl {
    #[error(transparent)]
    Malformed(#[from] Invalid),
    /// A URL, but not of a kind that deliveries go to.
    #[error("{0}")]
    Refused(&'static str),
}

#[derive(Clone, PartialEq, Eq)]
pub struct Destination {
    text: String,
    https: bool,
    host: String,
    port: u16,
    authority: String,
    target: String,
}

impl Destination {
    pub const MAX_CHARS: usize = 2048;

    /// The URL as it was registered.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_https(&self) -> bool {
        self.https
    }

    /// A name in ASCII, or an IP address without brackets.
    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The value of the `Host` header.
    pub fn authority(&self) -> &str {
        &self.authority
    }

    /// The path and query.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The scheme, host and port: all that may be shown to those who cannot read webhooks.
    pub fn origin(&self) -> String {
        format!("{}://{}", if self.https { "https" } else { "http" }, self.authority)
    }

    /// Takes the path and query out of a receiver's words, which often repeat them, as in `Cannot POST /hook`.
    pub fn conceal(&self, text: &str) -> String {
        /// A shorter part is more likely a word than a token.
        const TOKEN_BYTES: usize = 8;
        let path = self.target.split_once('?').map_or(&*self.target, |(path, _query)| path);
        let wholes = [&*self.target, path].into_iter().filter(|&whole| whole != "/");
        let parts = self.target.split(['/', '?', '&', '=', ';']).filter(|part| part.len() >= TOKEN_BYTES);
        wholes.chain(parts).fold(text.to_owned(), |text, secret| text.replace(secret, "…"))
    }
}

/// Takes any `user:password@` out of a URL, and gives the value of `Authorization` that stands for it.
pub fn split_login(url: &str) -> (String, Option<String>) {
    let split = || {
        let (scheme, rest) = url.split_once("://")?;
        let (login, _) = rest.split(['/', '?', '#']).next()?.rsplit_once('@')?;
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let plain = Vec::from_iter(percent_decode_str(user).chain(*b":").chain(percent_decode_str(password)));
        let header = (plain != b":").then(|| format!("Basic {}", BASE64_STANDARD.encode(plain)));
        Some((format!("{scheme}://{}", rest.get(login.len() + 1..)?), header))
    };
    split().unwrap_or_else(|| (url.to_owned(), None))
}

impl FromStr for Destination {
    type Err = BadUrl;

    fn from_str(text: &str) -> Result<Self, BadUrl> {
        let text = text.trim();
        check_length(text, 1, Self::MAX_CHARS)?;
        if text.contains(char::is_control) {
            return Err(Invalid::new("must not hold a line end or another control character").into());
        }
        let not_http = || BadUrl::Refused("must start with https:// and a host");
        let (scheme, rest) = text.split_once("://").ok_or_else(not_http)?;
        let (authority, target) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        if authority.contains('@') {
            return Err(BadUrl::Refused("must not hold a user name or password"));
        }
        let https = scheme.eq_ignore_ascii_case("https");
        if !(https || scheme.eq_ignore_ascii_case("http")) || authority.is_empty() || authority.contains('\\') {
            return Err(not_http());
        }

        // `Url` gives the host its one true form, but it would also tidy the path and query, so those are cut from the text.
        let url = Url::parse(text).map_err(|error| Invalid(format!("is not a URL: {error}")))?;
        let host = match url.host().ok_or_else(not_http)? {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        };
        let target = target.split_once('#').map_or(target, |(target, _fragment)| target);
        let root = if target.starts_with('/') { "" } else { "/" };
        Ok(Self {
            text: text.to_owned(),
            https,
            host,
            port: url.port_or_known_default().ok_or_else(not_http)?,
            authority: url[Position::BeforeHost..Position::AfterPort].to_owned(),
            target: format!("{root}{}", utf8_percent_encode(target, UNSENDABLE)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Destination {
        text.parse().unwrap()
    }

    #[test]
    fn a_login_leaves_the_url_and_an_at_sign_after_the_host_is_none() {
        assert_eq!(
            split_login("https://a%40b:p@ss@h/x@y"),
            ("https://h/x@y".into(), Some("Basic YUBiOnBAc3M=".into()))
        );
        assert_eq!(split_login("https://h?to=a@b"), ("https://h?to=a@b".into(), None));
    }

    #[test]
    fn the_path_and_query_stay_as_registered() {
        for target in ["/hook?k=a%3Ab&k=2&e=", "/a/../b//c?q='x'", "/%7e?", "/a?b=[1]|{2}"] {
            assert_eq!(parse(&format!("https://example.com{target}#top")).target(), target);
        }
        assert_eq!(parse("https://example.com?a=1").target(), "/?a=1");
    }

    #[test]
    fn only_what_a_request_line_cannot_hold_is_escaped() {
        assert_eq!(parse("https://example.com/zażółć a").target(), "/za%C5%BC%C3%B3%C5%82%C4%87%20a");
    }

    #[test]
    fn every_spelling_of_a_host_comes_to_the_one_that_is_judged() {
        assert_eq!(parse("http://0x7f.1/").host(), "127.0.0.1");
        assert_eq!(parse("HTTPS://Bücher.example:443/").authority(), "xn--bcher-kva.example");
        let v6 = parse(" https://[0::1]:8443/\r\n");
        assert_eq!((v6.host(), v6.port(), v6.authority()), ("::1", 8443, "[::1]:8443"));
    }

    #[test]
    fn a_url_that_could_be_read_two_ways_is_refused() {
        for text in
            ["example.com", "ftp://a/", "https:///a", "https:a", "https://a\\b/", "https://a/\nb", "https://@a/"]
        {
            assert!(text.parse::<Destination>().is_err(), "{text}");
        }
    }
}
