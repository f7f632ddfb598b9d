//! Mail to an organisation's admins, sent from the store's queue by a task that no delivery waits for.

mod letter;

use crate::ops::App;
use hookstep_core::line::Notice;
use hookstep_store::{Mail, Reported, Result, now};
use lettre::message::Mailbox;
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use std::{sync::Arc, time::Duration};
use tokio::time::{Instant, sleep_until, timeout};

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

pub(crate) fn log(Reported { notice, webhook, org, org_name, last_error, count }: &Reported) {
    let (org, event_type) = (org.0, notice.event_type());
    match notice {
        Notice::Recovered => tracing::info!(%webhook, org, org_name, "{event_type}"),
        _ => tracing::warn!(%webhook, org, org_name, last_error, count, "{event_type}"),
    }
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

enum Unsent {
    /// The mail server will not take this message from this sender for this address.
    Refused(String),
    Later(String),
}

/// Returns whether any mail was due.
async fn send_next(app: &App, smtp: &Smtp) -> Result<bool> {
    let Some(mut mail) = app.store.take_mail(LEASE).await? else { return Ok(false) };
    let (deadline, mut unsent) = (Instant::now() + TRY_FOR, Vec::new());
    // One message for each address, since a server that refuses one address refuses the whole message.
    for address in mail.org.admin_emails.clone() {
        if mail.done.contains(&address) {
            continue;
        }
        let sent = tokio::select! {
            sent = send(smtp, &mail, &address, &app.config.public_url) => sent,
            () = sleep_until(deadline) => Err(Unsent::Later("the mail server did not answer in time".into())),
            () = app.stopping.cancelled() => Err(Unsent::Later("the server is stopping".into())),
        };
        match sent {
            Ok(()) => mail.done.push(address),
            Err(why) => unsent.push(why),
        }
    }

    // Unless another address was taken, a refusal may be the sender's fault, which the operator can mend.
    let (webhook, some_took_it) = (mail.webhook, !mail.done.is_empty());
    let is_final = |why: &Unsent| some_took_it && matches!(why, Unsent::Refused(_));
    let wait = LONGEST_RETRY.min(LOOK_EVERY * 2u32.pow(mail.tries.min(16)));
    let recorded = app.store.finish_mail(mail, (!unsent.iter().all(is_final)).then(|| now() + wait)).await;
    for why @ (Unsent::Refused(cause) | Unsent::Later(cause)) in &unsent {
        match is_final(why) {
            true => tracing::warn!(%webhook, "an admin's address takes no mail: {cause}"),
            false => tracing::warn!(%webhook, "cannot send mail, and will try again: {cause}"),
        }
    }
    recorded.map(|()| true)
}

async fn send(smtp: &Smtp, mail: &Mail, address: &str, public_url: &str) -> Result<(), Unsent> {
    let message = letter::write(mail, smtp.from.clone(), address, public_url);
    let sent = smtp.transport.send(message.map_err(|cause| Unsent::Refused(cause.to_string()))?).await;
    sent.map(drop).map_err(|error| match error.status().map(u16::from) {
        Some(550..=553) => Unsent::Refused(error.to_string()),
        _ => Unsent::Later(error.to_string()),
    })
}
