//! How far each feed has been read.

use super::{Db, Result};
use hookstep_core::time::Timestamp;
use rusqlite::params;

impl Db {
    /// Where reading a feed began, and its cursor. The first time, it begins at `since` or at the inbox's creation.
    pub(crate) async fn cursor(&self, url: String, since: Option<Timestamp>) -> Result<(Timestamp, Option<String>)> {
        self.run(move |tx| {
            let insert = "INSERT OR IGNORE INTO feeds (url, since) SELECT ?1, coalesce(?2, created_at) FROM inbox";
            tx.execute(insert, params![url, since.map(Timestamp::micros)])?;
            let select = "SELECT since, cursor FROM feeds WHERE url = ?1";
            Ok(tx.query_row(select, [url], |row| Ok((Timestamp::from_micros(row.get(0)?), row.get(1)?)))?)
        })
        .await
    }

    /// Call only once the events before the cursor are stored.
    pub(crate) async fn save_cursor(&self, url: String, cursor: Option<String>) -> Result<()> {
        self.run(move |tx| {
            Ok(tx.execute("UPDATE feeds SET cursor = ?2 WHERE url = ?1", params![url, cursor]).map(drop)?)
        })
        .await
    }
}
