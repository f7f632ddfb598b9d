//! Keeping damage to the row that has it. It does not pass by itself, so nothing waits for it to.

use crate::sql::{Durability, params};
use crate::write::Report;
use crate::{Error, Result, Store};
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::line::{Next, Status};
use std::sync::Arc;

/// The name of a row that cannot be read.
#[derive(Debug)]
pub(crate) struct Damaged(pub String);

impl From<Damaged> for Error {
    fn from(Damaged(row): Damaged) -> Self {
        Self::Damaged(row)
    }
}

/// Parts damage, which concerns one row, from the errors that end the whole operation.
pub(crate) fn isolate<T>(read: Result<T>) -> Result<Result<T, Damaged>> {
    match read {
        Err(Error::Damaged(row)) => Ok(Err(Damaged(row))),
        read => read.map(Ok),
    }
}

/// The sound rows, and a sentence about each of the others, which is logged too.
pub(crate) fn sift<T>(rows: impl IntoIterator<Item = Result<T, Damaged>>) -> (Vec<T>, Vec<String>) {
    let (mut sound, mut damaged) = (Vec::new(), Vec::new());
    for row in rows {
        match row.map_err(Error::from) {
            Ok(row) => sound.push(row),
            Err(error) => {
                tracing::error!(%error, "a row is left out; delete what it belongs to, or restore a backup");
                damaged.push(error.to_string());
            }
        }
    }
    (sound, damaged)
}

/// For work that has nobody to tell but the log.
pub(crate) fn pass_over<T>(rows: Vec<Result<T, Damaged>>) -> Vec<T> {
    sift(rows).0
}

impl Store {
    /// Pauses a line at damage, or drops the redelivery that met it. `revision` is the line's from before
    /// the read, and nothing is done if an admin has changed the line since.
    pub async fn stop_at_damage(
        &self,
        org: OrgKey,
        webhook: WebhookKey,
        revision: i64,
        row: String,
        own_api_version: Arc<str>,
    ) -> Result<()> {
        self.write(Durability::Synced, move |tx| {
            tx.enter(org)?;
            let damage = tx.change_line(webhook, |tx, line| match line.next(tx.now) {
                _ if line.revision != revision => Ok(None),
                Next::Rest => Ok(None),
                Next::Redeliver => {
                    let delete =
                        "DELETE FROM redeliveries WHERE key = (SELECT min(key) FROM redeliveries WHERE webhook = ?1)";
                    tx.sql.execute(delete, &params![webhook])?;
                    line.cancel_redeliveries(1);
                    tracing::error!("a redelivery is dropped, because {row} is damaged");
                    Ok(None)
                }
                Next::Send(_) | Next::WaitUntil(_) => {
                    line.status = Status::PausedByDamage;
                    Ok(Some(format!("{row} is damaged. {}", way_out(tx.target(webhook).is_ok(), line.head))))
                }
            })?;
            let Some(damage) = damage else { return Ok(()) };
            tx.sql.execute("UPDATE webhooks SET damage = ?2 WHERE key = ?1", &params![webhook, &damage])?;
            // A webhook whose own row is damaged may not have the makings of a notice.
            let reported = isolate(tx.report([Report::of_damage(webhook, &damage, &own_api_version)]))?;
            if reported.is_err() {
                tracing::error!("a webhook is paused: {damage}");
            }
            Ok(())
        })
        .await
    }
}

fn way_out(is_webhook_sound: bool, head: i64) -> String {
    match is_webhook_sound {
        true => format!("Skip through position {head} and resume the webhook, or restore a backup."),
        false => "Delete the webhook, register it again and replay to it, or restore a backup.".into(),
    }
}
