//! Mail to an organisation's admins, sent from the store's queue by a task that no delivery waits for.

mod letter;
mod smtp;
mod url;

pub use url::SmtpUrl;

use crate::ops::App;
use hookstep_core::{line::Notice, time::Timestamp};
use hookstep_store::{Mail, Reported, Result, now};
use lettre::message::Mailbox;
use smtp::Unsent;
use std::{sync::Arc, time::Duration};
use tokio::time::{Instant, sleep_until, timeout};

/// One try, for all of a mail's addresses.
const TRY_FOR: Duration = Duration::from_secs(20);
const LEASE: Duration = Duration::from_secs(25);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(10 * 60);
/// How far a clock may be behind another, or behind its own earlier reading, without having been set back.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Smtp {
    pub url: SmtpUrl,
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
    let mut last_look = (now(), Instant::now());
    while !app.stopping.is_cancelled() {
        let turn = async {
            end_stretched_waits(&app, &mut last_look).await?;
            send_next(&app, &smtp).await
        };
        match turn.await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, "mail is held up"),
        }
        let _ = timeout(LOOK_EVERY, app.stopping.cancelled()).await;
    }
}

/// Waits are stored by the wall clock, so setting it back would stretch them. If this server saw it go back they end,
/// which costs at most an early mail. Those that seem not to have begun may be another server's, so they keep their length.
async fn end_stretched_waits(app: &App, last_look: &mut (Timestamp, Instant)) -> Result<()> {
    let (this_look, (wall, steady)) = ((now(), Instant::now()), *last_look);
    let latest = this_look.0 + CLOCK_SLACK;
    if latest < wall + (this_look.1 - steady) {
        app.store.end_mail_waits().await?;
    } else {
        app.store.begin_mail_waits(latest).await?;
    }
    *last_look = this_look;
    Ok(())
}

/// Returns whether any mail was due.
async fn send_next(app: &App, smtp: &Smtp) -> Result<bool> {
    let Some(mut mail) = app.store.take_mail(LEASE).await? else { return Ok(false) };
    let (webhook, deadline, mut delays) = (mail.webhook, Instant::now() + TRY_FOR, Vec::new());
    // One message for each address, so that each is refused or put off on its own.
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
            Err(Unsent::Refused(cause)) => {
                tracing::warn!(%webhook, "an admin's address takes no mail: {cause}");
                mail.done.push(address);
            }
            Err(Unsent::Later(cause)) => delays.push(cause),
        }
    }

    let wait = LONGEST_RETRY.min(LOOK_EVERY * 2u32.pow(mail.tries.min(16)));
    let recorded = app.store.finish_mail(mail, (!delays.is_empty()).then_some(wait)).await;
    for cause in delays {
        tracing::warn!(%webhook, "cannot send mail, and will try again: {cause}");
    }
    recorded.map(|()| true)
}

async fn send(smtp: &Smtp, mail: &Mail, address: &str, public_url: &str) -> Result<(), Unsent> {
    let message = letter::write(mail, smtp.from.clone(), address, public_url);
    smtp::send(&smtp.url, &message.map_err(|cause| Unsent::Refused(cause.to_string()))?).await
}
