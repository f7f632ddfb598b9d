//! The connections that lines keep open between their requests. No line ever uses another's.

use crate::egress::transport::connection::Connection;
use hookstep_core::id::WebhookKey;
use hookstep_store::Target;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;
use tokio::time::{Instant, sleep};

const LONGEST_IDLE: Duration = Duration::from_secs(15);
const SWEEP_EVERY: Duration = Duration::from_millis(500);

struct Idle {
    connection: Connection,
    opened_for: Arc<Target>,
    since: Instant,
}

impl Idle {
    /// It passed the guard for one URL under one organisation's rules and with one `tls`, and serves only while all stand.
    fn serves(&self, target: &Target) -> bool {
        self.opened_for.url == target.url
            && self.opened_for.allowed_networks == target.allowed_networks
            && self.opened_for.credentials.tls == target.credentials.tls
    }
}

pub(crate) struct Pool(Mutex<Lines>);

struct Lines {
    idle: HashMap<WebhookKey, Vec<Idle>>,
    /// For further connections.
    room: usize,
}

impl Pool {
    pub(super) fn new(max_idle: usize) -> Self {
        Self(Mutex::new(Lines { idle: HashMap::new(), room: max_idle }))
    }

    pub(super) fn take(&self, line: WebhookKey, target: &Target) -> Option<Connection> {
        let Lines { idle, room } = &mut *self.0.lock();
        let idle = idle.get_mut(&line)?;
        let mut newest_first = std::iter::from_fn(|| idle.pop()).inspect(|_| *room += 1);
        newest_first.find(|idle| idle.serves(target)).map(|idle| idle.connection)
    }

    /// Keeps it if it is open, and there is room.
    pub(super) fn put(&self, line: WebhookKey, target: &Arc<Target>, connection: Connection, since: Instant) {
        let Lines { idle, room } = &mut *self.0.lock();
        if connection.is_open() && *room > 0 {
            *room -= 1;
            idle.entry(line).or_insert_with(|| Vec::with_capacity(1)).push(Idle {
                connection,
                opened_for: target.clone(),
                since,
            });
        }
    }

    pub(crate) fn close(&self, line: WebhookKey) {
        let mut lines = self.0.lock();
        let closed = lines.idle.remove(&line).unwrap_or_default();
        lines.room += closed.len();
        drop(lines);
    }

    /// Drops those that their receivers have closed, or that nobody has needed for long.
    pub(crate) async fn keep_sweeping(&self) {
        loop {
            sleep(SWEEP_EVERY).await;
            // Or the runtime would report every socket as silent once this task had polled a few.
            let closed = tokio::task::unconstrained(async { self.sweep(Instant::now()) }).await;
            drop(closed);
        }
    }

    fn sweep(&self, now: Instant) -> Vec<Idle> {
        let (Lines { idle, room }, mut cx) = (&mut *self.0.lock(), Context::from_waker(Waker::noop()));
        let mut is_spent =
            |idle: &mut Idle| now >= idle.since + LONGEST_IDLE || idle.connection.poll_closed(&mut cx).is_ready();
        let mut spent = Vec::new();
        idle.values_mut().for_each(|idle| spent.extend(idle.extract_if(.., &mut is_spent)));
        *room += spent.len();
        spent
    }
}
