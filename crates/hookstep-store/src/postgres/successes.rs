//! The commonest outcome in one round trip, since a line sends nothing more until its outcome is committed.
//!
//! A first attempt that succeeds at the head of a healthy line with no gaps only moves the head on by one. The function
//! `record_successes` does that for each record of which it is true, under the same lock and fence as any outcome. It
//! is a transaction by itself, and the database keeps its plans, also behind a pooler.

use super::{LOCK_CLASS, ORG_LOCKS, Postgres, shard_of, statement::Statement};
use crate::sql::{Row, Value, params};
use crate::{LineState, Record, Result, lines::COLUMNS};

impl Postgres {
    pub(super) fn call_record_successes(&mut self, records: &[&Record]) -> Result<Vec<LineState>> {
        let select = format!(
            "SELECT {COLUMNS} FROM hookstep.record_successes({}, {LOCK_CLASS}, ?10, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) l",
            self.primary.server,
        );
        let rows = Vec::from_iter(records.iter().map(|record| row(record)));
        let lines = self.transact(&Statement::columns(&select, WIDTH, rows.as_flattened()).frequent())?;
        lines.iter().map(|line| LineState::read(&mut Row::new(line))).collect()
    }
}

const WIDTH: usize = 10;

fn row(Record { org, webhook, epoch, parcel, attempt, .. }: &Record) -> [Value<'_>; WIDTH] {
    params![
        *webhook,
        shard_of(*webhook),
        *epoch,
        parcel.position,
        parcel.id,
        attempt.started_at,
        attempt.duration_ms,
        attempt.status_code,
        attempt.detail().as_bytes(),
        org.0 % ORG_LOCKS,
    ]
}
