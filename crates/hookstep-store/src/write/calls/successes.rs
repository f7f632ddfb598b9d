//! The commonest outcome, which a line must wait for before it sends again.
//!
//! A first attempt that succeeds on a healthy line only takes its delivery out of the line, and such successes can be
//! recorded in any order. The function `record_successes` does that for each of which it is true, under the same fence
//! as any outcome. The others go to the writer.

use super::shared;
use crate::engine::sql::Column;
use crate::error::Result;
use crate::lines::{COLUMNS, read_line};
use crate::tx::change::Change;
use crate::tx::session::Session;
use crate::write::record::{Record, Recorded};
use hookstep_core::lease::shard_of;
use hookstep_core::line::LineState;
use std::collections::HashMap;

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
    let select = format!(
        "SELECT taken, {COLUMNS} FROM record_successes({}, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9), LATERAL (SELECT (line).*) l",
        database.server(),
    );
    let results = Vec::from_iter(records.iter().map(|record| &*record.result));
    let arrays = vec![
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
    let mut moved = Vec::new();
    database.call(&select, arrays, &mut |row| {
        moved.push((row.get()?, read_line(row)?));
        Ok(())
    })?;
    Ok(moved)
}
