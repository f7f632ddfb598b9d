//! How far each sender's feed has been read for each webhook.

use super::{Db, Result};
use crate::feed::FeedName;
use hookstep_core::time::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

impl Db {
    /// Where reading a feed began, and its cursor. A `since` that is earlier than before begins it anew.
    pub(crate) async fn cursor(&self, feed: FeedName, since: Option<Timestamp>) -> Result<(Timestamp, Option<String>)> {
        let since = since.map(Timestamp::micros);
        let (start, cursor) = self.run(move |owner| owner.transact(|tx| cursor(tx, &feed, since))).await?;
        Ok((Timestamp::from_micros(start), cursor))
    }

    /// Call only once the events before the cursor are stored.
    pub(crate) async fn save_cursor(&self, feed: FeedName, cursor: Option<String>) -> Result<()> {
        let update = "UPDATE cursors SET cursor = ?3 WHERE sender = ?1 AND webhook = ?2";
        let save = move |tx: &Connection| Ok(tx.execute(update, params![feed.sender, feed.webhook, cursor])?);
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
    tx.execute("REPLACE INTO cursors VALUES (?1, ?2, ?3, ?4, NULL)", params![sender, webhook, since, start])?;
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
