//! A URL taken apart into libpq's parameters. The driver's own parser knows only some, and lets none override another.

use crate::error::Result;
use hookstep_core::Invalid;
use percent_encoding::percent_decode_str;
use std::{collections::BTreeMap, str::FromStr};
use tokio_postgres::Config;

/// No message quotes a value: in a URL that is badly encoded, any may be part of the password.
#[derive(Default)]
pub(super) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    /// An empty value counts as none.
    pub(super) fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name).filter(|value| !value.is_empty())
    }

    /// Hands the driver all that have not been taken.
    pub(super) fn into_config(self) -> Result<Config, Invalid> {
        let mut settings = String::new();
        for (name, value) in self.0.iter().filter(|(_, value)| !value.is_empty()) {
            let Some(known_as) = for_driver(name, value)? else { continue };
            let setting = format!("{known_as}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"));
            setting.parse::<Config>().map_err(|_| Invalid(format!("the parameter {name} cannot have that value")))?;
            settings += &setting;
        }
        settings.parse().map_err(|error| Invalid(super::describe(&error)))
    }

    fn set(&mut self, name: &str, encoded: &str) -> Result<(), Invalid> {
        let value = percent_decode_str(encoded).decode_utf8();
        let value = value.map_err(|_| Invalid(format!("the {name} is not UTF-8 once decoded; write a % as %25")))?;
        self.0.insert(name.to_owned(), value.into_owned());
        Ok(())
    }
}

/// The driver's name for a parameter, or `None` if it asks for nothing that would be otherwise.
fn for_driver<'a>(name: &'a str, value: &str) -> Result<Option<&'a str>, Invalid> {
    let only = |allowed: &[&str]| match allowed.iter().any(|allowed| value.eq_ignore_ascii_case(allowed)) {
        true => Ok(None),
        false => Err(Invalid(format!("the parameter {name} can only be {}", allowed.join(" or ")))),
    };
    match name {
        "user"
        | "password"
        | "dbname"
        | "options"
        | "application_name"
        | "channel_binding"
        | "sslnegotiation"
        | "connect_timeout"
        | "tcp_user_timeout"
        | "keepalives"
        | "keepalives_idle"
        | "keepalives_interval"
        | "keepalives_retries"
        | "load_balance_hosts" => Ok(Some(name)),
        "keepalives_count" => Ok(Some("keepalives_retries")),
        "fallback_application_name" | "sslcompression" | "krbsrvname" | "gsslib" => Ok(None),
        "target_session_attrs" => only(&["primary", "read-write", "any"]),
        "gssencmode" => only(&["disable", "prefer"]),
        "client_encoding" => only(&["UTF8", "UTF-8", "auto"]),
        "sslcertmode" => only(&["disable", "allow"]),
        "sslsni" => only(&["1"]),
        "ssl_min_protocol_version" => only(&["TLSv1.2", "TLSv1.1", "TLSv1"]),
        "ssl_max_protocol_version" => only(&["TLSv1.3"]),
        _ => Err(Invalid(format!("the parameter {name} is not supported"))),
    }
}

impl FromStr for Parameters {
    type Err = Invalid;

    /// `postgres://[user[:password]@][host[:port],…][/dbname][?name=value&…]`
    fn from_str(url: &str) -> Result<Self, Invalid> {
        let rest = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://"));
        let rest = rest.ok_or_else(|| Invalid::new("write it like postgres://user:password@host/database"))?;
        let credentials = rest.split_once('@').filter(|(before, _)| !ends_in_a_value(before));
        let (credentials, rest) = credentials.unwrap_or(("", rest));
        let (user, password) = cut(credentials, ':');
        let (rest, query) = cut(rest, '?');
        let (hosts, dbname) = cut(rest, '/');
        if hosts.contains('@') {
            return Err(Invalid::new("write an @ in the user or the password as %40"));
        }
        let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(host_and_port).unzip();

        let mut parameters = Self::default();
        let (host, port) = (hosts.join(","), ports.join(","));
        for (name, value) in
            [("user", user), ("password", password), ("dbname", dbname), ("host", &host), ("port", &port)]
        {
            parameters.set(name, value)?;
        }
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=').ok_or_else(|| Invalid::new("write each parameter as name=value"))? {
                // JDBC's way to say it, which libpq takes too.
                ("ssl", "true") => parameters.set("sslmode", "require")?,
                (name, value) => parameters.set(name, value)?,
            }
        }
        Ok(parameters)
    }
}

/// Whether the text runs through a path and into a parameter's value, where an `@` ends no password.
fn ends_in_a_value(text: &str) -> bool {
    cut(cut(text, '/').1, '?').1.contains('=')
}

fn host_and_port(text: &str) -> (&str, &str) {
    match text.strip_prefix('[').and_then(|bracketed| bracketed.split_once(']')) {
        Some((address, port)) => (address, port.strip_prefix(':').unwrap_or(port)),
        None => cut(text, ':'),
    }
}

fn cut(text: &str, separator: char) -> (&str, &str) {
    text.split_once(separator).unwrap_or((text, ""))
}
