//! Three servers that have shared out the webhooks, and the ways by which servers reach their database.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Api, Database, Postgres, Process, Server, Setup, eventually};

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

    /// Waits until every lease is live, and so many servers have shares that differ by one at most.
    pub async fn until_shared_by(&self, servers: usize) {
        let select = "SELECT count(*), sum(held), max(held) - min(held) <= 1
            FROM (SELECT count(*) held FROM leases WHERE owner IS NOT NULL AND expires_at > now() GROUP BY owner) each";
        let is_shared = async || (self.database().query(select) == format!("{servers}|64|t")).then_some(());
        eventually(&format!("{servers} servers to share the webhooks"), is_shared).await;
    }
}

/// A setup on a new database, which it reaches at another address.
pub fn through(address: SocketAddr, postgres: &Postgres) -> Setup {
    let database = postgres.database();
    let url = database.url().replace(&postgres.address.to_string(), &address.to_string());
    Setup::on_postgres(database).flag("--database-url", url)
}

pub async fn until_ready(api: &Api, is_ready: bool) {
    let status = if is_ready { 200 } else { 503 };
    eventually(&format!("/readyz to give {status}"), async || {
        (api.get("/readyz").await.status == status).then_some(())
    })
    .await;
}

/// PgBouncer in transaction mode.
pub struct Pooler {
    pub address: SocketAddr,
    _process: Process,
    _folder: TempDir,
}

impl Pooler {
    pub async fn before(database: SocketAddr) -> Self {
        let folder = TempDir::new().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={} user=hookstep\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\n\
             unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n\
             server_login_retry = 0\n",
            database.port(),
            address.port(),
        );
        let file = folder.path().join("pgbouncer.ini");
        std::fs::write(&file, settings).unwrap();
        let mut pgbouncer = Command::new("pgbouncer");
        pgbouncer.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
        pgbouncer.args(nix::unistd::geteuid().is_root().then_some("--user=nobody"));
        let process = Process::spawn(pgbouncer.arg(file));
        eventually("PgBouncer to listen", async || TcpStream::connect(address).ok()).await;
        Self { address, _process: process, _folder: folder }
    }
}
