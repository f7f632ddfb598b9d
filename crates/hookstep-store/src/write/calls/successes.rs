//! The commonest outcome, which a line must wait for before it sends again.
//!
//! A first attempt that succeeds on a healthy line only takes its delivery out of the line, and such successes can be
//! recorded in any order. The function `record_successes` does that for each of which it is true, under the same fence
//! as any outcome, and the others go to the writer. For lines in strict order one statement does, in half the time.

use super::shared;
use crate::engine::sql::Column;
use crate::error::Result;
use crate::lines::{COLUMNS, read_line};
use crate::tx::change::Change;
use crate::tx::session::Session;
use crate::write::record::{Record, Recorded};
use hookstep_core::lease::shard_of;
use hookstep_core::line::{Kind, LineState};
use std::collections::HashMap;
use std::sync::LazyLock;

/// `(SELECT ?3)` hides the array's length, so that PostgreSQL keeps one plan and does not make one for each call.
static AT_THE_HEAD: LazyLock<String> = LazyLock::new(|| {
    format!(
        "WITH l AS (
            UPDATE lines SET version = version + 1, head = head + 1, pending = pending - 1
            FROM unnest((SELECT ?3)) WITH ORDINALITY given (key, place)
            WHERE webhook = key AND head = ?11[place] AND pending = next_sequence - head AND failures = 0 AND failing = 0
                AND retry_at IS NULL AND exhausted_from IS NULL AND redeliveries = 0
                AND (SELECT pg_try_advisory_xact_lock_shared(lock_of(?2[place])) FROM leases
                    WHERE shard = ?4[place] AND owner = ?1[1] AND epoch = ?5[place] FOR KEY SHARE)
            RETURNING lines.*, place
        ), succeeded AS (
            UPDATE deliveries SET status = 1, attempts = 1 FROM l WHERE id = ?6[place]
        ), logged AS (
            INSERT INTO attempts SELECT ?6[place], 1, ?7[place], ?8[place], ?9[place], NULL, ?10[place] FROM l
        )
        SELECT 1::bigint, {COLUMNS} FROM l"
    )
});

static ANYWHERE: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT taken, {COLUMNS} FROM record_successes(?1[1], ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10), LATERAL (SELECT (line).*) l"
    )
});

pub(in crate::write) fn commit(session: &mut Session, records: Vec<Record>) {
    let moved = call(session, &records).map(|moved| {
        let mut untaken = HashMap::<_, usize>::new();
        records.iter().for_each(|record| *untaken.entry(record.result.webhook).or_default() += 1);
        moved.iter().for_each(|(taken, state)| _ = untaken.entry(state.webhook).and_modify(|count| *count -= taken));
        session.tell(moved.into_iter().map(|(_, state)| Change::Line(state, Vec::new())).collect());
        untaken
    });
    for Record { result, done } in records {
        let judge = |untaken: &HashMap<_, _>| match untaken.get(&result.webhook) {
            Some(0) => Recorded::Done,
            _ => Recorded::NotYet,
        };
        done(moved.as_ref().map(judge).map_err(Clone::clone));
    }
}

fn call(session: &mut Session, records: &[Record]) -> Result<Vec<(usize, LineState)>> {
    let database = shared(&mut *session.sql)?;
    let mut results = Vec::from_iter(records.iter().map(|record| &*record.result));
    // The order in which lines are locked.
    results.sort_unstable_by_key(|result| result.webhook);
    let mut arrays = vec![
        Column::Ints(vec![database.server()]),
        Column::ints(&results, |result| result.org),
        Column::ints(&results, |result| result.webhook),
        Column::ints(&results, |result| shard_of(result.webhook)),
        Column::ints(&results, |result| result.epoch),
        Column::ints(&results, |result| result.delivery.id),
        Column::ints(&results, |result| result.attempt.started_at),
        Column::ints(&results, |result| result.attempt.duration_ms),
        Column::ints(&results, |result| result.attempt.status_code.unwrap_or_default()),
        Column::bytes(&results, |result| result.attempt.detail().as_bytes()),
    ];
    // Behind a pooler, only a function keeps its plans.
    let select = if database.is_direct() && results.iter().all(|result| result.attempted.kind == Kind::Alone) {
        arrays.push(Column::ints(&results, |result| result.delivery.position));
        &AT_THE_HEAD
    } else {
        &ANYWHERE
    };
    let mut moved = Vec::new();
    database.call(select, arrays, &mut |row| {
        moved.push((row.get()?, read_line(row)?));
        Ok(())
    })?;
    Ok(moved)
}
