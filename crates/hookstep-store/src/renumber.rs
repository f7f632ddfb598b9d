//! Moving a restored store's numbers past all that were given out after its backup was made.
//!
//! The backup cannot know those numbers, or whether it was restored before. So each counter goes on from the time in
//! microseconds: none counts that fast, and the result fits a JavaScript number until the year 2255.

use crate::sql::{Sql, params};
use crate::{DatabaseUrl, OpenError, postgres::Postgres};

/// Renumbers a database that PostgreSQL's own tools have restored. Blocks, and returns where numbering goes on.
pub fn renumber(url: DatabaseUrl) -> Result<i64, OpenError> {
    let sql: &mut dyn Sql = &mut Postgres::begin_on_existing(url)?;
    if sql.one("SELECT id FROM servers WHERE expires_at > now() LIMIT 1", &[], |_| Ok(()))?.is_some() {
        return Err(OpenError::DatabaseInUse);
    }
    let next = leap(sql, "SELECT last_value FROM delivery_ids")?;
    sql.execute("SELECT setval('delivery_ids', ?1, false)", &params![next])?;
    // What servers told each other is void, and news is keyed by the transaction ids of another database.
    for forget in ["DELETE FROM news", "DELETE FROM servers", "DELETE FROM holds", "UPDATE leases SET owner = NULL"] {
        sql.execute(forget, &[])?;
    }
    sql.commit()?;
    Ok(next)
}

/// Does all but move the delivery ids, which each engine keeps in its own way: `last_delivery` selects the highest.
pub(crate) fn leap(sql: &mut dyn Sql, last_delivery: &str) -> Result<i64, OpenError> {
    let next = crate::now().micros();
    // No line has had more sequences than the store has had deliveries.
    if sql.one(last_delivery, &[], |row| row.get::<i64>())? >= Some(next) {
        return Err(OpenError::ClockBehind);
    }
    // Pending deliveries keep their numbers, which receivers may have seen for these same events. That leaves a gap
    // behind them, like one of skipped deliveries. An empty line's head is its next sequence.
    let lines = "UPDATE lines SET next_sequence = ?1, head = CASE WHEN pending = 0 THEN ?1 ELSE head END";
    sql.execute(lines, &params![next])?;
    // An application may still publish to an organisation that was lost, and must not reach a newcomer.
    sql.execute("UPDATE org_ids SET next = ?1 WHERE next < ?1", &params![next])?;
    // Links that were used since, and sign-ins that were ended, must not work again.
    sql.execute("DELETE FROM sign_ins", &[])?;
    Ok(next)
}
