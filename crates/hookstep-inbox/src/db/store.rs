//! Storing events once, and judging which are stale.

use super::{DbError, Result, Status};
use crate::arrival::{Arrival, Source, Version};
use hookstep_core::pattern::Patterns;
use rusqlite::{Connection, OptionalExtension, params};

pub(crate) struct Policy {
    pub events: Option<Patterns>,
    pub drop_stale: bool,
    pub max_backlog: u32,
}

/// Stores each list of arrivals up to the first that does not fit in the backlog, and says of each whether all did.
pub(super) fn store(tx: &Connection, group: &[Vec<Arrival>], policy: &Policy) -> Result<Vec<Result<()>>> {
    let mut backlog: u32 = tx.prepare_cached("SELECT backlog FROM inbox")?.query_row([], |row| row.get(0))?;
    let mut results = Vec::with_capacity(group.len());
    for arrivals in group {
        match arrivals.iter().try_for_each(|arrival| store_one(tx, arrival, policy, &mut backlog)) {
            result @ (Ok(()) | Err(DbError::BacklogFull(_))) => results.push(result),
            Err(error) => return Err(error),
        }
    }
    tx.prepare_cached("UPDATE inbox SET backlog = ?1")?.execute([backlog])?;
    Ok(results)
}

fn store_one(tx: &Connection, arrival: &Arrival, policy: &Policy, backlog: &mut u32) -> Result<()> {
    if tx.prepare_cached("SELECT 1 FROM events WHERE id = ?1")?.exists([&arrival.id])? {
        return Ok(());
    }
    let stale = arrival.version.as_ref().map_or(Ok(false), |version| is_stale(tx, version))?;
    let status = match &policy.events {
        Some(wanted) if !wanted.matches_name(&arrival.r#type) => Status::Ignored,
        _ if stale && policy.drop_stale => Status::Dropped,
        _ if *backlog >= policy.max_backlog => return Err(DbError::BacklogFull(*backlog)),
        _ => Status::Pending,
    };
    *backlog += u32::from(status == Status::Pending);

    let source = match arrival.source {
        Source::Delivery => "delivery",
        Source::Feed => "feed",
    };
    let position = tx
        .prepare_cached(
            "INSERT INTO events (id, type, source, stale, received_at, status) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
        )?
        .insert(params![arrival.id, arrival.r#type, source, stale, crate::now().micros(), status.as_str()])?;
    tx.prepare_cached("INSERT INTO bodies VALUES (?1, ?2)")?.execute(params![position, &arrival.body[..]])?;
    if let Some(Version { subject, created_at, sequence }) = arrival.version.as_ref().filter(|_| !stale) {
        // An event from the feed has no sequence, and must not erase that of another from the same instant.
        tx.prepare_cached(
            "INSERT INTO subjects VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET created_at = ?2, position = ?4,
             sequence = CASE WHEN created_at = ?2 THEN coalesce(?3, sequence) ELSE ?3 END",
        )?
        .execute(params![subject, created_at.micros(), sequence, position])?;
    }
    Ok(())
}

fn is_stale(tx: &Connection, version: &Version) -> Result<bool> {
    let newest: Option<(i64, Option<i64>)> = tx
        .prepare_cached("SELECT created_at, sequence FROM subjects WHERE subject = ?1")?
        .query_row([&version.subject], |row| Ok((row.get(0)?, row.get(1)?)))
        .optional()?;
    Ok(newest.is_some_and(|(created_at, sequence)| {
        let is_higher = sequence.zip(version.sequence).is_some_and(|(stored, arriving)| stored > arriving);
        created_at > version.created_at.micros() || (created_at == version.created_at.micros() && is_higher)
    }))
}
