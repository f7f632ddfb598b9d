//! The few values that a store has one of, by name.

use crate::engine::sql::{Sql, SqlExt, params};
use crate::error::{Error, Result};

/// A sealed value that only shows whether the encryption key is right.
pub(crate) const KEY_CHECK: &str = "key_check";

pub(crate) fn setting(sql: &mut dyn Sql, name: &str) -> Result<Option<Vec<u8>>> {
    sql.one("SELECT value FROM settings WHERE name = ?1", &params![name], |row| row.get())
}

pub(crate) fn set(sql: &mut dyn Sql, name: &str, value: &[u8]) -> Result<()> {
    let upsert = "INSERT INTO settings (name, value) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2";
    sql.execute(upsert, &params![name, value]).map(drop)
}

/// Whether a server has ever started on the store.
pub(crate) fn is_set_up(sql: &mut dyn Sql) -> Result<bool> {
    Ok(setting(sql, KEY_CHECK)?.is_some())
}

pub(crate) fn key_check(sql: &mut dyn Sql) -> Result<Vec<u8>> {
    setting(sql, KEY_CHECK)?.ok_or_else(|| Error::damaged("setting"))
}
