//! A database of its own for one test, on a throwaway PostgreSQL.

use std::process::Command;

pub const ENCRYPTION_KEY: &str = "dGhlIGVuY3J5cHRpb24ga2V5IG9mIHRoZSB0ZXN0cy4=";

pub struct Database {
    server: String,
    name: String,
}

impl Database {
    /// On the PostgreSQL of `scripts/with-postgres`, if the tests run under that.
    pub fn if_offered() -> Option<Self> {
        std::env::var("TEST_POSTGRES_URL").ok().map(Self::on)
    }

    /// `server` is a URL without a database's name.
    pub fn on(server: String) -> Self {
        let name = format!("test_{}_{}", std::process::id(), jiff::Timestamp::now().as_nanosecond());
        psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}")).unwrap();
        Self { server, name }
    }

    /// The same database in a standby of its server.
    pub fn copy_on(&self, server: String) -> Self {
        Self { server, name: self.name.clone() }
    }

    pub fn url(&self) -> String {
        format!("{}/{}", self.server, self.name)
    }

    /// Runs SQL, with Hookstep's tables in reach, and returns its rows as lines of `|`-separated values.
    pub fn query(&self, sql: &str) -> String {
        self.try_query(sql).unwrap()
    }

    pub fn try_query(&self, sql: &str) -> Result<String, String> {
        psql(&self.url(), sql)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _ = psql(&format!("{}/postgres", self.server), &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

pub(super) fn psql(url: &str, sql: &str) -> Result<String, String> {
    let mut psql = Command::new("psql");
    let output =
        psql.env("PGOPTIONS", "-c search_path=public,hookstep").args(["-XqAt", "-c", sql, url]).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
