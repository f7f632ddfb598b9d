//! Hookstep's own events about a webhook, with the mail and the line of log that go with each.
//!
//! They reach people who may not read the webhook, and a URL's path or query may be its secret. So they name only its
//! origin.

use super::append::Appender;
use crate::delivery::mail::MailKind;
use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::Draft;
use crate::lines::Lines;
use crate::lines::attempts::{Attempt, ErrorCode};
use crate::tx::Tx;
use crate::tx::change::{Change, Reported};
use crate::write::record::AttemptResult;
use hookstep_core::destination::Destination;
use hookstep_core::event::{Data, Object};
use hookstep_core::id::{OrgId, OrgKey, WebhookId, WebhookKey};
use hookstep_core::line::{Line, Notice, Status};
use serde_json::Map;

const NO_PROBE_SUCCEEDED: &str = "no success for as long as the retry schedule takes";

/// A notice to raise about a webhook.
pub(crate) struct Report<'a> {
    webhook: WebhookKey,
    notice: Notice,
    cause: Cause<'a>,
    api_version: &'a str,
}

enum Cause<'a> {
    Attempt(&'a AttemptResult),
    Expiry { count: i64 },
    Damage(&'a str),
    Probing,
}

struct Subject {
    org: OrgKey,
    org_id: OrgId,
    org_name: String,
    org_slug: Option<String>,
    id: WebhookId,
    url: Destination,
    description: Option<String>,
}

impl<'a> Report<'a> {
    /// `None` if the notice is one to keep quiet about.
    pub(super) fn of_attempt(notice: Notice, record: &'a AttemptResult) -> Option<Self> {
        // Two failing webhooks that listen for each other's reports would otherwise go on for ever.
        let is_echo = notice == Notice::DeliveryExhausted && record.delivery.event.r#type.is_own();
        let (webhook, api_version) = (record.webhook, &*record.own_api_version);
        (!is_echo).then_some(Self { webhook, notice, cause: Cause::Attempt(record), api_version })
    }

    /// `count` is of this transaction alone. Mail adds up what it has not told yet.
    pub(crate) fn of_expiry(webhook: WebhookKey, count: i64, api_version: &'a str) -> Self {
        Self { webhook, notice: Notice::DeliveriesExpired, cause: Cause::Expiry { count }, api_version }
    }

    pub(crate) fn of_damage(webhook: WebhookKey, damage: &'a str, api_version: &'a str) -> Self {
        Self { webhook, notice: Notice::Paused, cause: Cause::Damage(damage), api_version }
    }

    pub(super) fn of_giving_up(webhook: WebhookKey, api_version: &'a str) -> Self {
        Self { webhook, notice: Notice::Paused, cause: Cause::Probing, api_version }
    }

    pub(super) fn raise(self, tx: &mut Tx<'_>, lines: &mut Lines, appender: &mut Appender<'_>) -> Result<()> {
        let subject = tx.subject(self.webhook)?;
        let draft = self.draft(&subject);
        let Subject { org, org_id, org_name, org_slug, id, url, .. } = subject;
        let draft = tx.tell_the_operator(draft, org_id, org_slug)?;
        let (last_answer, last_error, count) = match self.cause {
            Cause::Attempt(AttemptResult { attempt, .. }) => (
                attempt.summary_with(&url.conceal(attempt.detail())),
                (self.notice != Notice::Recovered).then(|| error_of(attempt, &url)),
                None,
            ),
            Cause::Expiry { count } => (String::new(), None, Some(count)),
            Cause::Damage(damage) => (damage.to_owned(), Some(damage.to_owned()), None),
            Cause::Probing => (NO_PROBE_SUCCEEDED.to_owned(), Some(NO_PROBE_SUCCEEDED.to_owned()), None),
        };
        if let Some(kind) = self.mail_kind(lines.get(self.webhook)) {
            tx.queue_mail(self.webhook, kind, &last_answer, count.unwrap_or(0))?;
        }
        let reported = Reported { notice: self.notice, webhook: id, org: org_id, org_name, last_error, count };
        tx.changes.push(Change::Reported(Box::new(reported)));

        appender.publish_own(tx, lines, org, draft, Some(self.webhook))
    }

    /// What admins are mailed, given the line as the attempt left it.
    fn mail_kind(&self, line: Option<&Line>) -> Option<MailKind> {
        Some(match self.notice {
            // A request that was in flight at a pause may be the one that makes it failing.
            Notice::Failing if line.is_some_and(|line| line.status == Status::PausedByHand) => MailKind::PausedByHand,
            Notice::Failing if line.is_some_and(|line| !line.collects() || line.status == Status::PausedByDamage) => {
                return None;
            }
            Notice::Failing => MailKind::Failing,
            // The mail about its resuming follows.
            Notice::Recovered if line.is_some_and(Line::resumes_by_itself) => return None,
            Notice::Recovered if line.is_some_and(|line| line.status != Status::Active) => MailKind::StillPaused,
            Notice::Recovered => MailKind::Recovered,
            Notice::Paused if matches!(self.cause, Cause::Damage(_)) => MailKind::PausedByDamage,
            Notice::Paused => MailKind::Paused,
            Notice::Disabled => MailKind::Disabled,
            Notice::DeliveriesExpired => MailKind::DeliveriesExpired,
            Notice::DeliveryExhausted => return None,
        })
    }

    fn draft(&self, Subject { id, url, description, .. }: &Subject) -> Draft {
        let mut data = Map::from_iter([
            ("webhook_id".into(), id.to_string().into()),
            ("url".into(), url.origin().into()),
            ("description".into(), description.as_deref().into()),
        ]);
        match self.cause {
            Cause::Attempt(AttemptResult { delivery, .. }) if self.notice == Notice::DeliveryExhausted => {
                data.insert("delivery_id".into(), delivery.id.0.into());
                data.insert("event_id".into(), delivery.event.id.to_string().into());
            }
            Cause::Attempt(_) | Cause::Damage(_) | Cause::Probing => {}
            Cause::Expiry { count } => _ = data.insert("count".into(), count.into()),
        }
        Draft {
            r#type: self.notice.event_type(),
            object: Some(Object { r#type: "webhook".into(), id: id.to_string() }),
            api_version: self.api_version.to_owned(),
            data: Data::of(&data),
            idempotency_key: None,
            extras: None,
        }
    }
}

fn error_of(attempt: &Attempt, url: &Destination) -> String {
    match (attempt.status_code, attempt.error_code) {
        (Some(status), _) => format!("HTTP {status}"),
        // Its words may quote the event.
        (_, Some(ErrorCode::Transformation)) => "the transformation failed".into(),
        (_, Some(ErrorCode::Auth)) => "no token could be had".into(),
        _ => url.conceal(attempt.detail()),
    }
}

impl Tx<'_> {
    /// Raises a notice outside a group of publishes and outcomes.
    ///
    /// The transaction must be synced, as it writes events. It must have locked the webhook's organisation, and saved
    /// the lines that it changed, since those that subscribe to the notice are loaded afresh.
    pub(crate) fn report(&mut self, report: Report<'_>) -> Result<()> {
        let (mut lines, mut appender) = (Lines::default(), Appender::new(None));
        report.raise(self, &mut lines, &mut appender)?;
        appender.save(self)?;
        lines.save(self)
    }

    fn subject(&mut self, webhook: WebhookKey) -> Result<Subject> {
        let select = "SELECT w.org, o.id, o.name, o.slug, w.id, w.url, w.description
            FROM webhooks w JOIN orgs o ON o.key = w.org WHERE w.key = ?1";
        let subject = self.sql.one(select, &params![webhook], |row| {
            let (org, org_id, org_name, org_slug) = (row.get()?, row.get()?, row.get()?, row.get_optional()?);
            Ok(Subject {
                org,
                org_id,
                org_name,
                org_slug,
                id: row.parse()?,
                url: row.parse()?,
                description: row.get_optional()?,
            })
        })?;
        subject.ok_or_else(|| Error::damaged("webhook"))
    }
}
