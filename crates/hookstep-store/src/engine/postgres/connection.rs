//! One connection to PostgreSQL, which may or may not lead through a pooler.
//!
//! A session of its own keeps its settings, and its frequent statements prepared. Behind a pooler in transaction mode
//! nothing may outlive a transaction, so each one brings its settings and every statement is parsed anew.

use super::primary::{Generation, IDENTITY, Primary};
use super::{WRITING, statement::Statement};
use crate::error::{Error, Result};
use futures_util::future::{Either, try_join, try_join_all, try_join3};
use std::time::{Duration, Instant};
use std::{cell::Cell, collections::HashMap, sync::Arc};
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};
use tokio_postgres::{Client, Row, error::SqlState};

/// Longer than a frozen server can keep a lock.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(25);
/// How long an answer may take before another connection asks what has become of it, and how often it asks again.
const PATIENCE: Duration = Duration::from_secs(3);
const ASK_EVERY: Duration = Duration::from_secs(1);
const GREETING_TIMEOUT: Duration = Duration::from_secs(4);
/// PostgreSQL keeps a prepared statement's plan until its table is next analysed. One that was made for a handful of
/// rows reads the whole table, however that has grown.
const PLANS_LAST: Duration = Duration::from_millis(500);

/// - A server that freezes in a transaction is cut off, by the timeout or else by its name, and so loses its locks.
/// - Every statement is written for an index. A plan that suited a table while it was small must not be kept.
/// - Every commit is synced. One that a crash took back would leave servers believing in a state that never was.
/// - No default of the database or the role counts, but for being read-only, which is an order.
fn settings(name: &str, is_local: bool) -> String {
    let (scope, timeout) = (if is_local { "SET LOCAL" } else { "SET" }, ANSWER_TIMEOUT.as_millis());
    format!(
        "{scope} search_path = hookstep; {scope} application_name = '{name}';
         {scope} idle_in_transaction_session_timeout = '4s';
         {scope} jit = off; {scope} enable_seqscan = off; {scope} enable_bitmapscan = off;
         {scope} enable_hashjoin = off; {scope} enable_mergejoin = off;
         {scope} enable_indexscan = on; {scope} enable_nestloop = on; {scope} plan_cache_mode = auto;
         {scope} default_transaction_isolation = 'read committed'; {scope} standard_conforming_strings = on;
         {scope} statement_timeout = {timeout}; {scope} lock_timeout = 0; {scope} idle_session_timeout = 0;
         SELECT set_config('transaction_timeout', '0', {is_local})
             WHERE current_setting('transaction_timeout', true) != '0';
         SELECT set_config('synchronous_commit', 'on', {is_local}) WHERE current_setting('synchronous_commit') = 'off'"
    )
}

/// A pooler keeps its clients connected while it moves to another database, so each transaction must look.
fn guard(identity: &str) -> String {
    format!(
        "DO $$ BEGIN IF pg_is_in_recovery() OR ({IDENTITY}) != '{identity}' THEN
            RAISE 'the pooler has moved to another database';
         END IF; END $$"
    )
}

enum Session {
    /// With its process in the database, and the statements that it has prepared, by their text.
    Own { backend: i32, prepared: HashMap<String, tokio_postgres::Statement> },
    /// With what each transaction begins with.
    Pooled(String),
}

/// It only moves while its runtime is blocked on, and closes when that is dropped.
pub(super) struct Connection {
    client: Client,
    session: Session,
    primary: Arc<Primary>,
    generation: Generation,
    planned: Cell<Instant>,
    runtime: Runtime,
}

impl Connection {
    pub(super) fn open(primary: &Arc<Primary>) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::unavailable)?;
        let client = runtime.block_on(primary.url.connect())?;
        let greeted = runtime.block_on(async { timeout(GREETING_TIMEOUT, greet(&client, &primary.name())).await });
        let (session, identity) = greeted.map_err(|_| too_late())??;
        let (generation, planned) = (primary.found(&identity), Cell::new(Instant::now()));
        Ok(Self { client, session, generation, planned, primary: primary.clone(), runtime })
    }

    /// First lets the connection's task notice if the database closed it while it was idle.
    pub(super) fn is_open(&self) -> bool {
        self.runtime.block_on(async {
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
        });
        !self.client.is_closed() && self.primary.is_in(self.generation)
    }

    pub(super) fn is_direct(&self) -> bool {
        matches!(self.session, Session::Own { .. })
    }

    /// What opens a transaction.
    pub(super) fn begin(&self, mode: &str) -> String {
        let mut script = match &self.session {
            Session::Own { .. } => format!("BEGIN {mode}"),
            Session::Pooled(settings) => format!("BEGIN {mode}; {settings}"),
        };
        script.extend(self.replan().into_iter().flat_map(|discard| ["; ", discard]));
        script
    }

    fn replan(&self) -> Option<&'static str> {
        (self.planned.get().elapsed() >= PLANS_LAST).then(|| self.planned.set(Instant::now())).map(|()| "DISCARD PLANS")
    }

    /// Sends the script, then the statements, in one round trip. Returns the count or the rows of the last.
    pub(super) fn exchange(
        &mut self,
        script: Option<&str>,
        earlier: &[Statement<'_>],
        last: &Statement<'_>,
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
        self.in_time(try_join(try_join_all(script.into_iter().chain(earlier)), last)).map(|(_, last)| last)
    }

    /// A statement that is a transaction by itself, in one round trip.
    pub(super) fn transact(&mut self, statement: &Statement<'_>) -> Result<Vec<Row>> {
        if let Session::Own { .. } = self.session {
            return self.exchange(self.replan(), &[], statement, true).map(|(_, rows)| rows);
        }
        let begin = self.begin(WRITING);
        let all =
            try_join3(self.client.batch_execute(&begin), self.query(statement), self.client.batch_execute("COMMIT"));
        self.in_time(all).map(|((), rows, ())| rows)
    }

    fn prepare(&mut self, statement: &Statement<'_>) -> Result<()> {
        if !statement.is_frequent || matches!(self.session, Session::Pooled(_)) || self.prepared(statement).is_some() {
            return Ok(());
        }
        let made = self.in_time(self.client.prepare_typed(&statement.text, &statement.types()))?;
        if let Session::Own { prepared, .. } = &mut self.session {
            prepared.insert(statement.text.clone(), made);
        }
        Ok(())
    }

    fn prepared(&self, statement: &Statement<'_>) -> Option<&tokio_postgres::Statement> {
        if let Session::Own { prepared, .. } = &self.session { prepared.get(&statement.text) } else { None }
    }

    async fn execute(&self, statement: &Statement<'_>) -> Result<u64, tokio_postgres::Error> {
        match self.prepared(statement) {
            Some(prepared) => self.client.execute(prepared, &statement.values()).await,
            None => self.client.execute_typed(&statement.text, &statement.params()).await,
        }
    }

    async fn query(&self, statement: &Statement<'_>) -> Result<Vec<Row>, tokio_postgres::Error> {
        match self.prepared(statement) {
            Some(prepared) => self.client.query(prepared, &statement.values()).await,
            None => self.client.query_typed(&statement.text, &statement.params()).await,
        }
    }

    fn in_time<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        let answer = self.runtime.block_on(async {
            tokio::select! {
                biased;
                answer = work => Ok(answer),
                () = self.primary.end_of(self.generation) => Err(Error::unavailable("the connection does not lead to the primary")),
                () = self.keep_watch() => Err(too_late()),
            }
        })?;
        if answer.as_ref().is_err_and(|error| error.code() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION)) {
            self.primary.end(self.generation);
        }
        Ok(answer?)
    }

    /// Returns when an answer is overdue.
    async fn keep_watch(&self) {
        sleep(PATIENCE).await;
        let backend = if let Session::Own { backend, .. } = self.session { Some(backend) } else { None };
        let keep_asking = async {
            loop {
                // While no new connection can be had, the old one is the better hope.
                let _ = timeout(GREETING_TIMEOUT, Box::pin(self.primary.investigate(self.generation, backend))).await;
                sleep(ASK_EVERY).await;
            }
        };
        let _ = timeout(ANSWER_TIMEOUT - PATIENCE, keep_asking).await;
    }
}

/// Finds out what a new connection leads through, and to which database.
async fn greet(client: &Client, name: &str) -> Result<(Session, String)> {
    let select =
        format!("SELECT reset_val, pg_backend_pid(), ({IDENTITY}) FROM pg_settings WHERE name = 'application_name'");
    let row = client.query_typed_one(&select, &[]).await?;
    let (started_as, backend, identity): (&str, _, String) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
    // A pooler starts its sessions itself, so one that began under this name is no pooler's.
    if started_as != name {
        return Ok((Session::Pooled(format!("{}; {}", settings(name, true), guard(&identity))), identity));
    }
    client.batch_execute(&settings(name, false)).await?;
    Ok((Session::Own { backend, prepared: HashMap::new() }, identity))
}

fn too_late() -> Error {
    Error::unavailable("it did not answer in time")
}
