//! One connection to PostgreSQL, which may or may not lead through a pooler.
//!
//! A session of its own keeps its settings, and its frequent statements prepared. Behind a pooler in transaction mode
//! nothing may outlive a transaction, so each one brings its settings and every statement is parsed anew.

use super::{DatabaseUrl, statement::Statement};
use crate::{Error, Result};
use futures_util::future::{Either, try_join, try_join_all};
use std::{collections::HashMap, time::Duration};
use tokio::runtime::Runtime;
use tokio_postgres::{Client, Row};

/// Longer than a frozen server can keep a lock.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(25);

/// - A server that freezes in a transaction is cut off, by the timeout or else by its name, and so loses its locks.
/// - Every statement is written for an index. A plan that suited a table while it was small must not be kept.
/// - Every commit is synced. One that a crash took back would leave servers believing in a state that never was.
fn settings(name: &str, is_local: bool) -> String {
    let scope = if is_local { "SET LOCAL" } else { "SET" };
    format!(
        "{scope} search_path = hookstep; {scope} application_name = '{name}';
         {scope} idle_in_transaction_session_timeout = '4s';
         {scope} jit = off; {scope} enable_seqscan = off; {scope} enable_bitmapscan = off;
         {scope} enable_hashjoin = off; {scope} enable_mergejoin = off;
         SELECT set_config('synchronous_commit', 'on', {is_local}) WHERE current_setting('synchronous_commit') = 'off'"
    )
}

enum Session {
    /// With the statements that it has prepared, by their text.
    Own(HashMap<String, tokio_postgres::Statement>),
    /// With the settings for each transaction.
    Pooled(String),
}

/// It only moves while its runtime is blocked on, and closes when that is dropped.
pub(super) struct Link {
    client: Client,
    session: Session,
    runtime: Runtime,
}

impl Link {
    pub(super) fn open(url: &DatabaseUrl, server: i64) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::unavailable)?;
        let name = format!("hookstep {server}");
        let client = runtime.block_on(url.clone().named(&name).connect())?;
        let session = in_time(&runtime, async {
            // A pooler starts its sessions itself, so one that began under this name is no pooler's.
            let started_as = "SELECT reset_val FROM pg_settings WHERE name = 'application_name'";
            if client.query_typed_one(started_as, &[]).await?.try_get::<_, &str>(0)? != name {
                return Ok(Session::Pooled(settings(&name, true)));
            }
            client.batch_execute(&settings(&name, false)).await.map(|()| Session::Own(HashMap::new()))
        })?;
        Ok(Self { client, session, runtime })
    }

    /// First lets the connection's task notice if the database closed it while it was idle.
    pub(super) fn is_open(&self) -> bool {
        self.runtime.block_on(async {
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
        });
        !self.client.is_closed()
    }

    /// What opens a transaction.
    pub(super) fn begin(&self, mode: &str) -> String {
        match &self.session {
            Session::Own(_) => format!("BEGIN {mode}"),
            Session::Pooled(settings) => format!("BEGIN {mode}; {settings}"),
        }
    }

    /// Sends the script, then the statements, in one round trip. Returns the count or the rows of the last.
    pub(super) fn exchange(
        &mut self,
        script: Option<&str>,
        earlier: &[Statement],
        last: &Statement,
        wants_rows: bool,
    ) -> Result<(u64, Vec<Row>)> {
        earlier.iter().chain([last]).try_for_each(|statement| self.prepare(statement))?;
        // The driver sends a request when it is first polled, and these are polled in order.
        let script = script.map(|text| Either::Left(self.client.batch_execute(text)));
        let earlier = earlier.iter().map(|statement| Either::Right(async { self.execute(statement).await.map(drop) }));
        let last = async {
            match wants_rows {
                true => Ok((0, self.query(last).await?)),
                false => Ok((self.execute(last).await?, Vec::new())),
            }
        };
        in_time(&self.runtime, try_join(try_join_all(script.into_iter().chain(earlier)), last)).map(|(_, last)| last)
    }

    fn prepare(&mut self, statement: &Statement) -> Result<()> {
        if let Session::Own(prepared) = &mut self.session
            && statement.is_frequent
            && !prepared.contains_key(&statement.text)
        {
            let made = in_time(&self.runtime, self.client.prepare_typed(&statement.text, &statement.types()))?;
            prepared.insert(statement.text.clone(), made);
        }
        Ok(())
    }

    fn prepared(&self, statement: &Statement) -> Option<&tokio_postgres::Statement> {
        if let Session::Own(prepared) = &self.session { prepared.get(&statement.text) } else { None }
    }

    async fn execute(&self, statement: &Statement) -> Result<u64, tokio_postgres::Error> {
        match self.prepared(statement) {
            Some(prepared) => self.client.execute(prepared, &statement.values()).await,
            None => self.client.execute_typed(&statement.text, &statement.params()).await,
        }
    }

    async fn query(&self, statement: &Statement) -> Result<Vec<Row>, tokio_postgres::Error> {
        match self.prepared(statement) {
            Some(prepared) => self.client.query(prepared, &statement.values()).await,
            None => self.client.query_typed(&statement.text, &statement.params()).await,
        }
    }
}

fn in_time<T>(runtime: &Runtime, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    match runtime.block_on(async { tokio::time::timeout(ANSWER_TIMEOUT, work).await }) {
        Ok(answer) => Ok(answer?),
        Err(_) => Err(Error::unavailable("it did not answer in time")),
    }
}
