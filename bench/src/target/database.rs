//! A PostgreSQL database that lasts for one run.

use super::distance;
use crate::http::loopback_address;
use anyhow::{Context, Result, anyhow, ensure};
use std::time::Duration;
use tokio_postgres::{Client, NoTls};

pub(crate) struct Database {
    url: String,
    name: String,
    /// Connected to another database, since none can be dropped from within.
    admin: Client,
}

impl Database {
    pub(crate) async fn create(server_url: &str) -> Result<Self> {
        let server_url = server_url.trim_end_matches('/');
        let connected = tokio_postgres::connect(&format!("{server_url}/postgres"), NoTls).await;
        let (admin, connection) = connected.context("cannot connect to --postgres-url, which must name no database")?;
        tokio::spawn(connection);

        for setting in ["fsync", "synchronous_commit"] {
            let value: String = admin.query_one("SELECT current_setting($1)", &[&setting]).await?.try_get(0)?;
            ensure!(value != "off", "PostgreSQL has {setting} off, which would flatter it; turn it on");
        }
        let name = format!("hookstep_bench_{:08x}", rand::random::<u32>());
        admin.batch_execute(&format!("CREATE DATABASE {name}")).await?;
        Ok(Self { url: format!("{server_url}/{name}"), name, admin })
    }

    pub(crate) async fn connect(&self) -> Result<Client> {
        let (client, connection) = tokio_postgres::connect(&self.url, NoTls).await?;
        tokio::spawn(connection);
        Ok(client)
    }

    /// With a round trip of this length added.
    pub(crate) fn url_at(&self, distance: Option<Duration>) -> Result<String> {
        let Some(distance) = distance else { return Ok(self.url.clone()) };
        let place = self.url.split(['/', '@']).nth_back(1).unwrap_or_default();
        let near =
            loopback_address(place).map_err(|cause| anyhow!("for a distance, the host in --postgres-url {cause}"))?;
        Ok(self.url.replace(place, &distance::put_away(near, distance)?.to_string()))
    }

    pub(crate) async fn bytes(&self) -> Result<u64> {
        let row = self.admin.query_one("SELECT pg_database_size($1::name)", &[&self.name]).await?;
        Ok(row.try_get::<_, i64>(0)?.try_into()?)
    }

    /// Dropping forces a checkpoint, so the next run inherits no unwritten pages.
    pub(crate) async fn remove(self) -> Result<()> {
        Ok(self.admin.batch_execute(&format!("DROP DATABASE {} WITH (FORCE)", self.name)).await?)
    }
}
