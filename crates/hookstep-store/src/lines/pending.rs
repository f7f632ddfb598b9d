//! The first pending deliveries of many lines, read together.

use crate::engine::Watermark;
use crate::engine::sql::{SqlExt, params};
use crate::error::Result;
use crate::lines::deliveries::{COLUMNS, DeliveryRow};
use crate::tx::{Tx, to_json};
use hookstep_core::id::WebhookKey;
use std::collections::HashMap;
use std::ops::RangeInclusive;

/// The first so many within these positions.
pub(crate) struct Stretch {
    pub positions: RangeInclusive<i64>,
    pub most: usize,
    pub found: Vec<DeliveryRow>,
}

impl Tx<'_> {
    pub(crate) fn fill_pending(&mut self, lines: &mut HashMap<WebhookKey, Stretch>) -> Result<()> {
        let indexed = format!(
            "SELECT {COLUMNS} FROM deliveries_by_line WHERE webhook = ?1 AND sequence BETWEEN ?2 AND ?3 AND status = 0
             ORDER BY sequence LIMIT ?4"
        );
        let ask = |(&key, line): (_, &Stretch)| params![key, *line.positions.start(), *line.positions.end(), line.most];
        for stored in self.sql.query_each(&indexed, lines.iter().map(ask), DeliveryRow::read)? {
            lines.entry(stored.webhook).and_modify(|line| line.found.push(stored));
        }

        let short = lines.iter().filter(|(_, line)| line.found.len() < line.most);
        let first = short.clone().map(|(_, line)| *line.positions.start()).min();
        let Some((first, last)) = first.zip(short.clone().map(|(_, line)| *line.positions.end()).max()) else {
            return Ok(());
        };
        let watermark = self.sql.watermark()?;
        if watermark == Watermark::COMPLETE {
            return Ok(());
        }
        // Within a line, these rows lie in the order of their positions.
        let unindexed = format!(
            "SELECT {COLUMNS} FROM deliveries WHERE id > ?1 AND sequence BETWEEN ?2 AND ?3 AND status = 0
             AND webhook IN (SELECT value FROM json_each(?4)) ORDER BY id"
        );
        let webhooks = to_json(&Vec::from_iter(short.map(|(webhook, _)| webhook.0)))?;
        self.sql.query(&unindexed, &params![watermark.delivery, first, last, &webhooks], &mut |row| {
            let stored = DeliveryRow::read(row)?;
            let wants = |line: &&mut Stretch| {
                line.found.len() < line.most && line.positions.contains(&stored.progress.position)
            };
            if let Some(line) = lines.get_mut(&stored.webhook).filter(wants) {
                line.found.push(stored);
            }
            Ok(())
        })
    }
}
