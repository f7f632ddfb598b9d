//! The queue of mail to admins: one row for each webhook and kind of news, written in the commit that raised it.
//!
//! A row that was mailed stays, to keep the same news quiet for a while. News that is raised meanwhile waits for that to
//! end, unless newer news overtakes it. So a flapping receiver causes few mails, and the last one is true.
//!
//! Expiry is no state that a later one could replace, so its mail takes no part in that order. Its counts add up.

use crate::access::orgs::Org;
use crate::engine::sql::{Durability, SqlExt, numbered, params};
use crate::error::Result;
use crate::tx::store::Store;
use crate::tx::{Tx, to_json};
use hookstep_core::id::{WebhookId, WebhookKey};
use hookstep_core::line::{Line, Status};
use hookstep_core::time::Timestamp;
use std::time::Duration;

/// Older news is not worth sending.
const GIVE_UP_AFTER: Duration = Duration::from_secs(3 * 24 * 60 * 60);
const EXPIRY: MailKind = MailKind::DeliveriesExpired;

/// What admins are told of a webhook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MailKind {
    Failing,
    Recovered,
    /// The receiver has recovered, but nothing is sent until the webhook is resumed.
    StillPaused,
    Paused,
    PausedByDamage,
    /// While it was failing, so the last mail said that it would go on being tried.
    PausedByHand,
    Disabled,
    Resumed,
    DeliveriesExpired,
}

numbered!(MailKind {
    Failing = 0, Recovered = 1, Paused = 2, Disabled = 3, DeliveriesExpired = 5, Resumed = 6, PausedByHand = 7,
    StillPaused = 8, PausedByDamage = 9
});

impl MailKind {
    fn quiet_for(self) -> Duration {
        match self {
            Self::Recovered | Self::DeliveriesExpired => Duration::from_hours(1),
            Self::Failing => Duration::from_mins(5),
            _ => Duration::from_mins(1),
        }
    }
}

/// News that is due to be mailed.
pub struct Mail {
    key: WebhookKey,
    pub kind: MailKind,
    pub raised_at: Timestamp,
    /// What the attempt that raised it met.
    pub last_answer: String,
    /// The deliveries that have expired since the last such mail.
    pub count: i64,
    /// The events that the webhook has missed.
    pub undelivered: i64,
    /// Earlier tries.
    pub tries: u32,
    /// The addresses that need no further try.
    pub done: Vec<String>,
    pub org: Org,
    pub webhook: WebhookId,
    pub url: String,
    pub description: Option<String>,
}

impl Tx<'_> {
    /// Follows up on the last mail, if an admin's pause or resume has made it untrue.
    pub(crate) fn follow_up(&mut self, webhook: WebhookKey, before: &Line, after: &Line) -> Result<()> {
        let kind = match (before.status, after.status) {
            (Status::Active, Status::PausedByHand) if after.failing => MailKind::PausedByHand,
            (Status::PausedByHand | Status::DisabledByHand, Status::Active) => {
                match self.latest(webhook, "raised_at")? {
                    Some(MailKind::PausedByHand | MailKind::StillPaused) => MailKind::Resumed,
                    Some(MailKind::Paused | MailKind::Disabled) if before.status == Status::DisabledByHand => {
                        MailKind::Resumed
                    }
                    _ => return Ok(()),
                }
            }
            (before, Status::Active) if before != Status::Active => MailKind::Resumed,
            _ => return Ok(()),
        };
        self.queue_mail(webhook, kind, "", 0)
    }

    /// The news about a webhook's state that is last by one of its times.
    fn latest(&mut self, webhook: WebhookKey, time: &str) -> Result<Option<MailKind>> {
        let select = format!(
            "SELECT notice FROM mail WHERE webhook = ?1 AND notice != ?2 AND {time} > 0 ORDER BY {time} DESC LIMIT 1"
        );
        self.sql.one(&select, &params![webhook, EXPIRY], |row| row.get())
    }

    pub(crate) fn queue_mail(
        &mut self,
        webhook: WebhookKey,
        kind: MailKind,
        last_answer: &str,
        count: i64,
    ) -> Result<()> {
        if kind != EXPIRY {
            // What some admins have had is not worth keeping from them the news that follows it.
            let overtake = "UPDATE mail SET due_at = NULL
                WHERE webhook = ?1 AND (quiet_until > ?2 OR done != '[]') AND notice != ?3";
            self.sql.execute(overtake, &params![webhook, self.now, EXPIRY])?;
        }
        // Later than the webhook's other news, even within one commit, since they are mailed in this order.
        let select = "SELECT max(raised_at) FROM mail WHERE webhook = ?1 AND due_at IS NOT NULL";
        let latest = self.sql.one(select, &params![webhook], |row| row.get_optional())?.flatten();
        // They have not heard that it had recovered, so what they know is true again.
        if kind == MailKind::Failing && latest.is_none() && self.latest(webhook, "mailed_at")? == Some(kind) {
            return Ok(());
        }
        let raised_at = self.now.max(latest.map_or(self.now, Timestamp::next));
        let upsert = "INSERT INTO mail (webhook, notice, raised_at, last_answer, due_at, waits_from, count)
            VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6)
            ON CONFLICT (webhook, notice) DO UPDATE SET raised_at = ?3, last_answer = ?4, tries = 0, done = '[]',
            count = mail.count + ?6, due_at = CASE WHEN mail.quiet_until > ?5 THEN mail.quiet_until ELSE ?5 END,
            waits_from = CASE WHEN mail.waits_from > ?5 THEN mail.waits_from ELSE ?5 END";
        self.sql.execute(upsert, &params![webhook, kind, raised_at, last_answer.as_bytes(), self.now, count]).map(drop)
    }

    /// The mail that has been due longest, with the time at which it became so.
    fn due_mail(&mut self) -> Result<Option<(Mail, Timestamp)>> {
        let select = "SELECT m.webhook, m.notice, m.due_at, w.org FROM mail m JOIN webhooks w ON w.key = m.webhook
            WHERE m.due_at <= ?1 AND m.raised_at > ?2 AND NOT EXISTS (SELECT 1 FROM mail o WHERE o.webhook = m.webhook
            AND o.due_at IS NOT NULL AND o.raised_at > ?2 AND o.raised_at < m.raised_at AND o.notice != ?3
            AND m.notice != ?3) ORDER BY m.due_at LIMIT 1";
        let due = self.sql.one(select, &params![self.now, self.now - GIVE_UP_AFTER, EXPIRY], |row| {
            Ok((row.get()?, row.get()?, row.get()?, row.get()?))
        })?;
        let Some((key, kind, due_at, org)) = due else { return Ok(None) };
        let org = self.org(org)?;
        let undelivered = self.count("SELECT count FROM undelivered_counts WHERE webhook = ?1", &params![key])?;
        let select = "SELECT m.raised_at, m.last_answer, m.tries, m.done, w.id, w.url, w.description, m.count
            FROM mail m JOIN webhooks w ON w.key = m.webhook WHERE m.webhook = ?1 AND m.notice = ?2";
        self.sql.one(select, &params![key, kind], |row| {
            let (raised_at, last_answer) = (row.get()?, String::from_utf8_lossy(&row.get::<Vec<u8>>()?).into_owned());
            let (tries, done, webhook, url) = (row.get()?, row.json()?, row.parse()?, row.get()?);
            let (org, description, count) = (org.clone(), row.get_optional()?, row.get()?);
            Ok((
                Mail {
                    key,
                    kind,
                    raised_at,
                    last_answer,
                    count,
                    undelivered,
                    tries,
                    done,
                    org,
                    webhook,
                    url,
                    description,
                },
                due_at,
            ))
        })
    }
}

impl Store {
    /// Takes a mail that is due. If it is not finished within `lease`, it is due again.
    pub async fn take_mail(&self, lease: Duration) -> Result<Option<Mail>> {
        let Some((mail, due_at)) = self.read(|tx| tx.due_mail()).await? else { return Ok(None) };
        self.write(Durability::Written, move |tx| {
            let take =
                "UPDATE mail SET due_at = ?4, waits_from = ?5 WHERE webhook = ?1 AND notice = ?2 AND due_at = ?3";
            let taken = tx.sql.execute(take, &params![mail.key, mail.kind, due_at, tx.now + lease, tx.now])?;
            Ok((taken > 0).then_some(mail))
        })
        .await
    }

    /// Records a try. With no `retry_in` the mail is done. News that was raised again meanwhile stays due.
    pub async fn finish_mail(&self, mail: Mail, retry_in: Option<Duration>) -> Result<()> {
        self.write(Durability::Written, move |tx| {
            let (now, retry_at) = (tx.now, retry_in.map(|wait| tx.now + wait));
            let record = "UPDATE mail SET due_at = ?4, waits_from = ?5, tries = tries + 1, done = ?6
                WHERE webhook = ?1 AND notice = ?2 AND raised_at = ?3";
            tx.sql
                .execute(record, &params![mail.key, mail.kind, mail.raised_at, retry_at, now, &to_json(&mail.done)?])?;
            if retry_at.is_none() && !mail.done.is_empty() {
                let quiet = "UPDATE mail SET quiet_until = ?3, due_at = CASE WHEN due_at IS NOT NULL THEN ?3 END,
                    waits_from = ?4, count = CASE WHEN count > ?5 THEN count - ?5 ELSE 0 END
                    WHERE webhook = ?1 AND notice = ?2";
                tx.sql.execute(quiet, &params![mail.key, mail.kind, now + mail.kind.quiet_for(), now, mail.count])?;
            }
            if mail.kind != EXPIRY && !mail.done.is_empty() {
                let mailed = "UPDATE mail SET mailed_at = ?3 WHERE webhook = ?1 AND notice = ?2";
                tx.sql.execute(mailed, &params![mail.key, mail.kind, now])?;
                let overtaken = "UPDATE mail SET due_at = NULL WHERE webhook = ?1 AND notice = ?2 AND EXISTS
                    (SELECT 1 FROM mail o WHERE o.webhook = ?1 AND o.notice != ?3 AND o.due_at IS NOT NULL
                    AND o.raised_at > mail.raised_at)";
                tx.sql.execute(overtaken, &params![mail.key, mail.kind, EXPIRY])?;
            }
            Ok(())
        })
        .await
    }

    /// Ends all retry waits, leases and quiet periods.
    pub async fn end_mail_waits(&self) -> Result<()> {
        let end =
            "UPDATE mail SET due_at = CASE WHEN due_at > ?1 THEN ?1 ELSE due_at END, quiet_until = 0, waits_from = 0
            WHERE waits_from > 0";
        self.write(Durability::Written, move |tx| tx.sql.execute(end, &params![tx.now]).map(drop)).await
    }

    /// Has those that are to begin after an instant begin now.
    pub async fn begin_mail_waits(&self, after: Timestamp) -> Result<()> {
        let select = "SELECT webhook FROM mail WHERE waits_from > ?1 LIMIT 1";
        if !self.read(move |tx| tx.exists(select, &params![after])).await? {
            return Ok(());
        }
        let shift = "UPDATE mail SET due_at = due_at - waits_from + ?2, quiet_until = quiet_until - waits_from + ?2,
            waits_from = ?2 WHERE waits_from > ?1";
        self.write(Durability::Written, move |tx| tx.sql.execute(shift, &params![after, tx.now]).map(drop)).await
    }
}
