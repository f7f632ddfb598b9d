//! Each webhook's counts of attempts: by the hour for a week, and in finer steps for the last hour.

use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::Result;
use crate::tx::Tx;
use crate::tx::store::Store;
use hookstep_core::id::WebhookKey;
use hookstep_core::tally::{Bin, History, Span};
use std::collections::{BTreeMap, BTreeSet};

/// Of one commit, which publishes wait behind.
const STEP_COUNTS: usize = 1000;

type Count = (WebhookKey, Bin, u32);

struct Table {
    name: &'static str,
    start: &'static str,
    /// The span whose steps its rows cover.
    grain: Span,
    kept_for: Span,
}

const HOURS: Table = Table { name: "tallies", start: "hour", grain: Span::Day, kept_for: Span::Week };
const MINUTES: Table = Table { name: "recent_tallies", start: "minute", grain: Span::Hour, kept_for: Span::Hour };

impl Table {
    /// Also drops these webhooks' rows that no chart shows any more.
    fn add(&self, tx: &mut Tx<'_>, counts: &[Count], webhooks: &[WebhookKey]) -> Result<()> {
        let (&Self { name, start, grain, kept_for }, mut sums) = (self, BTreeMap::<_, u32>::new());
        for &(webhook, bin, count) in counts.iter().filter(|(webhook, ..)| webhooks.binary_search(webhook).is_ok()) {
            *sums.entry((webhook, Bin { start: grain.step_of(bin.start), ..bin })).or_default() += count;
        }
        // In one order, so that no two servers can each hold a row that the other waits for.
        tx.sql.upsert_each(
            &format!("{name} (webhook, {start}, succeeded, duration_class, count)"),
            &format!(
                "ON CONFLICT (webhook, {start}, succeeded, duration_class) DO UPDATE SET count = {name}.count + excluded.count"
            ),
            sums.into_iter().map(|((key, bin), count)| params![key, bin.start, bin.succeeded, bin.duration_class, count]),
        )?;
        let oldest = kept_for.start(tx.trusted_now()?);
        let outdated = format!("webhook = ?1 AND {start} < ?2");
        tx.sql.delete_each(name, &outdated, webhooks.iter().map(|&webhook| params![webhook, oldest]))
    }
}

impl Store {
    pub async fn add_tallies(&self, mut counts: Vec<Count>) -> Result<()> {
        counts.sort_unstable();
        for counts in counts.chunks(STEP_COUNTS).map(<[_]>::to_vec) {
            self.write(Durability::Written, move |tx| {
                let webhooks = BTreeSet::from_iter(counts.iter().map(|(webhook, ..)| *webhook));
                let select = "SELECT webhook FROM lines WHERE webhook = ?1";
                let existing = tx.sql.query_each(select, webhooks.iter().map(|&key| params![key]), |row| row.get())?;
                [HOURS, MINUTES].iter().try_for_each(|table| table.add(tx, &counts, &existing))
            })
            .await?;
        }
        Ok(())
    }

    /// One for each webhook, in the order asked.
    pub async fn histories(&self, webhooks: Vec<WebhookKey>, span: Span) -> Result<Vec<History>> {
        let Table { name, start, .. } = if span == MINUTES.grain { MINUTES } else { HOURS };
        let select = format!(
            "SELECT webhook, {start}, succeeded, duration_class, count FROM {name} WHERE webhook = ?1 AND {start} >= ?2"
        );
        self.read(move |tx| {
            let (empty, mut histories) = (History::ending(tx.now, span), BTreeMap::new());
            let counts = tx.sql.query_each(&select, webhooks.iter().map(|&key| params![key, empty.start]), |row| {
                let webhook: WebhookKey = row.get()?;
                let bin = Bin { start: row.get()?, succeeded: row.get()?, duration_class: row.get()? };
                Ok((webhook, bin, row.get::<usize>()? as u64))
            })?;
            for (webhook, bin, count) in counts {
                histories.entry(webhook).or_insert_with(|| empty.clone()).add(bin, count);
            }
            Ok(webhooks.iter().map(|webhook| histories.remove(webhook).unwrap_or_else(|| empty.clone())).collect())
        })
        .await
    }
}
