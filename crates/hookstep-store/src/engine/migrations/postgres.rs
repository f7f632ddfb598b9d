//! Bringing a PostgreSQL database to the present format, on a connection with none of a server's limits on time or plans.

use super::{FORMAT, Scripts, log_upgrade, missing};
use crate::engine::postgres::{DatabaseUrl, LOCK_CLASS};
use crate::error::{Error, OpenError, Result};
use std::time::Duration;
use tokio_postgres::{Client, IsolationLevel, Transaction};

const SCRIPTS: Scripts = [include_str!("postgres/1.sql"), include_str!("postgres/2.sql")];
const OLDEST_SERVER_VERSION: i32 = 150_000;
/// A running server renews its lease several times within this.
const WATCH_LEASES_FOR: Duration = Duration::from_secs(1);

/// What to do with a database that holds no store.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfEmpty {
    Create,
    Refuse,
}

/// Blocks. Servers that start together take turns.
pub(crate) fn upgrade(url: &DatabaseUrl, if_empty: IfEmpty) -> Result<(), OpenError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::unavailable)?;
    runtime.block_on(async {
        let (mut client, mut first_seen) = (url.connect_at_start().await?, None);
        while let Some(lease_ends) = try_upgrade(&mut client, if_empty).await? {
            // A lease that nobody renews is a killed server's, and soon over.
            if lease_ends > *first_seen.get_or_insert(lease_ends) {
                return Err(OpenError::OlderServerRunning);
            }
            tokio::time::sleep(WATCH_LEASES_FOR).await;
        }
        Ok(())
    })
}

/// Changes nothing while a server of an older format has a lease, and then returns the millisecond at which that ends.
async fn try_upgrade(client: &mut Client, if_empty: IfEmpty) -> Result<Option<i64>, OpenError> {
    let transaction = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await?;
    transaction
        .batch_execute(&format!(
            "SET LOCAL search_path = hookstep; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;
             SET LOCAL idle_in_transaction_session_timeout = '1min'; SELECT pg_advisory_xact_lock({LOCK_CLASS}, 0)"
        ))
        .await?;
    check_fitness(&transaction).await?;
    let found = format_of(&transaction).await?;
    let scripts = missing(&SCRIPTS, found)?;
    match found {
        FORMAT => return Ok(None),
        0 if if_empty == IfEmpty::Refuse => return Err(OpenError::NoStoreInDatabase),
        0 => create_schema(&transaction).await?,
        _ => {
            if let Some(lease_ends) = last_lease_ends(&transaction).await? {
                return Ok(Some(lease_ends));
            }
        }
    }
    for script in scripts {
        transaction.batch_execute(script).await?;
    }
    transaction.batch_execute(&format!("DELETE FROM format; INSERT INTO format VALUES ({FORMAT})")).await?;
    transaction.commit().await?;
    log_upgrade(found);
    Ok(None)
}

async fn check_fitness(transaction: &Transaction<'_>) -> Result<(), OpenError> {
    let select = "SELECT current_setting('server_version_num')::integer, current_setting('server_encoding')";
    let row = transaction.query_typed_one(select, &[]).await?;
    match (row.try_get(0)?, row.try_get(1)?) {
        (OLDEST_SERVER_VERSION.., "UTF8") => Ok(()),
        (version, encoding) => {
            Err(OpenError::UnfitDatabase { version: i64::from(version / 10_000), encoding: encoding.to_owned() })
        }
    }
}

async fn format_of(transaction: &Transaction<'_>) -> Result<i64, tokio_postgres::Error> {
    let has_store = "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'hookstep' AND tablename = 'format')";
    match transaction.query_typed_one(has_store, &[]).await?.try_get(0)? {
        true => transaction.query_typed_one("SELECT version FROM format", &[]).await?.try_get(0),
        false => Ok(0),
    }
}

/// `IF NOT EXISTS` would need the right to create schemas, even where an admin has made this one.
async fn create_schema(transaction: &Transaction<'_>) -> Result<(), tokio_postgres::Error> {
    if transaction.query_typed("SELECT FROM pg_namespace WHERE nspname = 'hookstep'", &[]).await?.is_empty() {
        transaction.batch_execute("CREATE SCHEMA hookstep").await?;
    }
    Ok(())
}

/// No server can join or renew from here to the end of the transaction.
async fn last_lease_ends(transaction: &Transaction<'_>) -> Result<Option<i64>, tokio_postgres::Error> {
    transaction.batch_execute("LOCK TABLE servers IN EXCLUSIVE MODE").await?;
    let select = "SELECT (extract(epoch FROM max(expires_at)) * 1000)::bigint FROM servers WHERE expires_at > now()";
    transaction.query_typed_one(select, &[]).await?.try_get(0)
}

impl From<tokio_postgres::Error> for OpenError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Store(error.into())
    }
}
