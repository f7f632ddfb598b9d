//! The shared engine: PostgreSQL, which any number of servers may use at once.
//!
//! No lock outlives its transaction, so a pooler in transaction mode changes nothing. Statements whose results nobody
//! waits for are sent together with the next one.

mod connection;
mod parameters;
mod primary;
mod statement;
mod tls;
mod url;

pub(crate) use primary::IDENTITY;
pub use url::DatabaseUrl;

use crate::engine::migrations::postgres::{IfEmpty, upgrade};
use crate::engine::sql::{Column, Columns, Durability, Each, OnRow, Row, Sql, SqlExt, Value, params};
use crate::engine::{Engine, Reclaimed, Shared, Watermark};
use crate::error::{Error, OpenError, Result};
use connection::Connection;
use hookstep_core::id::{DeliveryId, OrgKey};
use hookstep_core::time::Timestamp;
use primary::Primary;
use statement::Statement;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio_postgres::error::SqlState;

/// The step of the sequence `delivery_ids`.
const ID_BLOCK: i64 = 1024;
/// Tells Hookstep's advisory locks from an application's.
pub(crate) const LOCK_CLASS: i32 = 0x486f_6f6b;
/// After a failed connection, calls fail at once for this long, so that a queue of them does not wait one by one.
const RECONNECT_AFTER: Duration = Duration::from_millis(250);
/// Stands for the server in a command, which gives out no numbers.
const NO_SERVER: i64 = 0;
const WRITING: &str = "ISOLATION LEVEL READ COMMITTED";

/// What each new connection of a server does before anything else, in a transaction that it must commit. It is given the
/// [`IDENTITY`] of the database that the server first found.
pub(crate) type OnConnect = fn(&mut dyn Engine, Option<String>) -> Result<()>;

pub(crate) struct Postgres {
    on_connect: Option<OnConnect>,
    primary: Arc<Primary>,
    connection: Option<Connection>,
    failed: Option<(Instant, Error)>,
    /// What opens the transaction, until it is sent.
    opening: Option<String>,
    unsent: Vec<Statement<'static>>,
    delivery_ids: Range<i64>,
    /// Whether the next call carries ids, which are good only on the connection that gave them.
    is_bound: bool,
}

impl Postgres {
    /// Connects when it is first used, and again whenever the connection is lost.
    pub(crate) fn for_server(url: DatabaseUrl, server: i64, on_connect: OnConnect) -> Self {
        Self::to(Primary::new(url, server), Some(on_connect))
    }

    pub(crate) fn for_command(url: DatabaseUrl) -> Self {
        Self::to(Primary::new(url, NO_SERVER), None)
    }

    /// A further connection of the same server.
    pub(crate) fn another(&self) -> Self {
        Self::to(self.primary.clone(), self.on_connect)
    }

    fn to(primary: Arc<Primary>, on_connect: Option<OnConnect>) -> Self {
        Self {
            on_connect,
            primary,
            connection: None,
            failed: None,
            opening: None,
            unsent: Vec::new(),
            delivery_ids: 0..0,
            is_bound: false,
        }
    }

    /// Makes the tables, or brings them to the present format.
    pub(crate) fn set_up(&mut self) -> Result<(), OpenError> {
        upgrade(&self.primary.url, IfEmpty::Create)
    }

    /// Begins a transaction, for a command that works on a store and must not make one.
    pub(crate) fn begin_on_existing(url: DatabaseUrl) -> Result<Self, OpenError> {
        upgrade(&url, IfEmpty::Refuse)?;
        let mut postgres = Self::for_command(url);
        postgres.begin_write(Durability::Synced)?;
        Ok(postgres)
    }

    fn connect(&mut self) -> Result<()> {
        if self.connection.as_ref().is_some_and(Connection::is_open) {
            return Ok(());
        }
        if let Some((_, error)) = self.failed.as_ref().filter(|(at, _)| at.elapsed() < RECONNECT_AFTER) {
            return Err(error.clone());
        }
        self.reconnect()
            .inspect_err(|error| (self.connection, self.failed) = (None, Some((Instant::now(), error.clone()))))
    }

    fn reconnect(&mut self) -> Result<()> {
        // The new connection may lead to a database that never heard of the block.
        (self.connection, self.delivery_ids) = (None, 0..0);
        self.unsent.clear();
        let connection = self.connection.insert(Connection::open(&self.primary)?);
        let Some(on_connect) = self.on_connect else { return Ok(()) };
        self.opening = Some(connection.begin(WRITING));
        let known = self.primary.first_identity();
        on_connect(self, known)
    }

    fn begin(&mut self, mode: &str) -> Result<()> {
        self.connect()?;
        self.opening = self.connection.as_ref().map(|connection| connection.begin(mode));
        Ok(())
    }

    /// Sends all that is unsent and then `last`, in one round trip.
    fn send(&mut self, last: &Statement<'_>, wants_rows: bool) -> Result<(u64, Vec<tokio_postgres::Row>)> {
        let connection = self.connection.as_mut().ok_or_else(lost)?;
        let (opening, unsent) = (self.opening.take(), std::mem::take(&mut self.unsent));
        // Closing ends the transaction, whatever state it is in.
        connection.exchange(opening.as_deref(), &unsent, last, wants_rows).inspect_err(|_| self.connection = None)
    }

    fn fetch(&mut self, statement: &Statement<'_>, on_row: OnRow<'_>) -> Result<()> {
        self.send(statement, true)?.1.iter().try_for_each(|row| on_row(&mut Row::new(row)))
    }

    fn send_later(&mut self, statement: Statement<'static>) -> Result<()> {
        // `try_join_all` polls only a short list strictly in order.
        const MAX_UNSENT: usize = 24;
        if self.unsent.len() == MAX_UNSENT {
            return self.send(&statement, false).map(drop);
        }
        self.unsent.push(statement);
        Ok(())
    }
}

impl Sql for Postgres {
    fn begin_read(&mut self) -> Result<()> {
        self.begin("ISOLATION LEVEL REPEATABLE READ READ ONLY")
    }

    /// Every commit is synced.
    fn begin_write(&mut self, _: Durability) -> Result<()> {
        self.begin(WRITING)
    }

    fn commit(&mut self) -> Result<()> {
        self.send(&Statement::once("COMMIT", &[]).frequent(), false).map(drop)
    }

    fn rollback(&mut self) {
        // The block's own `nextval` may not have reached the disk.
        self.delivery_ids = 0..0;
        self.unsent.clear();
        if self.opening.take().is_none() {
            let _ = self.send(&Statement::once("ROLLBACK", &[]), false);
        }
    }

    fn execute(&mut self, statement: &str, params: &[Value<'_>]) -> Result<u64> {
        Ok(self.send(&Statement::once(statement, params), false)?.0)
    }

    fn query(&mut self, statement: &str, params: &[Value<'_>], on_row: OnRow<'_>) -> Result<()> {
        self.fetch(&Statement::once(statement, params), on_row)
    }

    fn defer(&mut self, statement: &str, params: &[Value<'_>]) -> Result<()> {
        self.send_later(Statement::once(statement, params).frequent())
    }

    fn repeat(&mut self, statement: Each<'_>, width: usize, rows: &[Value<'_>], on_row: OnRow<'_>) -> Result<()> {
        let repeated = Statement::repeated(statement, width, rows).frequent();
        if let Each::Select(_) = statement { self.fetch(&repeated, on_row) } else { self.send_later(repeated) }
    }
}

impl Shared for Postgres {
    fn server(&self) -> i64 {
        self.primary.server
    }

    fn is_direct(&self) -> bool {
        self.connection.as_ref().is_some_and(Connection::is_direct)
    }

    fn delivery_ids(&mut self, count: usize) -> Result<Vec<DeliveryId>> {
        self.connect()?;
        let missing = count.saturating_sub(self.delivery_ids.clone().count()).div_ceil(ID_BLOCK as usize);
        let mut blocks = vec![std::mem::take(&mut self.delivery_ids)];
        if missing > 0 {
            let select = "SELECT nextval('hookstep.delivery_ids') FROM generate_series(1, ?1)";
            blocks.extend(self.all(select, &params![missing], |row| row.get().map(|first| first..first + ID_BLOCK))?);
        }
        let ids = blocks.iter_mut().flatten().take(count).map(DeliveryId).collect();
        self.delivery_ids = blocks.pop().unwrap_or_default();
        self.is_bound = true;
        Ok(ids)
    }

    fn call(&mut self, select: &str, arrays: Vec<Column<'_>>, on_row: OnRow<'_>) -> Result<()> {
        if !std::mem::take(&mut self.is_bound) {
            self.connect()?;
        }
        let (connection, statement) =
            (self.connection.as_mut().ok_or_else(lost)?, Statement::with_arrays(select, arrays));
        let rows = connection.transact(&statement).inspect_err(|_| self.connection = None)?;
        rows.iter().try_for_each(|row| on_row(&mut Row::new(row)))
    }
}

impl Engine for Postgres {
    fn lock(&mut self, org: OrgKey) -> Result<()> {
        self.defer("SELECT pg_advisory_xact_lock(lock_of(?1))", &params![org])
    }

    fn lock_unless_busy(&mut self, orgs: &BTreeSet<OrgKey>) -> Result<Vec<OrgKey>> {
        let orgs = (!orgs.is_empty()).then(|| array(orgs.iter().map(|org| org.0)));
        self.query_each("SELECT lock_unless_busy(?1::bigint[])", orgs.iter().map(|orgs| params![orgs]), |row| row.get())
    }

    fn share_unless_busy(&mut self, orgs: &BTreeSet<OrgKey>) -> Result<Vec<OrgKey>> {
        let select =
            "SELECT org FROM unnest(?1::bigint[]) org WHERE NOT pg_try_advisory_xact_lock_shared(lock_of(org))";
        self.all(select, &params![&array(orgs.iter().map(|org| org.0))], |row| row.get())
    }

    fn shared(&mut self) -> Option<&mut dyn Shared> {
        Some(self)
    }

    fn stamp_event(&mut self, earliest: Timestamp) -> Timestamp {
        earliest
    }

    fn next_delivery_id(&mut self) -> Result<DeliveryId> {
        if self.delivery_ids.is_empty() {
            let first = self.one("SELECT nextval('delivery_ids')", &[], |row| row.get())?;
            self.delivery_ids = first.map_or(0..0, |first| first..first + ID_BLOCK);
        }
        self.delivery_ids.next().map(DeliveryId).ok_or_else(|| Error::damaged("sequence"))
    }

    fn watermark(&mut self) -> Result<Watermark> {
        Ok(Watermark::COMPLETE)
    }

    /// Autovacuum makes the space of deleted rows reusable.
    fn reclaim(&mut self) -> Result<Reclaimed> {
        Ok(Reclaimed::All)
    }
}

fn lost() -> Error {
    Error::unavailable("the connection was lost")
}

/// An array of integers as a text parameter, for a statement to cast.
pub(crate) fn array(items: impl IntoIterator<Item = i64>) -> String {
    format!("{{{}}}", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(","))
}

impl Columns for tokio_postgres::Row {
    fn int(&self, at: usize) -> Result<Option<i64>> {
        Ok(self.try_get(at)?)
    }

    fn text(&self, at: usize) -> Result<Option<&str>> {
        Ok(self.try_get(at)?)
    }

    fn bytes(&self, at: usize) -> Result<Option<&[u8]>> {
        Ok(self.try_get(at)?)
    }
}

/// Leaves out the database's `DETAIL`, which can quote a row.
fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => {
            format!(
                "{error}: {}",
                hookstep_core::tls::explain_cause(cause, "the database").unwrap_or_else(|| cause.to_string())
            )
        }
        (None, None) => error.to_string(),
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.code() {
            Some(&SqlState::DATA_CORRUPTED | &SqlState::INDEX_CORRUPTED) => {
                Self::Damaged(format!("a stored page ({})", describe(&error)))
            }
            _ => Self::Unavailable(describe(&error)),
        }
    }
}
