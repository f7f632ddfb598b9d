//! One attempt's two slow steps: its request, and the commit of its outcome.

use super::{Dispatcher, board::Post, turns::Turn};
use crate::egress::{Connection, LocalFault};
use hookstep_core::line::{Attempted, Kind, Line, Outcome};
use hookstep_core::tally::Bin;
use hookstep_store::{Error, Parcel, Record, Target};
use std::sync::Arc;

pub(super) struct Departure {
    pub target: Arc<Target>,
    pub parcel: Parcel,
    pub kind: Kind,
    /// As it stood at the start.
    pub line: Line,
    pub epoch: i64,
    pub connection: Option<Connection>,
    pub turn: Turn,
}

/// A request that has ended.
pub(super) struct Answered {
    pub position: i64,
    pub record: Result<Record, LocalFault>,
    /// Still open, with the target that it was opened for.
    pub connection: Option<(Connection, Arc<Target>)>,
}

impl Departure {
    pub(super) async fn send(self, dispatcher: &Dispatcher, post: &Post) -> Answered {
        let Self { target, parcel, kind, line, epoch, mut connection, turn } = self;
        dispatcher.metrics.in_flight.inc();
        let (position, attempted) =
            (parcel.position, dispatcher.egress.attempt(&mut connection, &target, &parcel).await);
        dispatcher.metrics.in_flight.dec();
        drop(turn);
        let record = attempted.map(|(attempt, outcome)| {
            let answer_ms = attempt.status_code.map(|_| attempt.duration_ms);
            let bin = Bin::of(attempt.started_at, outcome == Outcome::Succeeded, answer_ms);
            dispatcher.tallies.count(post.webhook, bin);
            Record {
                org: post.org,
                webhook: post.webhook,
                epoch,
                parcel,
                attempted: Attempted { outcome, kind, revision: line.revision },
                attempt,
                was_healthy: line.is_healthy(),
                own_api_version: dispatcher.api_version.clone(),
            }
        });
        let record = record.inspect(|record| dispatcher.metrics.attempted(record));
        Answered { position, record, connection: connection.map(|connection| (connection, target)) }
    }
}

/// Insists while the store is failing: to go on without the outcome would repeat the delivery.
///
/// Returns whether it went through at the first try. A commit that seemed to fail may have succeeded unheard.
pub(super) async fn commit(dispatcher: &Dispatcher, record: Record) -> bool {
    let (record, mut is_first_try) = (Arc::new(record), true);
    while let Err(error) = dispatcher.store.record(record.clone()).await {
        is_first_try = false;
        if matches!(error, Error::Fenced) {
            dispatcher.lapse();
            tracing::warn!(%error, "an attempt is not recorded");
            break;
        }
        if let Error::Damaged(row) = &error {
            let Record { org, webhook, attempted, own_api_version, .. } = &*record;
            let row = format!("{row}, which recording an attempt needs,");
            if dispatcher
                .store
                .stop_at_damage(*org, *webhook, attempted.revision, row, own_api_version.clone())
                .await
                .is_ok()
            {
                break;
            }
        }
        if dispatcher.stopping.is_cancelled() {
            tracing::warn!(%error, "an attempt is not recorded, and will be repeated after the restart");
            break;
        }
        dispatcher.wait_out(&error).await;
    }
    is_first_try
}
