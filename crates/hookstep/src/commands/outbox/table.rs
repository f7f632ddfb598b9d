//! The application's table. Nothing here outlives a transaction, so it works behind a pooler.

use tokio_postgres::{Client, Error, Transaction, types::Type};

pub(super) const DEFINITION: &str = include_str!("table.sql");

/// One relay at a time works on a table, which keeps the order. One that freezes is cut off.
const TAKE_TURN: &str = "SELECT pg_try_advisory_xact_lock('hookstep_outbox'::regclass::integer, 0),
    set_config('idle_in_transaction_session_timeout', '2min', true)";

/// Always from the start, so a row that commits late is found. At most 500 rows, and about 4 MiB.
const WAITING: &str = "SELECT id, key::text, org, type, object_type, object_id,
        CASE WHEN bytes <= 16 << 20 THEN data::text END
    FROM (SELECT *, sum(bytes) OVER (ORDER BY id) - bytes AS bytes_before
        FROM (SELECT *, octet_length(data::text) AS bytes FROM hookstep_outbox WHERE error IS NULL ORDER BY id LIMIT 500) a
    ) b WHERE bytes_before < 4 << 20 ORDER BY id";

pub(super) struct Row {
    pub id: i64,
    pub key: String,
    pub org: Option<String>,
    pub r#type: String,
    pub object: (Option<String>, Option<String>),
    /// `None` if it is larger than any event may be.
    pub data: Option<String>,
}

/// This relay's turn at the table. Dropping it changes nothing.
pub(super) struct Turn<'a>(Transaction<'a>);

impl<'a> Turn<'a> {
    /// `None` while it is another relay's.
    pub(super) async fn take(client: &'a mut Client) -> Result<Option<Self>, Error> {
        let transaction = client.transaction().await?;
        let is_taken: bool = transaction.query_typed_one(TAKE_TURN, &[]).await?.try_get(0)?;
        Ok(is_taken.then_some(Self(transaction)))
    }

    pub(super) async fn waiting(&self) -> Result<Vec<Row>, Error> {
        let read = |row: &tokio_postgres::Row| {
            let (id, key, org, r#type) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?);
            Ok(Row { id, key, org, r#type, object: (row.try_get(4)?, row.try_get(5)?), data: row.try_get(6)? })
        };
        self.0.query_typed(WAITING, &[]).await?.iter().map(read).collect()
    }

    pub(super) async fn refuse(&self, row: &Row, reason: &str) -> Result<(), Error> {
        let update = "UPDATE hookstep_outbox SET error = $2 WHERE id = $1";
        self.0.execute_typed(update, &[(&row.id, Type::INT8), (&reason, Type::TEXT)]).await.map(drop)
    }

    /// Deletes those of the rows that were not refused.
    pub(super) async fn finish(self, rows: &[Row]) -> Result<(), Error> {
        let ids = Vec::from_iter(rows.iter().map(|row| row.id));
        let delete = "DELETE FROM hookstep_outbox WHERE id = ANY ($1) AND error IS NULL";
        self.0.execute_typed(delete, &[(&ids, Type::INT8_ARRAY)]).await?;
        self.0.commit().await
    }
}
