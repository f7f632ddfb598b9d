//! Moving a store's numbers past all that were given out in a future that it has lost, to a restore or a failover.
//!
//! The store cannot know those numbers, or whether it went back before. So each counter goes on from the time in
//! microseconds: none counts that fast, and the result fits a JavaScript number until the year 2255.

use crate::engine;
use crate::engine::Engine;
use crate::engine::postgres::{DatabaseUrl, IDENTITY, Postgres};
use crate::engine::sql::{Sql, SqlExt, params};
use crate::error::{Error, OpenError, Result};
use crate::tx::NO_ORG;

/// The setting that holds the [`IDENTITY`] of the database in which the store gave out its last numbers.
const HOME: &str = "database";

/// Renumbers a database that PostgreSQL's own tools have restored. Blocks, and returns where numbering goes on.
pub fn renumber(url: DatabaseUrl) -> Result<i64, OpenError> {
    let sql: &mut dyn Engine = &mut Postgres::begin_on_existing(url)?;
    if sql.one("SELECT id FROM servers WHERE expires_at > now() LIMIT 1", &[], |_| Ok(()))?.is_some() {
        return Err(OpenError::DatabaseInUse);
    }
    let next = leap_on_postgres(sql)?;
    for free in ["DELETE FROM holds", "UPDATE leases SET owner = NULL"] {
        sql.execute(free, &[])?;
    }
    settle(sql)?;
    sql.commit()?;
    Ok(next)
}

/// Renumbers if the database is not the one that the store knows, or else this server, and commits.
///
/// Each connection of a server does this before anything else, so no number is given out too early. Of several, the
/// first renumbers and the others wait for it.
pub(crate) fn if_moved(sql: &mut dyn Engine, known_to_server: Option<String>) -> Result<()> {
    let (home, here) = whereabouts(sql)?;
    if home.as_ref() == Some(&here) {
        return sql.commit();
    }
    sql.lock(NO_ORG)?;
    let moved_from = whereabouts(sql)?.0.or(known_to_server).filter(|home| *home != here);
    let next = moved_from.as_ref().map(|_| leap_on_postgres(sql)).transpose().map_err(|error| match error {
        OpenError::Store(error) => error,
        other => Error::unavailable(other),
    })?;
    settle(sql)?;
    sql.commit()?;
    if let Some((from, next)) = moved_from.zip(next) {
        tracing::warn!(
            from,
            to = here,
            "the database was promoted or restored, and may have lost commits; renumbered, so sequences and ids go on from {next}"
        );
    }
    Ok(())
}

/// The database that the store knows, if any, and the one that it is in.
fn whereabouts(sql: &mut dyn Sql) -> Result<(Option<String>, String)> {
    let select = format!("SELECT (SELECT convert_from(value, 'UTF8') FROM settings WHERE name = ?1), ({IDENTITY})");
    let found = sql.one(&select, &params![HOME], |row| Ok((row.get_optional()?, row.get()?)))?;
    found.ok_or_else(|| Error::damaged("setting"))
}

fn settle(sql: &mut dyn Sql) -> Result<()> {
    let upsert = format!(
        "INSERT INTO settings (name, value) VALUES (?1, convert_to(({IDENTITY}), 'UTF8'))
         ON CONFLICT (name) DO UPDATE SET value = excluded.value"
    );
    sql.execute(&upsert, &params![HOME]).map(drop)
}

/// Servers may have kept running, so this also moves all by which they recognise what they hold in memory.
fn leap_on_postgres(sql: &mut dyn Sql) -> Result<i64, OpenError> {
    let next = leap(sql, "SELECT last_value FROM delivery_ids")?;
    for statement in [
        // Delivery ids, and the keys of organisations and webhooks, which requests under way still carry.
        "SELECT setval(oid, ?1, false) FROM pg_class WHERE relkind = 'S' AND relnamespace = 'hookstep'::regnamespace",
        "UPDATE feeds SET routes_version = ?1",
        "UPDATE lines SET version = ?1, revision = ?1",
        // Leases stay with their owners, who may be sending still, but no outcome from before is recorded.
        "UPDATE leases SET epoch = ?1",
    ] {
        sql.execute(statement, &params![next])?;
    }
    // What servers told each other is void, and the change log is keyed by the transaction ids of another database.
    for forget in ["DELETE FROM news", "DELETE FROM servers"] {
        sql.execute(forget, &[])?;
    }
    Ok(next)
}

/// Does all but move the delivery ids, which each engine keeps in its own way: `last_delivery` selects the highest.
pub(crate) fn leap(sql: &mut dyn Sql, last_delivery: &str) -> Result<i64, OpenError> {
    let next = engine::now().micros();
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
