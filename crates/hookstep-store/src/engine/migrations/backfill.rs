//! What format 2 leaves until the store is serving: the index of objects, over the events that format 1 stored.
//!
//! Meanwhile a search by object reads those events one by one.

use crate::engine::postgres::{DatabaseUrl, LOCK_CLASS};
use crate::engine::sqlite::salvage::{self, Entry, INDEX_OBJECT};
use crate::error::Result;
use rusqlite::{Connection, ErrorCode, OptionalExtension};
use tokio_postgres::{IsolationLevel, SimpleQueryMessage};

const EVENTS_A_STEP: i64 = 1000;

/// No row unless the index is whole.
pub(crate) const IS_BUILT_ON_POSTGRES: &str =
    "SELECT 1::bigint FROM pg_index WHERE indexrelid = to_regclass('hookstep.events_object_idx') AND indisvalid";

/// The newest of the events that SQLite's index lacks.
pub(crate) struct Step {
    entries: Vec<Entry>,
    /// What it will lack then.
    missing_through: i64,
}

impl Step {
    /// Leaves out those on damaged pages. Call it outside a transaction, since SQLite commits none that has met damage.
    pub(crate) fn gather(connection: &Connection) -> rusqlite::Result<Self> {
        let through: i64 = connection.query_row("SELECT objects_missing_through FROM tip", [], |row| row.get(0))?;
        let select = "SELECT created_at FROM events WHERE created_at <= ?1 ORDER BY 1 DESC LIMIT 1 OFFSET ?2";
        let mut leap = 0;
        let missing_through = loop {
            match connection.query_row(select, [through - leap, EVENTS_A_STEP], |row| row.get(0)).optional() {
                Err(error) if error.sqlite_error_code() != Some(ErrorCode::DatabaseCorrupt) => return Err(error),
                Err(_) if leap < through => leap = leap.saturating_mul(2).max(1),
                found => break found.unwrap_or_default().unwrap_or_default(),
            }
        };
        Ok(Self { entries: salvage::objects(connection, missing_through, through)?, missing_through })
    }

    pub(crate) fn index(&self, connection: &Connection) -> rusqlite::Result<()> {
        salvage::insert(connection, INDEX_OBJECT, &self.entries)?;
        connection.execute("UPDATE tip SET objects_missing_through = ?1", [self.missing_through]).map(drop)
    }
}

/// Holds up no write. Returns `false` at once if another server is at it.
pub(crate) async fn build_on_postgres(url: &DatabaseUrl, is_direct: bool) -> Result<bool> {
    // The build cannot be in a transaction, and behind a pooler no lock outlasts one. So the lock has a connection of its own.
    let (mut claimant, builder) = (url.connect().await?, url.connect().await?);
    let claim = claimant.build_transaction().isolation_level(IsolationLevel::ReadCommitted);
    let claim = claim.start().await?;
    // The database goes on with a build whose server was killed.
    let is_free = format!(
        "SET LOCAL idle_in_transaction_session_timeout = 0;
         SELECT 1 WHERE pg_try_advisory_xact_lock({LOCK_CLASS}, 1)
             AND NOT EXISTS (SELECT FROM pg_stat_progress_create_index
                 WHERE datname = current_database() AND relid = 'hookstep.events'::regclass)"
    );
    if !has_row(&claim.simple_query(&is_free).await?) {
        return Ok(false);
    }
    if !has_row(&claim.simple_query(IS_BUILT_ON_POSTGRES).await?) {
        // A pooler would pass these on to its other clients, and perhaps not to the build.
        if is_direct {
            builder.batch_execute("SET statement_timeout = 0; SET lock_timeout = 0").await?;
        }
        for statement in [
            // What a failed build left.
            "DROP INDEX CONCURRENTLY IF EXISTS hookstep.events_object_idx",
            r#"CREATE INDEX CONCURRENTLY events_object_idx ON hookstep.events (object_id COLLATE "C", org, created_at)
               WHERE object_id IS NOT NULL"#,
        ] {
            builder.batch_execute(statement).await?;
        }
    }
    claim.commit().await?;
    Ok(true)
}

/// Only a simple query leaves no snapshot open, for which the build would wait.
fn has_row(messages: &[SimpleQueryMessage]) -> bool {
    messages.iter().any(|message| matches!(message, SimpleQueryMessage::Row(_)))
}
