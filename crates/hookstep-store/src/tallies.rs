//! Each webhook's counts of attempts over the last day.

use crate::sql::{Durability, params};
use crate::{Result, Store};
use hookstep_core::id::WebhookKey;
use hookstep_core::tally::{Bin, Day, first_hour};
use std::collections::{BTreeMap, BTreeSet};

impl Store {
    /// Adds to the counts, and drops these webhooks' hours that no chart shows any more.
    pub async fn add_tallies(&self, mut counts: Vec<(WebhookKey, Bin, u32)>) -> Result<()> {
        // In one order, so that no two servers can each hold a row that the other waits for.
        counts.sort_unstable();
        self.write(Durability::Written, move |tx| {
            let webhooks: BTreeSet<_> = counts.iter().map(|(webhook, ..)| *webhook).collect();
            let (select, oldest) = ("SELECT webhook FROM lines WHERE webhook = ?1", first_hour(tx.trusted_now()?));
            let existing: Vec<WebhookKey> =
                tx.sql.query_each(select, webhooks.iter().map(|&webhook| params![webhook]), |row| row.get())?;
            tx.sql.execute_each(
                "INSERT INTO tallies (webhook, hour, succeeded, duration_class, count) VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT (webhook, hour, succeeded, duration_class) DO UPDATE SET count = tallies.count + excluded.count",
                (counts.iter().filter(|(webhook, ..)| existing.binary_search(webhook).is_ok()))
                    .map(|&(webhook, bin, count)| params![webhook, bin.hour, bin.succeeded, bin.duration_class, count]),
            )?;
            let delete = "DELETE FROM tallies WHERE webhook = ?1 AND hour < ?2";
            tx.sql.execute_each(delete, existing.iter().map(|&webhook| params![webhook, oldest]))
        })
        .await
    }

    /// The last day of each webhook, in the order asked.
    pub async fn days(&self, webhooks: Vec<WebhookKey>) -> Result<Vec<Day>> {
        self.read(move |tx| {
            let counts = tx.sql.query_each(
                "SELECT webhook, hour, succeeded, duration_class, count FROM tallies WHERE webhook = ?1",
                webhooks.iter().map(|&webhook| params![webhook]),
                |row| {
                    let webhook: WebhookKey = row.get()?;
                    let bin = Bin { hour: row.get()?, succeeded: row.get()?, duration_class: row.get()? };
                    Ok((webhook, bin, row.get::<usize>()? as u64))
                },
            )?;
            let (empty, mut days) = (Day::ending(tx.now), BTreeMap::new());
            for (webhook, bin, count) in counts {
                days.entry(webhook).or_insert_with(|| empty.clone()).add(bin, count);
            }
            Ok(webhooks.iter().map(|webhook| days.remove(webhook).unwrap_or_else(|| empty.clone())).collect())
        })
        .await
    }
}
