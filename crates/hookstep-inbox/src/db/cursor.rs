//! How far each sender's feed has been read for each webhook, and what that showed.

use super::{Db, Result};
use crate::feed::FeedName;
use hookstep_core::{options::Ordering, time::Timestamp};
use rusqlite::{Connection, OptionalExtension, params};

/// What a page says of its webhook. An older sender says nothing.
#[derive(Clone)]
pub(crate) struct Seen {
    pub status: Option<String>,
    pub ordering: Option<Ordering>,
}

/// Notes which feeds this run follows. One that has not been read has no row yet.
pub(super) fn follow(tx: &Connection, feeds: &[FeedName]) -> Result<()> {
    tx.execute("UPDATE cursors SET is_followed = 0", [])?;
    let update = "UPDATE cursors SET is_followed = 1 WHERE sender = ?1 AND webhook = ?2";
    Ok(feeds.iter().try_for_each(|feed| tx.execute(update, [&feed.sender, &feed.webhook]).map(drop))?)
}

impl Db {
    /// Where reading a feed began, and its cursor. A `since` that is earlier than before begins it anew.
    pub(crate) async fn cursor(&self, feed: FeedName, since: Option<Timestamp>) -> Result<(Timestamp, Option<String>)> {
        let since = since.map(Timestamp::micros);
        let (start, cursor) = self.run(move |owner| owner.transact(|tx| cursor(tx, &feed, since))).await?;
        Ok((Timestamp::from_micros(start), cursor))
    }

    /// Call only once the events before the cursor are stored. `None` leaves it as it is.
    pub(crate) async fn save_page(&self, feed: FeedName, cursor: Option<String>, seen: Seen) -> Result<()> {
        const UPDATE: &str =
            "UPDATE cursors SET cursor = coalesce(?3, cursor), status_since = iif(status IS ?4, status_since, ?6),
            status = ?4, ordering = ?5 WHERE sender = ?1 AND webhook = ?2";
        let save = move |tx: &Connection| {
            let ordering = seen.ordering.map(Ordering::as_str);
            let values = params![feed.sender, feed.webhook, cursor, seen.status, ordering, crate::now().micros()];
            Ok(tx.prepare_cached(UPDATE)?.execute(values)?)
        };
        self.run(|owner| owner.transact(save).map(drop)).await
    }

    /// With the number of events that a reconciliation found, or why it failed.
    pub(crate) async fn save_result(&self, feed: FeedName, result: Result<usize, String>) -> Result<()> {
        const UPDATE: &str = "UPDATE cursors SET reconciled_at = iif(?4 IS NULL, ?5, reconciled_at), found = coalesce(?3, found),
            error = ?4, failing_since = iif(?4 IS NULL, NULL, coalesce(failing_since, ?5)) WHERE sender = ?1 AND webhook = ?2";
        let save = move |tx: &Connection| {
            let found = result.as_ref().ok().map(|&found| found as i64);
            Ok(tx.execute(UPDATE, params![feed.sender, feed.webhook, found, result.err(), crate::now().micros()])?)
        };
        self.run(|owner| owner.transact(save).map(drop)).await
    }
}

fn cursor(tx: &Connection, feed: &FeedName, given: Option<i64>) -> Result<(i64, Option<String>)> {
    let FeedName { sender, webhook } = feed;
    let select = "SELECT since, start, cursor FROM cursors WHERE sender = ?1 AND webhook = ?2";
    let known: Option<(i64, _, _)> = tx.query_row(select, [sender, webhook], |row| row.try_into()).optional()?;
    let (since, start) = match (known, given) {
        (Some((before, ..)), Some(given)) if given < before => (given, given),
        (Some((_, start, cursor)), _) => return Ok((start, cursor)),
        (None, _) => first_start(tx, sender, given)?,
    };
    let replace = "REPLACE INTO cursors (sender, webhook, since, start, is_followed) VALUES (?1, ?2, ?3, ?4, 1)";
    tx.execute(replace, params![sender, webhook, since, start])?;
    Ok((start, None))
}

/// Events whose ids were pruned would be handed on twice, so only a time that is newly asked for reaches back to them.
fn first_start(tx: &Connection, sender: &str, given: Option<i64>) -> Result<(i64, i64)> {
    let select = "SELECT created_at, forgotten_through, (SELECT min(since) FROM cursors WHERE sender = ?1) FROM inbox";
    let (created_at, forgotten, asked_before): (i64, Option<i64>, Option<i64>) =
        tx.query_row(select, [sender], |row| row.try_into())?;
    let since = given.unwrap_or(created_at.min(crate::now().micros()));
    let is_newly_asked = given.is_some() && asked_before.is_none_or(|before| since < before);
    Ok((since, forgotten.filter(|_| !is_newly_asked).map_or(since, |forgotten| forgotten.max(since))))
}
