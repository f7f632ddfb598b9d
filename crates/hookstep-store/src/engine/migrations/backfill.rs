//! What format 2 leaves until the store is serving: the index of objects, over the events that format 1 stored.
//!
//! Meanwhile a search by object reads those events one by one.

use crate::engine::postgres::{DatabaseUrl, LOCK_CLASS};
use crate::engine::sql::{Sql, SqlExt, params};
use crate::error::Result;
use hookstep_core::time::Timestamp;
use tokio_postgres::{IsolationLevel, SimpleQueryMessage};

const EVENTS_A_STEP: usize = 1000;

/// No row unless the index is whole.
pub(crate) const IS_BUILT_ON_POSTGRES: &str =
    "SELECT 1::bigint FROM pg_index WHERE indexrelid = to_regclass('hookstep.events_object_idx') AND indisvalid";

/// Indexes the newest of the events up to `missing_through`.
pub(crate) fn step_on_sqlite(sql: &mut dyn Sql, missing_through: Timestamp) -> Result<()> {
    let select = "SELECT created_at FROM events WHERE created_at <= ?1 ORDER BY 1 DESC LIMIT 1 OFFSET ?2";
    let rest: Timestamp =
        sql.one(select, &params![missing_through, EVENTS_A_STEP], |row| row.get())?.unwrap_or_default();
    let insert = "INSERT OR IGNORE INTO events_by_object SELECT object_id, org, created_at FROM events
        WHERE created_at > ?1 AND created_at <= ?2 AND object_id IS NOT NULL ORDER BY 1, 2, 3";
    sql.execute(insert, &params![rest, missing_through])?;
    sql.execute("UPDATE tip SET objects_missing_through = ?1", &params![rest]).map(drop)
}

/// Holds up no write. Returns `false` at once if another server is at it.
pub(crate) async fn build_on_postgres(url: &DatabaseUrl) -> Result<bool> {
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
        for statement in [
            "SET statement_timeout = 0; SET lock_timeout = 0",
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
