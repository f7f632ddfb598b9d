//! What is measured, and how each is started afresh for a run.

mod api;
mod database;
pub(crate) mod distance;
mod places;
mod process;
mod slow_disk;

pub(crate) use api::{Account, Api};
pub(crate) use database::Database;
pub(crate) use places::Places;
pub(crate) use process::{Process, run_to_its_end};

use anyhow::{Context, Result};
use std::{fmt, net::SocketAddr};
use tempfile::TempDir;

/// These keys guard a store that is thrown away after a run, on loopback.
pub(crate) const OPERATOR_KEY: &str = "the-operator-key-of-the-benchmark";
const ENCRYPTION_KEY: &str = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Target {
    Relay,
    Sqlite,
    Postgres,
    Svix,
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Relay => "Relay",
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
            Self::Svix => "Svix",
        })
    }
}

enum Store {
    None,
    Folder(TempDir),
    Database(Database),
}

/// A running target.
pub(crate) struct Server {
    pub api: Api,
    /// Where it listens: one address for each process, or that of a server which the benchmark did not start.
    pub addresses: Vec<SocketAddr>,
    pub processes: Vec<Process>,
    store: Store,
}

impl Server {
    /// Starts on an empty store. Hookstep has its default settings, but for `flags` and leave to deliver to loopback.
    pub(crate) async fn start(places: &Places, target: Target, flags: &[&str]) -> Result<Self> {
        let mut args = vec!["serve", "--allow-http", "--allow-network", "127.0.0.0/8", "--operator-key", OPERATOR_KEY];
        args.extend(flags);
        let (process, store) = match target {
            Target::Relay => (Process::start(std::env::current_exe()?, &["relay"]).await?, Store::None),
            Target::Sqlite => {
                let folder = TempDir::new()?;
                let path = folder.path().display().to_string();
                args.extend(["--data-dir", &path]);
                let Some(delay) = places.slow_sync else {
                    return Ok(Self::of(Process::start(places.binary()?, &args).await?, Store::Folder(folder)));
                };
                let preload = format!("LD_PRELOAD={}", slow_disk::library(folder.path(), delay)?.display());
                let binary = places.binary()?.display().to_string();
                (Process::start("env".into(), &[&[&*preload, &binary], &*args].concat()).await?, Store::Folder(folder))
            }
            Target::Postgres => {
                let database = Database::create(places.postgres_url.as_ref().context("give --postgres-url")?).await?;
                let url = database.url_at(places.distance)?;
                args.extend(["--database-url", &url, "--encryption-key", ENCRYPTION_KEY]);
                (Process::start(places.binary()?, &args).await?, Store::Database(database))
            }
            Target::Svix => {
                let api = Api::Svix { token: places.svix_token.clone().context("give --svix-token")? };
                let address = places.svix_url.context("give --svix-url")?;
                return Ok(Self { api, addresses: vec![address], processes: Vec::new(), store: Store::None });
            }
        };
        Ok(Self::of(process, store))
    }

    fn of(process: Process, store: Store) -> Self {
        Self { api: Api::Hookstep, addresses: vec![process.address], processes: vec![process], store }
    }

    /// The first process.
    pub(crate) fn process(&mut self) -> Result<&mut Process> {
        self.processes.first_mut().context("this target has no process of the benchmark's")
    }

    /// Starts one more process on the same store.
    pub(crate) async fn add_process(&mut self) -> Result<()> {
        let twin = self.process()?.twin().await?;
        self.addresses.push(twin.address);
        self.processes.push(twin);
        Ok(())
    }

    /// That of the largest process. It leaves out PostgreSQL's own.
    pub(crate) fn peak_memory_bytes(&self) -> Result<Option<u64>> {
        let peaks = self.processes.iter().map(Process::peak_memory_bytes).collect::<Result<Vec<_>>>()?;
        Ok(peaks.into_iter().max())
    }

    /// The size of the store. It leaves out PostgreSQL's write-ahead log, and SQLite's too once the server has stopped.
    pub(crate) async fn stored_bytes(&self) -> Result<u64> {
        match &self.store {
            Store::None => Ok(0),
            Store::Folder(folder) => folder.path().read_dir()?.map(|file| Ok(file?.metadata()?.len())).sum(),
            Store::Database(database) => database.bytes().await,
        }
    }

    /// Leaves nothing running or stored that could slow the next run.
    pub(crate) async fn remove(self) -> Result<()> {
        for process in self.processes {
            process.kill().await?;
        }
        match self.store {
            Store::None => Ok(()),
            Store::Folder(folder) => Ok(folder.close()?),
            Store::Database(database) => database.remove().await,
        }
    }
}
