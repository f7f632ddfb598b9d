//! Looking into the store itself, since the API hides an event long before it is deleted.

use rusqlite::{Connection, types::Value};

use crate::harness::{Server, Setup, eventually};

fn open(setup: &Setup) -> Connection {
    Connection::open(setup.data_dir().join("hookstep.db")).unwrap()
}

pub fn execute(setup: &Setup, sql: &str) {
    match setup.database() {
        Some(database) => drop(database.query(sql)),
        None => open(setup).execute_batch(sql).unwrap(),
    }
}

/// `rows` is a table, perhaps with a condition.
pub fn count(setup: &Setup, rows: &str) -> usize {
    let select = format!("SELECT count(*) FROM {rows}");
    match setup.database() {
        Some(database) => database.query(&select).parse().unwrap(),
        None => open(setup).query_row(&select, [], |row| row.get::<_, u32>(0)).unwrap() as usize,
    }
}

pub async fn until_count(setup: &Setup, rows: &str, expected: usize) {
    eventually(&format!("{expected} {rows}"), async || (count(setup, rows) == expected).then_some(())).await;
}

/// Changes a setting that the store keeps as JSON.
pub fn edit_setting(setup: &Setup, name: &str, edit: impl FnOnce(&mut serde_json::Value)) {
    let edited = |stored: &[u8]| {
        let mut json = serde_json::from_slice(stored).unwrap();
        edit(&mut json);
        json.to_string()
    };
    if let Some(database) = setup.database() {
        let stored = database.query(&format!("SELECT convert_from(value, 'UTF8') FROM settings WHERE name = '{name}'"));
        database.query(&format!("UPDATE settings SET value = '{}' WHERE name = '{name}'", edited(stored.as_bytes())));
    } else {
        let store = open(setup);
        let stored: Vec<u8> =
            store.query_row("SELECT value FROM settings WHERE name = ?1", [name], |row| row.get(0)).unwrap();
        store
            .execute("UPDATE settings SET value = ?2 WHERE name = ?1", (name, Value::Blob(edited(&stored).into())))
            .unwrap();
    }
}

/// Has the janitor make a round. Deleting an organisation starts one, and erasing that is the last that it does.
pub async fn clear_up(server: &Server) {
    for _ in 0..2 {
        server.api().create_org("passing").await;
        server.api().delete("/v1/orgs/passing").await.expect(204);
        until_count(&server.setup(), "deleted_orgs", 0).await;
    }
}
