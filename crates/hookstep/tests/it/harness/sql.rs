//! Reading and changing a store behind its server's back.

use super::Setup;

impl Setup {
    /// The SQL must suit both engines.
    pub fn execute(&self, sql: &str) {
        match self.database() {
            Some(database) => _ = database.query(sql),
            None => self.sqlite().execute_batch(sql).unwrap(),
        }
    }

    pub fn number(&self, select: &str) -> i64 {
        match self.database() {
            Some(database) => database.query(select).parse().unwrap(),
            None => self.sqlite().query_row(select, [], |row| row.get(0)).unwrap(),
        }
    }

    fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.data_dir().join("hookstep.db")).unwrap()
    }
}
