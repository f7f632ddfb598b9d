//! Mail to an organisation's admins, sent from the store's queue by a task that no delivery waits for.

mod letter;

use crate::ops::App;
use hookstep_store::{Mail, Result, now};
use lettre::message::Mailbox;
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use std::{sync::Arc, time::Duration};
use tokio::time::{Instant, timeout, timeout_at};

/// One try, for all of a mail's addresses.
const TRY_FOR: Duration = Duration::from_secs(20);
const LEASE: Duration = Duration::from_secs(25);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub struct Smtp {
    pub transport: AsyncSmtpTransport<Tokio1Executor>,
    pub from: Mailbox,
}

pub(crate) async fn run(app: Arc<App>, smtp: Smtp) {
    while !app.stopping.is_cancelled() {
        match send_next(&app, &smtp).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, "mail is held up"),
        }
        let _ = timeout(LOOK_EVERY, app.stopping.cancelled()).await;
    }
}

/// Returns whether any mail was due.
async fn send_next(app: &App, smtp: &Smtp) -> Result<bool> {
    let Some(mut mail) = app.store.take_mail(LEASE).await? else { return Ok(false) };
    let deadline = Instant::now() + TRY_FOR;
    let mut is_finished = true;
    // One message for each address, since a server that refuses one address refuses the whole message.
    for address in mail.org.admin_emails.clone() {
        if mail.done.contains(&address) {
            continue;
        }
        let sent = timeout_at(deadline, send(smtp, &mail, &address, &app.config.public_url)).await;
        match sent.unwrap_or_else(|_| Err("the mail server did not answer in time".into())) {
            Ok(()) => mail.done.push(address),
            Err(cause) => {
                tracing::warn!(webhook = %mail.webhook, "cannot send mail, and will try again: {cause}");
                is_finished = false;
            }
        }
    }
    let retry_at = (!is_finished).then(|| now() + LONGEST_RETRY.min(LOOK_EVERY * 2u32.pow(mail.tries.min(16))));
    app.store.finish_mail(mail, retry_at).await?;
    Ok(true)
}

/// An error means that it is worth another try.
async fn send(smtp: &Smtp, mail: &Mail, address: &str, public_url: &str) -> Result<(), String> {
    let cause = match letter::write(mail, smtp.from.clone(), address, public_url) {
        Err(cause) => cause,
        Ok(message) => match smtp.transport.send(message).await {
            Ok(_) => return Ok(()),
            // 550 to 553 are about the address. Other refusals, of a password for one, are the operator's to mend.
            Err(error) if error.status().is_some_and(|code| (550..=553).contains(&u16::from(code))) => error.into(),
            Err(error) => return Err(error.to_string()),
        },
    };
    tracing::warn!(webhook = %mail.webhook, "an admin's address takes no mail: {cause}");
    Ok(())
}
