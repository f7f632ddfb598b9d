//! Which database one server's connections lead to. What one of them finds out holds for all.
//!
//! A connection serves only in the generation in which it was opened. A generation ends when a new connection finds another
//! database, when a write is refused as read-only, and when a connection turns out to lead nowhere.

use super::DatabaseUrl;
use crate::error::Result;
use std::sync::{Arc, OnceLock};
use tokio::sync::watch;
use tokio_postgres::types::Type;

/// Changes whenever the store may have gone back in time: the system id with a restore elsewhere, the table's oid with
/// a restore in place, and the timeline with a promotion or a point-in-time recovery. Until the first checkpoint after
/// one of those, only the record of the recovery has the new timeline.
pub(crate) const IDENTITY: &str = "SELECT format('system %s, timeline %s, table %s', system_identifier,
        greatest(timeline_id, min_recovery_end_timeline), to_regclass('hookstep.settings')::oid)
    FROM pg_control_system(), pg_control_checkpoint(), pg_control_recovery()";

pub(super) type Generation = u64;

pub(super) struct Primary {
    pub(super) url: DatabaseUrl,
    /// Names this process among those that share the database.
    pub(super) server: i64,
    first_identity: OnceLock<String>,
    /// With the identity that was last found.
    generation: watch::Sender<(Generation, String)>,
}

impl Primary {
    pub(super) fn new(url: DatabaseUrl, server: i64) -> Arc<Self> {
        let (url, generation) = (url.named(&name(server)), watch::Sender::default());
        Arc::new(Self { url, server, first_identity: OnceLock::new(), generation })
    }

    /// The `application_name` of its connections.
    pub(super) fn name(&self) -> String {
        name(self.server)
    }

    /// Takes in what a new connection has found, and returns that connection's generation.
    pub(super) fn found(&self, identity: &str) -> Generation {
        self.first_identity.get_or_init(|| identity.to_owned());
        let mut its_generation = 0;
        self.generation.send_modify(|(generation, last)| {
            if last != identity {
                (*generation, *last) = (*generation + 1, identity.to_owned());
            }
            its_generation = *generation;
        });
        its_generation
    }

    pub(super) fn first_identity(&self) -> Option<String> {
        self.first_identity.get().cloned()
    }

    pub(super) fn is_in(&self, generation: Generation) -> bool {
        self.generation.borrow().0 == generation
    }

    pub(super) fn end(&self, ended: Generation) {
        self.generation.send_modify(|(generation, _)| *generation = (ended + 1).max(*generation));
    }

    pub(super) async fn end_of(&self, ended: Generation) {
        let _ = self.generation.subscribe().wait_for(|(generation, _)| *generation != ended).await;
    }

    /// Asks on a new connection whether one that gets no answer can still hope for it, and ends its generation if not. That
    /// tells a slow statement from a lost primary. Behind a pooler, a connection has no `backend` of its own.
    pub(super) async fn investigate(&self, generation: Generation, backend: Option<i32>) -> Result<()> {
        let select = format!(
            "SELECT ({IDENTITY}), $1 IS NULL OR EXISTS (SELECT FROM pg_stat_activity
                WHERE pid = $1 AND (state NOT LIKE 'idle%' OR state_change > now() - interval '2 seconds'))"
        );
        let row = self.url.connect().await?.query_typed_one(&select, &[(&backend, Type::INT4)]).await?;
        let (identity, is_at_work): (&str, bool) = (row.try_get(0)?, row.try_get(1)?);
        self.found(identity);
        if !is_at_work {
            self.end(generation);
        }
        Ok(())
    }
}

fn name(server: i64) -> String {
    format!("hookstep {server}")
}
