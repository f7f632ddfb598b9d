//! The flags that say where each target is.

use crate::http::loopback_address;
use anyhow::{Context, Result};
use std::{net::SocketAddr, path::PathBuf, time::Duration};

#[derive(Clone, clap::Args)]
pub(crate) struct Places {
    /// The hookstep to measure [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,

    /// A PostgreSQL server, such as postgres://user@127.0.0.1:5432, on which each run makes and drops a database
    #[arg(long, env = "BENCH_POSTGRES_URL", value_name = "URL", hide_env_values = true)]
    pub postgres_url: Option<String>,

    /// Put PostgreSQL a round trip of this length away, such as 1ms
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub distance: Option<Duration>,

    /// Make each of SQLite's syncs take this much longer
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub slow_sync: Option<Duration>,

    /// A Svix server that is running on this machine and may deliver to it, such as http://127.0.0.1:8071
    #[arg(long, value_name = "URL", value_parser = loopback_url, requires = "svix_token")]
    pub svix_url: Option<SocketAddr>,

    /// A token for that server
    #[arg(long, env = "BENCH_SVIX_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    pub svix_token: Option<String>,
}

impl Places {
    pub(crate) fn binary(&self) -> Result<PathBuf> {
        let path = self.binary.clone().unwrap_or(std::env::current_exe()?.with_file_name("hookstep"));
        path.canonicalize().with_context(|| format!("cannot find {}; build it, or give --binary", path.display()))
    }
}

/// The receivers listen on loopback, where a server on another machine could not reach them.
fn loopback_url(text: &str) -> Result<SocketAddr, &'static str> {
    loopback_address(text.strip_prefix("http://").ok_or("must start with http://")?.trim_end_matches('/'))
}
