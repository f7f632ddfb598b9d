//! Three servers that have shared out the webhooks.

use crate::harness::{Api, Database, Postgres, Server, Setup, eventually};

pub struct Cluster {
    pub servers: Vec<Server>,
    pub setup: Setup,
    pub postgres: Postgres,
}

impl Cluster {
    pub async fn start() -> Self {
        let postgres = Postgres::start();
        Self::with(Setup::on_postgres(postgres.database()), postgres).await
    }

    /// The servers start at once, so they also race to make the tables. A short timeout makes for short leases.
    pub async fn with(setup: Setup, postgres: Postgres) -> Self {
        let setup = setup.flag("--delivery-timeout", "2s").flag("--retry-schedule", ["50ms"; 8].join(","));
        let servers = tokio::join!(setup.clone().start(), setup.clone().start(), setup.clone().start());
        let cluster = Self { servers: <[Server; 3]>::from(servers).into(), setup, postgres };
        cluster.until_shared_by(3).await;
        cluster
    }

    pub fn apis(&self) -> Vec<Api> {
        self.servers.iter().map(Server::api).collect()
    }

    pub fn database(&self) -> &Database {
        self.setup.database().unwrap()
    }

    /// Waits until every lease is live, and so many servers hold about the same number.
    pub async fn until_shared_by(&self, servers: usize) {
        let select = "SELECT count(*), sum(held), max(held) - min(held) <= 2
            FROM (SELECT count(*) held FROM leases WHERE owner IS NOT NULL AND expires_at > now() GROUP BY owner) each";
        let is_shared = async || (self.database().query(select) == format!("{servers}|64|t")).then_some(());
        eventually(&format!("{servers} servers to share the webhooks"), is_shared).await;
    }
}
