//! Looking for damage that SQLite's own check cannot see: rows that make no sense, and rows that are missing.

use crate::engine::sql::{Row, Sql, SqlExt};
use crate::error::{Error, Result};
use crate::events::EventHeader;
use hookstep_core::id::{ApiKeyId, Slug, WebhookId};
use hookstep_core::line::{DeliveryStatus, Status};
use hookstep_core::options::{CredentialsSummary, Options};
use hookstep_core::{access::Grant, destination::Destination, event::Data, filter::Filter, pattern::Patterns};
use ipnet::IpNet;

/// Reads the whole store, and fails at the first damage.
pub(super) fn inspect(sql: &mut dyn Sql) -> Result<()> {
    check_rows(sql, "orgs", "key", "slug, admin_emails, allowed_networks", |row| {
        row.parse_optional::<Slug>().and(row.json::<Vec<String>>()).and(row.json::<Vec<IpNet>>()).map(drop)
    })?;
    check_rows(sql, "api_keys", "key", "id, rights", |row| row.parse::<ApiKeyId>().and(row.json::<Grant>()).map(drop))?;
    check_rows(sql, "webhooks", "key", "id, url, patterns, filter", |row| {
        row.parse::<WebhookId>().and(row.parse::<Destination>()).and(row.parse::<Patterns>())?;
        row.json::<Option<Filter>>().map(drop)
    })?;
    // A backup keeps the format of its store, and this is the only part that differs.
    if sql.one("PRAGMA user_version", &[], |row| row.get())? >= Some(2_i64) {
        check_rows(sql, "webhooks", "key", "options, credentials_summary", |row| {
            row.json::<Options>().and(row.json::<CredentialsSummary>()).map(drop)
        })?;
    }
    check_rows(sql, "lines", "webhook", "status", |row| row.get::<Status>().map(drop))?;
    check_rows(sql, "deliveries", "id", "status", |row| row.get::<DeliveryStatus>().map(drop))?;
    let columns = "created_at, nonce, type, api_version, object_type, object_id, data";
    check_rows(sql, "events", "created_at", columns, |row| {
        EventHeader::read(row)?;
        Data::stored(row.get()?).map(drop).ok_or_else(|| Error::damaged("event"))
    })?;
    check_lines(sql)
}

fn check_rows(
    sql: &mut dyn Sql,
    table: &str,
    key: &str,
    columns: &str,
    read: impl Fn(&mut Row<'_>) -> Result<()>,
) -> Result<()> {
    sql.query(&format!("SELECT {key}, {columns} FROM {table}"), &[], &mut |row| {
        let value: i64 = row.get()?;
        read(row).map_err(|error| error.in_row(format_args!("the row of `{table}` with {key} {value}")))
    })
}

/// Each line must have all its pending deliveries, and each of those its event.
fn check_lines(sql: &mut dyn Sql) -> Result<()> {
    const SELECT: &str = "WITH waiting AS (
            SELECT d.webhook, count(*) AS deliveries, min(d.event_at) FILTER (WHERE e.org IS NULL) AS missing
            FROM deliveries d LEFT JOIN events e ON e.created_at = d.event_at WHERE d.status = 0 GROUP BY 1
        )
        SELECT w.id, missing FROM lines l JOIN webhooks w ON w.key = l.webhook LEFT JOIN waiting USING (webhook)
        WHERE missing IS NOT NULL OR coalesce(deliveries, 0) < l.pending LIMIT 1";
    sql.query(SELECT, &[], &mut |row| {
        let webhook: String = row.get()?;
        let missing = match row.get_optional::<i64>()? {
            Some(at) => format!("the row of `events` with created_at {at}"),
            None => "a row of `deliveries`".into(),
        };
        Err(Error::Damaged(format!("the line of {webhook}, which lacks {missing},")))
    })
}
