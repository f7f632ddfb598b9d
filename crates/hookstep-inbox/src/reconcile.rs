//! Reading the sender's feed, so that an event that was never delivered still arrives.

use crate::arrival::{Arrival, Source};
use crate::db::{Db, DbError};
use crate::{Feed, FeedError};
use backon::{BackoffBuilder, ExponentialBuilder};
use hookstep_core::time::Timestamp;
use std::time::Duration;

const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_max_delay(Duration::from_mins(5)).without_max_times();

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Feed(#[from] FeedError),
    #[error(transparent)]
    Db(#[from] DbError),
}

pub struct Reconcile {
    pub feed: Feed,
    pub every: Duration,
    /// Where reading starts, and starts again if this is earlier than before. By default, at the inbox's creation.
    pub since: Option<Timestamp>,
}

impl Reconcile {
    pub(crate) async fn run(self, db: Db) {
        let mut retries = RETRIES.build();
        loop {
            let pause = match self.catch_up(&db).await {
                Ok(()) => {
                    retries = RETRIES.build();
                    self.every
                }
                Err(fault) => {
                    tracing::warn!(webhook = self.feed.name().webhook, "cannot reconcile: {fault}");
                    retries.next().unwrap_or(self.every).min(self.every)
                }
            };
            tokio::time::sleep(pause).await;
        }
    }

    async fn catch_up(&self, db: &Db) -> Result<(), Fault> {
        let (since, mut cursor) = db.cursor(self.feed.name(), self.since).await?;
        loop {
            let page = match self.feed.page(Some(since), cursor.as_deref(), Duration::ZERO).await {
                Err(FeedError::CursorExpired) if cursor.take().is_some() => {
                    tracing::warn!(
                        "the feed's cursor has expired, so events may be missing; reading on from the oldest"
                    );
                    continue;
                }
                page => page?,
            };
            let arrivals = page.data.iter().filter_map(|event| {
                let arrival = Arrival::read(None, event.get().to_owned().into(), Source::Feed);
                arrival.inspect_err(|unfit| tracing::warn!("passing over an item of the feed: {unfit}")).ok()
            });
            db.store(arrivals.collect()).await?;

            // A feed that gives no cursor on its last page has that page read again next time.
            let moved = page.next_cursor.is_some() && page.next_cursor != cursor;
            cursor = page.next_cursor.or(cursor);
            db.save_cursor(self.feed.name(), cursor.clone()).await?;
            if !(page.has_more && moved) {
                return Ok(());
            }
        }
    }
}
