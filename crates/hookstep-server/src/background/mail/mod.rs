//! Mail to an organisation's admins, sent from the store's queue by a task that no delivery waits for.

mod letter;
mod smtp;
mod url;

pub use url::SmtpUrl;

use backon::{BackoffBuilder, ExponentialBuilder};
use hookstep_core::time::Timestamp;
use hookstep_store::{Mail, Result, Store, now};
use lettre::message::Mailbox;
use smtp::Unsent;
use std::time::Duration;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

/// One try, for all of a mail's addresses.
const TRY_FOR: Duration = Duration::from_secs(20);
const LEASE: Duration = Duration::from_secs(25);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(10 * 60);
const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(LOOK_EVERY).with_max_delay(LONGEST_RETRY).without_max_times();
/// How far a clock may be behind another, or behind its own earlier reading, without having been set back.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

pub struct Smtp {
    pub url: SmtpUrl,
    pub from: Mailbox,
}

pub(crate) async fn run(store: Store, smtp: Smtp, public_url: String, stopping: CancellationToken) {
    let mut last_look = (now(), Instant::now());
    while !stopping.is_cancelled() {
        let turn = async {
            end_stretched_waits(&store, &mut last_look).await?;
            send_next(&store, &smtp, &public_url, &stopping).await
        };
        match turn.await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, "mail is held up"),
        }
        let _ = timeout(LOOK_EVERY, stopping.cancelled()).await;
    }
}

/// Waits are stored by the wall clock, so setting it back would stretch them. If this server saw it go back they end,
/// which costs at most an early mail. Those that seem not to have begun may be another server's, so they keep their length.
async fn end_stretched_waits(store: &Store, last_look: &mut (Timestamp, Instant)) -> Result<()> {
    let (this_look, (wall, steady)) = ((now(), Instant::now()), *last_look);
    let latest = this_look.0 + CLOCK_SLACK;
    if latest < wall + (this_look.1 - steady) {
        store.end_mail_waits().await?;
    } else {
        store.begin_mail_waits(latest).await?;
    }
    *last_look = this_look;
    Ok(())
}

/// Returns whether any mail was due.
async fn send_next(store: &Store, smtp: &Smtp, public_url: &str, stopping: &CancellationToken) -> Result<bool> {
    let Some(mut mail) = store.take_mail(LEASE).await? else { return Ok(false) };
    let (webhook, deadline, mut delays) = (mail.webhook, Instant::now() + TRY_FOR, Vec::new());
    // One message for each address, so that each is refused or put off on its own.
    for address in mail.org.admin_emails.clone() {
        if mail.done.contains(&address) {
            continue;
        }
        let sent = tokio::select! {
            sent = send(smtp, &mail, &address, public_url) => sent,
            () = sleep_until(deadline) => Err(Unsent::Later("the mail server did not answer in time".into())),
            () = stopping.cancelled() => Err(Unsent::Later("the server is stopping".into())),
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

    let wait = RETRIES.build().nth(mail.tries as usize).unwrap_or(LONGEST_RETRY);
    let recorded = store.finish_mail(mail, (!delays.is_empty()).then_some(wait)).await;
    for cause in delays {
        tracing::warn!(%webhook, "cannot send mail, and will try again: {cause}");
    }
    recorded.map(|()| true)
}

async fn send(smtp: &Smtp, mail: &Mail, address: &str, public_url: &str) -> Result<(), Unsent> {
    let message = letter::write(mail, smtp.from.clone(), address, public_url);
    smtp::send(&smtp.url, &message.map_err(|cause| Unsent::Refused(cause.to_string()))?).await
}
