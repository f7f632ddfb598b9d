//! PostgreSQL's commits of one round trip. Each is a call of a stored function that is a transaction by itself, so no
//! lock is held while anything crosses the network, and a server that freezes holds none.

pub(super) mod append;
pub(super) mod receipts;
pub(super) mod successes;

use crate::engine::{Engine, Shared};
use crate::error::{Error, Result};

fn shared(sql: &mut dyn Engine) -> Result<&mut dyn Shared> {
    sql.shared().ok_or_else(|| Error::unavailable("it has no stored functions"))
}
