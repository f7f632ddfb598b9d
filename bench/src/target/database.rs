//! A PostgreSQL database that lasts for one run.

use anyhow::{Context, Result, ensure};
use tokio_postgres::{Client, NoTls};

pub(crate) struct Database {
    pub url: String,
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

    pub(crate) async fn bytes(&self) -> Result<u64> {
        let row = self.admin.query_one("SELECT pg_database_size($1::name)", &[&self.name]).await?;
        Ok(row.try_get::<_, i64>(0)?.try_into()?)
    }

    /// Dropping forces a checkpoint, so the next run inherits no unwritten pages.
    pub(crate) async fn remove(self) -> Result<()> {
        Ok(self.admin.batch_execute(&format!("DROP DATABASE {} WITH (FORCE)", self.name)).await?)
    }
}
