//! The formats of a store. The script `N.sql` of each engine leads from format N-1 to N, and an empty database is 0.
//!
//! All the scripts that a store lacks run in one transaction, so a kill leaves it in the format that it had. None may
//! read all events or deliveries: such work is left to [`backfill`]. Format 2 does read the deliveries that were given up.

pub(crate) mod backfill;
pub(crate) mod postgres;
pub(crate) mod sqlite;

use crate::error::{OpenError, Result};

pub(crate) const FORMAT: i64 = 2;

type Scripts = [&'static str; FORMAT as usize];

/// The scripts that a store of format `found` has yet to run.
fn missing(scripts: &Scripts, found: i64) -> Result<&[&'static str], OpenError> {
    let missing = usize::try_from(found).ok().and_then(|done| scripts.get(done..));
    missing.ok_or(OpenError::NewerFormat { found, known: FORMAT })
}

fn log_upgrade(found: i64) {
    if found > 0 {
        tracing::info!("upgraded the store from format {found} to {FORMAT}");
    }
}
