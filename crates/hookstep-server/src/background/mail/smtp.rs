//! Handing one message to the mail server.

use super::url::{Security, SmtpUrl};
use lettre::transport::smtp::authentication::DEFAULT_MECHANISMS;
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{Extension, MailBodyParameter, MailParameter};
use lettre::transport::smtp::{Error, client::AsyncSmtpConnection};
use lettre::{Address, Message};
use std::time::Duration;
use tokio::time::timeout;

const GOODBYE_WITHIN: Duration = Duration::from_secs(1);

pub(super) enum Unsent {
    /// This address will never take this message.
    Refused(String),
    Later(String),
}

/// Before an address is named, even a permanent refusal is of Hookstep's settings, which the operator can mend.
fn of_the_sender(error: Error) -> Unsent {
    Unsent::Later(error.to_string())
}

fn of_the_address(error: Error) -> Unsent {
    if error.is_permanent() { Unsent::Refused(error.to_string()) } else { Unsent::Later(error.to_string()) }
}

/// Goes step by step, since lettre's own transport does not say which step was refused.
pub(super) async fn send(url: &SmtpUrl, message: &Message) -> Result<(), Unsent> {
    let mut connection = connect(url).await?;
    let sent = hand_over(&mut connection, message).await;
    let _ = timeout(GOODBYE_WITHIN, connection.abort()).await;
    sent
}

async fn connect(url: &SmtpUrl) -> Result<AsyncSmtpConnection, Unsent> {
    let tls = if let Security::Tls(tls) = &url.security { Some(tls.clone()) } else { None };
    let connecting = AsyncSmtpConnection::connect_tokio1((&*url.host, url.port), None, &url.own_name, tls, None);
    let mut connection = connecting.await.map_err(of_the_sender)?;
    match &url.security {
        Security::StartTls { tls, .. } if connection.can_starttls() => {
            connection.starttls(tls.clone(), &url.own_name).await.map_err(of_the_sender)?;
        }
        Security::StartTls { is_required: true, .. } => {
            let advice = "use smtps://, or give --smtp-url `?tls=none` to send the mail and any password in the clear";
            return Err(Unsent::Later(format!("the mail server offers no STARTTLS; {advice}")));
        }
        Security::StartTls { .. } | Security::Tls(_) | Security::None => {}
    }
    if let Some(credentials) = &url.credentials {
        connection.auth(DEFAULT_MECHANISMS, credentials).await.map_err(of_the_sender)?;
    }
    Ok(connection)
}

async fn hand_over(connection: &mut AsyncSmtpConnection, message: &Message) -> Result<(), Unsent> {
    let (envelope, text) = (message.envelope(), message.formatted());
    let is_ascii = |address: &Address| address.to_string().is_ascii();
    let mut parameters = Vec::new();
    if !envelope.to().iter().chain(envelope.from()).all(is_ascii) {
        if !connection.server_info().supports_feature(Extension::SmtpUtfEight) {
            return Err(Unsent::Refused("the mail server takes only addresses in ASCII".into()));
        }
        parameters.extend([MailParameter::SmtpUtfEight, MailParameter::Body(MailBodyParameter::EightBitMime)]);
    }
    connection.command(Mail::new(envelope.from().cloned(), parameters)).await.map_err(of_the_sender)?;
    for address in envelope.to() {
        connection.command(Rcpt::new(address.clone(), Vec::new())).await.map_err(of_the_address)?;
    }
    connection.command(Data).await.map_err(of_the_address)?;
    connection.message(&text).await.map(drop).map_err(of_the_address)
}
