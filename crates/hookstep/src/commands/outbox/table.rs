//! The application's table. Nothing here outlives a transaction, so it works behind a pooler.

use super::Fault;
use super::row::{self, Head, Org, Row};
use std::collections::HashSet;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, IsolationLevel, Transaction, error::SqlState};

pub(super) const DEFINITION: &str = include_str!("table.sql");

/// One relay at a time works on a table, which keeps the order. One that freezes is cut off.
const TAKE_TURN: &str = "SELECT pg_try_advisory_xact_lock('hookstep_outbox'::regclass::integer, 0),
    EXISTS (SELECT FROM hookstep_outbox WHERE error IS NULL),
    set_config('idle_in_transaction_session_timeout', '2min', true)";

/// Whether row-level security applies to this role, lets it read any row, and lets it read them all.
const SIGHT: &str = "SELECT row_security_active('hookstep_outbox'), coalesce(bool_or(permits), false),
        coalesce(bool_or(permits AND is_for_all) AND bool_and(permits OR is_for_all), false)
    FROM (SELECT polpermissive AS permits, pg_get_expr(polqual, polrelid) = 'true' AS is_for_all FROM pg_policy
        WHERE polrelid = 'hookstep_outbox'::regclass AND polcmd IN ('r', '*') AND polqual IS NOT NULL
            AND EXISTS (SELECT FROM unnest(polroles) r WHERE CASE r WHEN 0 THEN true ELSE pg_has_role(r, 'USAGE') END)
    ) policies";

const DELETE: &str = "DELETE FROM hookstep_outbox WHERE id = ANY ($1) RETURNING id";
const SET_ERRORS: &str = "UPDATE hookstep_outbox o SET error = given.error FROM unnest($1, $2) given (id, error)
    WHERE o.id = given.id RETURNING o.id";

pub(super) const POLICY: &str = "CREATE POLICY relay ON hookstep_outbox TO <the relay's role> USING (true)";

/// How much of the table row-level security lets the relay read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sight {
    Whole,
    Partial,
    Nothing,
}

/// A row that the database would not change.
pub(super) struct Stuck {
    pub id: i64,
    pub cause: String,
}

/// This relay's turn at the table. Dropping it changes nothing.
pub(super) struct Turn<'a> {
    transaction: Transaction<'a>,
    pub has_waiting_rows: bool,
}

impl<'a> Turn<'a> {
    /// `None` while it is another relay's.
    pub(super) async fn take(client: &'a mut Client) -> Result<Option<Self>, Error> {
        // Whatever the database's default, each statement must see what the turn before this one committed.
        let transaction = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await?;
        let answer = transaction.query_typed_one(TAKE_TURN, &[]).await?;
        let (is_taken, has_waiting_rows): (bool, _) = (answer.try_get(0)?, answer.try_get(1)?);
        Ok(is_taken.then_some(Self { transaction, has_waiting_rows }))
    }

    pub(super) async fn sight(&self) -> Result<Sight, Error> {
        let answer = self.transaction.query_typed_one(SIGHT, &[]).await?;
        Ok(match (answer.try_get(0)?, answer.try_get(1)?, answer.try_get(2)?) {
            (false, _, _) | (_, _, true) => Sight::Whole,
            (true, true, false) => Sight::Partial,
            (true, false, false) => Sight::Nothing,
        })
    }

    /// Shows the rows in order, all as of one moment, until `wants_more` says no. It always begins at the start, so a
    /// row that commits late is found.
    pub(super) async fn walk(&self, default_org: &Org, mut wants_more: impl FnMut(&Head) -> bool) -> Result<(), Error> {
        const PAGE_ROWS: usize = 500;
        let declare = format!("DECLARE heads CURSOR FOR SELECT {} FROM hookstep_outbox ORDER BY id", head_columns());
        self.transaction.batch_execute(&declare).await?;
        loop {
            let page = self.transaction.query_typed(&format!("FETCH {PAGE_ROWS} FROM heads"), &[]).await?;
            for columns in &page {
                if !wants_more(&read_head(columns, default_org)?) {
                    return Ok(());
                }
            }
            if page.len() < PAGE_ROWS {
                return Ok(());
            }
        }
    }

    /// The first of these rows as they are given, up to about 4 MiB, in the order of their ids.
    pub(super) async fn rows(&self, ids: &[i64], default_org: &Org) -> Result<Vec<Row>, Error> {
        let [key, r#type, data] = ["key", "type", "coalesce(data::text, '{}')"].map(as_utf8);
        let select = format!(
            "SELECT {}, {key}, {type}, CASE WHEN bytes <= 16 << 20 THEN {data} END
             FROM (SELECT *, sum(bytes) OVER (ORDER BY array_position($1, id)) - bytes AS bytes_before
                 FROM (SELECT *, coalesce(octet_length(data::text), 0) AS bytes FROM hookstep_outbox WHERE id = ANY ($1)) a
             ) b WHERE bytes_before < 4 << 20 ORDER BY id",
            head_columns(),
        );
        let read = |columns: &tokio_postgres::Row| {
            let head = read_head(columns, default_org)?;
            let event = row::event(&head, &columns.try_get(5)?, &columns.try_get(6)?, &columns.try_get(7)?);
            Ok(Row { head, event })
        };
        self.transaction.query_typed(&select, &[(&ids, Type::INT8_ARRAY)]).await?.iter().map(read).collect()
    }

    pub(super) async fn delete(&mut self, ids: &[i64]) -> Result<Vec<Stuck>, Error> {
        if let Ok(stuck) = self.change(DELETE, ids, None).await? {
            return Ok(stuck);
        }
        let mut stuck = Vec::new();
        for &id in ids {
            stuck.extend(self.change(DELETE, &[id], None).await?.unwrap_or_else(|cause| vec![Stuck { id, cause }]));
        }
        Ok(stuck)
    }

    /// Returns a row for which it could not, if there is one.
    pub(super) async fn set_errors(&mut self, errors: &[(i64, Option<String>)]) -> Result<Option<Stuck>, Error> {
        let (ids, errors): (Vec<_>, Vec<_>) = errors.iter().map(|(id, error)| (*id, error.as_deref())).unzip();
        Ok(match self.change(SET_ERRORS, &ids, Some(&errors)).await? {
            Ok(stuck) => stuck.into_iter().next(),
            Err(cause) => ids.first().map(|&id| Stuck { id, cause }),
        })
    }

    pub(super) async fn commit(self) -> Result<(), Error> {
        self.transaction.commit().await
    }

    /// Returns the rows that a statement passed over in silence, or the objection of a constraint or a trigger.
    async fn change(
        &mut self,
        statement: &str,
        ids: &[i64],
        errors: Option<&Vec<Option<&str>>>,
    ) -> Result<Result<Vec<Stuck>, String>, Error> {
        if ids.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let mut parameters: Vec<(&(dyn ToSql + Sync), _)> = vec![(&ids, Type::INT8_ARRAY)];
        parameters.extend(errors.map(|errors| (errors as _, Type::TEXT_ARRAY)));
        // A deferred constraint would otherwise fail the commit, and name no row.
        self.transaction.batch_execute("SET CONSTRAINTS ALL IMMEDIATE; SAVEPOINT change").await?;
        let changed = match self.transaction.query_typed(statement, &parameters).await {
            Ok(changed) => changed.iter().map(|row| row.try_get(0)).collect::<Result<HashSet<i64>, _>>()?,
            Err(error) => {
                let Some(objection) = objection(&error) else { return Err(error) };
                return self.transaction.batch_execute("ROLLBACK TO change").await.map(|()| Err(objection));
            }
        };
        self.still_there(Vec::from_iter(ids.iter().copied().filter(|id| !changed.contains(id)))).await.map(Ok)
    }

    /// Leaves out the rows that somebody else has deleted meanwhile.
    async fn still_there(&self, ids: Vec<i64>) -> Result<Vec<Stuck>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let select =
            "SELECT id, row_security_active('hookstep_outbox') FROM hookstep_outbox WHERE id = ANY ($1) ORDER BY id";
        let read = |row: &tokio_postgres::Row| {
            let cause = match row.try_get(1)? {
                true => format!("row-level security prevents it (allow it with {POLICY})"),
                false => "a trigger prevents it".into(),
            };
            Ok(Stuck { id: row.try_get(0)?, cause })
        };
        self.transaction.query_typed(select, &[(&ids, Type::INT8_ARRAY)]).await?.iter().map(read).collect()
    }
}

/// A column as bytes. Sent as text, one bad byte in a `SQL_ASCII` database would fail the query for every row.
fn as_utf8(column: &str) -> String {
    format!(
        "convert_to({column}::text, CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END::name)"
    )
}

fn head_columns() -> String {
    format!("id, {}", ["org", "object_type", "object_id", "error"].map(as_utf8).join(", "))
}

fn read_head(columns: &tokio_postgres::Row, default_org: &Org) -> Result<Head, Error> {
    Ok(Head {
        id: columns.try_get(0)?,
        org: row::org(&columns.try_get(1)?, default_org),
        object: (columns.try_get(2)?, columns.try_get(3)?),
        error: columns.try_get::<_, Option<&[u8]>>(4)?.map(|error| String::from_utf8_lossy(error).into_owned()),
    })
}

/// The message of an error that comes from a row's data, a constraint or a trigger, and so would come again.
fn objection(error: &Error) -> Option<String> {
    const CLASSES: [&str; 7] = ["09", "22", "23", "27", "2F", "44", "P0"];
    let error = error.as_db_error()?;
    CLASSES.iter().any(|class| error.code().code().starts_with(class)).then(|| error.message().to_owned())
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        const PRINT: &str = "`hookstep outbox --print-sql` prints its definition";
        let code = error.code().cloned();
        let cause = error.as_db_error().map(|error| error.message().to_owned()).unwrap_or_default();
        match code {
            Some(SqlState::UNDEFINED_TABLE) => {
                Self::Lasting(format!("the database has no table hookstep_outbox; {PRINT}"))
            }
            Some(SqlState::UNDEFINED_COLUMN) => Self::Lasting(format!("in hookstep_outbox, {cause}; {PRINT}")),
            Some(SqlState::INSUFFICIENT_PRIVILEGE) => {
                Self::Lasting(format!("{cause}; the relay's role needs SELECT, UPDATE and DELETE on hookstep_outbox"))
            }
            _ => hookstep_store::Error::from(error).into(),
        }
    }
}

impl From<hookstep_store::Error> for Fault {
    fn from(error: hookstep_store::Error) -> Self {
        Self::Passing(error.to_string())
    }
}
