//! The commonest outcome in one round trip, since a line sends nothing more until its outcome is committed.
//!
//! A first attempt that succeeds at the head of a healthy line with no gaps only moves the head on by one. The function
//! `record_successes` does that for each record of which it is true, under the same lock and fence as any outcome. It
//! is a transaction by itself, and the database keeps its plans, also behind a pooler.

use crate::engine::Shared;
use crate::engine::postgres::{LOCK_CLASS, ORG_LOCKS};
use crate::engine::sql::{Value, params};
use crate::error::Result;
use crate::lines::{COLUMNS, read_line};
use crate::write::record::AttemptResult;
use hookstep_core::lease::shard_of;
use hookstep_core::line::LineState;
use std::sync::Arc;

/// Returns the lines whose results it has committed.
pub(super) fn record(database: &mut dyn Shared, records: &[Arc<AttemptResult>]) -> Result<Vec<LineState>> {
    let select = format!(
        "SELECT {COLUMNS} FROM hookstep.record_successes({}, {LOCK_CLASS}, ?10, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) l",
        database.server(),
    );
    let (rows, mut lines) = (Vec::from_iter(records.iter().map(|record| row(record))), Vec::new());
    database.call(&select, WIDTH, rows.as_flattened(), &mut |row| read_line(row).map(|line| lines.push(line)))?;
    Ok(lines)
}

const WIDTH: usize = 10;

fn row(AttemptResult { org, webhook, epoch, delivery, attempt, .. }: &AttemptResult) -> [Value<'_>; WIDTH] {
    params![
        *webhook,
        shard_of(*webhook),
        *epoch,
        delivery.position,
        delivery.id,
        attempt.started_at,
        attempt.duration_ms,
        attempt.status_code,
        attempt.detail().as_bytes(),
        org.0 % ORG_LOCKS,
    ]
}
