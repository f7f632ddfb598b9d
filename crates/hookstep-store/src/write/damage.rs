//! Stopping a line at a row that cannot be read.

use crate::engine::sql::{Durability, params};
use crate::error::Result;
use crate::tx::damage::isolate;
use crate::tx::store::Store;
use crate::write::report::Report;
use hookstep_core::id::{OrgKey, WebhookKey};
use hookstep_core::line::{Line, Next, Status};
use std::sync::Arc;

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
        self.write_for(org, Durability::Synced, move |tx| {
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
                _ => {
                    line.status = Status::PausedByDamage;
                    Ok(Some(format!("{row} is damaged. {}", way_out(tx.target(webhook).is_ok(), line))))
                }
            })?;
            let Some(damage) = damage else { return Ok(()) };
            tx.sql.execute("UPDATE webhooks SET damage = ?2 WHERE key = ?1", &params![webhook, &damage])?;
            // A webhook whose own row is damaged may not have the makings of a notice.
            let reported = isolate(tx.report(Report::of_damage(webhook, &damage, &own_api_version)))?;
            if reported.is_err() {
                tracing::error!("a webhook is paused: {damage}");
            }
            Ok(())
        })
        .await
    }
}

fn way_out(is_webhook_sound: bool, line: &Line) -> String {
    match is_webhook_sound {
        true if !line.ordering().is_strict() => {
            "Skip through its position, which takes all before it too, and resume the webhook, or restore a backup."
                .into()
        }
        true => format!("Skip through position {} and resume the webhook, or restore a backup.", line.first()),
        false => "Delete the webhook, register it again and replay to it, or restore a backup.".into(),
    }
}
