//! Reading the sender's feed, so that an event that was never delivered still arrives: at the start, on a schedule, at a
//! gap, and all the time while the webhook is not active.

use crate::arrival::{Arrival, Envelope, Source};
use crate::db::{Db, DbError, Seen};
use crate::{Feed, FeedError, FeedPage};
use backon::{BackoffBuilder, ExponentialBuilder};
use hookstep_core::time::Timestamp;
use std::time::Duration;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

/// Also how soon a pause at the sender is noticed.
const LOOK_EVERY: Duration = Duration::from_secs(20);
const RETRIES: ExponentialBuilder = ExponentialBuilder::new().with_max_delay(LOOK_EVERY).without_max_times();
/// How long a gap holds events back while the feed gives no page.
const PATIENCE: Duration = Duration::from_secs(30);
const LIVE_WAIT: Duration = Duration::from_secs(10);
/// A sender that is stopping answers at once, however long it was asked to wait.
const BETWEEN_EMPTY_PAGES: Duration = Duration::from_millis(200);
const LOG_PROGRESS_EVERY: Duration = Duration::from_secs(5);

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

struct Reader<'a> {
    plan: &'a Reconcile,
    db: &'a Db,
    /// Rung when the feed must be read at once.
    is_urgent: &'a Notify,
    /// Told of each page that is stored.
    pages: watch::Sender<()>,
    is_active: bool,
}

impl Reconcile {
    pub(crate) async fn run(self, db: Db) {
        let (is_urgent, pages) = (Notify::new(), watch::Sender::new(()));
        let holding = limit_holds(&db, &is_urgent, pages.subscribe());
        tokio::join!(Reader { plan: &self, db: &db, is_urgent: &is_urgent, pages, is_active: true }.run(), holding);
    }
}

/// Has the feed read for each gap, and lets events go on if it does not answer.
async fn limit_holds(db: &Db, is_urgent: &Notify, mut pages: watch::Receiver<()>) {
    loop {
        let mut silent_since = Instant::now();
        while db.sequences().await.is_ok_and(|(_, is_held)| is_held) {
            tokio::select! {
                () = db.gap_opened.notified() => is_urgent.notify_one(),
                _ = pages.changed() => silent_since = Instant::now(),
                () = sleep(Duration::from_secs(1)) => {}
            }
            if silent_since.elapsed() >= PATIENCE && db.release().await.is_ok() {
                tracing::warn!("the feed has not answered for {PATIENCE:?}, so events go on with a gap before them");
            }
        }
        // Also looks again, in case the database had failed.
        if timeout(PATIENCE, db.gap_opened.notified()).await.is_ok() {
            is_urgent.notify_one();
        }
    }
}

impl Reader<'_> {
    async fn run(mut self) {
        let (mut retries, mut wait) = (RETRIES.build(), Duration::ZERO);
        loop {
            let result = self.catch_up(wait).await.map_err(|fault| fault.to_string());
            let name = self.plan.feed.name();
            if let Err(fault) = &result {
                tracing::warn!(webhook = name.webhook, "cannot reconcile: {fault}");
            }
            if let Err(error) = self.db.save_result(name, result.clone()).await {
                tracing::warn!(%error, "cannot note what came of reconciling");
            }
            wait = Duration::ZERO;
            let Ok(found) = result else {
                self.rest(retries.next().unwrap_or(LOOK_EVERY).min(self.plan.every)).await;
                continue;
            };
            retries = RETRIES.build();
            if self.is_active {
                self.watch_the_webhook().await;
            } else if found > 0 || self.rest(BETWEEN_EMPTY_PAGES).await {
                wait = LIVE_WAIT;
            }
        }
    }

    /// Returns false if a gap has cut it short.
    async fn rest(&self, time: Duration) -> bool {
        timeout(time, self.is_urgent.notified()).await.is_err()
    }

    /// Returns when it is time to reconcile.
    async fn watch_the_webhook(&mut self) {
        let since = Instant::now();
        while self.rest(self.plan.every.saturating_sub(since.elapsed()).min(LOOK_EVERY)).await
            && since.elapsed() < self.plan.every
        {
            let looked = tokio::select! {
                looked = self.plan.feed.end() => looked,
                () = self.is_urgent.notified() => return,
            };
            let Ok(page) = looked else { return };
            if self.save(&page, None).await.is_err() || !self.is_active {
                return;
            }
        }
    }

    /// Reads to the feed's end, and returns how many events were new. The first page may `wait` for one.
    async fn catch_up(&mut self, mut wait: Duration) -> Result<usize, Fault> {
        let (feed, db) = (&self.plan.feed, self.db);
        let (since, mut cursor) = db.cursor(feed.name(), self.plan.since).await?;
        let (mut found, mut logged_at) = (0, Instant::now());
        loop {
            let ((highest, is_held), asked_wait) = (db.sequences().await?, std::mem::take(&mut wait));
            let page = tokio::select! {
                page = feed.page(Some(since), cursor.as_deref(), if is_held { Duration::ZERO } else { asked_wait }) => page,
                () = self.is_urgent.notified(), if !asked_wait.is_zero() => continue,
            };
            let page = match page {
                Err(FeedError::CursorExpired) if cursor.take().is_some() => {
                    tracing::warn!(
                        "the feed's cursor has expired, so events may be missing; reading on from the oldest"
                    );
                    continue;
                }
                page => page?,
            };
            found += self.store(&page).await?;
            self.pages.send_replace(());
            self.save(&page, page.next_cursor.clone()).await?;

            // A feed that gives no cursor on its last page has that page read again next time.
            let moved = page.next_cursor.is_some() && page.next_cursor != cursor;
            cursor = page.next_cursor.or(cursor);
            let is_last = !(page.has_more && moved);
            if is_last && !db.close_gaps(highest).await? {
                if found > 0 && self.is_active {
                    tracing::info!(webhook = feed.name().webhook, found, "the feed had events that were not delivered");
                }
                return Ok(found);
            }
            if logged_at.elapsed() >= LOG_PROGRESS_EVERY {
                let reached = page.data.last().and_then(|last| Envelope::of(last.get().as_bytes())?.created_at);
                tracing::info!(
                    webhook = feed.name().webhook,
                    found,
                    reached = reached.map(|at| at.to_string()),
                    "still reconciling"
                );
                logged_at = Instant::now();
            }
        }
    }

    async fn store(&self, page: &FeedPage) -> Result<usize, DbError> {
        let arrivals = Vec::from_iter(page.data.iter().filter_map(|event| {
            let arrival = Arrival::read(None, event.get().to_owned().into(), Source::Feed);
            arrival.inspect_err(|unfit| tracing::warn!("passing over an item of the feed: {unfit}")).ok()
        }));
        if arrivals.is_empty() { Ok(0) } else { self.db.store(arrivals).await }
    }

    async fn save(&mut self, page: &FeedPage, cursor: Option<String>) -> Result<(), DbError> {
        let (name, status) = (self.plan.feed.name(), page.status.as_deref());
        let is_active = status.is_none_or(|status| status == "active");
        match (std::mem::replace(&mut self.is_active, is_active), is_active) {
            (true, false) => {
                tracing::warn!(webhook = name.webhook, status, "the webhook is not active, so the feed is followed")
            }
            (false, true) => tracing::info!(webhook = name.webhook, "the webhook is active again"),
            _ => {}
        }
        self.db.save_page(name, cursor, Seen { status: page.status.clone(), ordering: page.ordering }).await
    }
}
