//! What servers that share a PostgreSQL database keep in it about each other.

pub(crate) mod change_log;
pub(crate) mod leases;
pub(crate) mod renumber;

use crate::tx::store::Store;
use crate::tx::workers::Workers;

/// This server's dealings with the others, on a connection that no other work can hold up.
#[derive(Clone)]
pub struct Cluster {
    server: i64,
    worker: Workers,
}

impl Store {
    /// `None` if the store is this process's alone.
    pub fn cluster(&self) -> Option<Cluster> {
        self.0.remote.as_ref().map(|remote| Cluster { server: remote.server, worker: remote.cluster.clone() })
    }
}
