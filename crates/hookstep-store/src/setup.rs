//! Opening a store, and what its first start writes.

use crate::readiness::LastCheck;
use crate::sql::{Durability, Sql, params};
use crate::tx::{NO_ORG, Tx};
use crate::{Cluster, DatabaseUrl, EncryptionKey, Error, Inner, NewOrg, OpenError, Result, Store};
use crate::{
    cipher::Cipher,
    folder::{Folder, at},
    postgres::Postgres,
    sqlite::Sqlite,
    workers::Workers,
    write,
};
use hookstep_core::retry::RetryPolicy;
use std::path::{self, PathBuf};
use std::sync::Arc;

const READERS: usize = 3;
/// A sealed value that only shows whether the encryption key is right.
const KEY_CHECK: &str = "key_check";

pub enum Location {
    Folder(PathBuf),
    Postgres(DatabaseUrl),
}

pub struct Options {
    pub location: Location,
    /// The first seals, and any opens. With none, a folder's own key is used.
    pub encryption_keys: Vec<EncryptionKey>,
    pub retry: RetryPolicy,
}

enum Age {
    New,
    Existing,
}

impl Store {
    /// Opens the store, making it if need be.
    pub async fn open(Options { location, encryption_keys, retry }: Options) -> Result<Self, OpenError> {
        let cipher = encryption_keys.split_first().map(|(first, older)| Cipher::new(first, older));
        let open = move || match location {
            Location::Folder(path) => Inner::on_sqlite(Folder::claim(&path)?, cipher, retry),
            Location::Postgres(url) => Inner::on_postgres(url, cipher.ok_or(OpenError::NoKeyGiven)?, retry),
        };
        Ok(Self(Arc::new(tokio::task::spawn_blocking(open).await.map_err(Error::unavailable)??)))
    }
}

impl Inner {
    fn on_sqlite(folder: Folder, cipher: Option<Cipher>, retry: RetryPolicy) -> Result<Self, OpenError> {
        let path = folder.database()?;
        let mut writer = Sqlite::writer(&path)?;
        let cipher = match cipher {
            Some(cipher) => cipher,
            None => Cipher::new(&folder.encryption_key(!is_set_up(&mut writer)?)?, &[]),
        };
        let place = path::absolute(&path).map_err(at(&path))?.display().to_string();
        let started = Self::start(&place, Box::new(writer), || Ok(Box::new(Sqlite::reader(&path)?)), &cipher, retry)?;
        Ok(Self { folder: Some(folder), ..started })
    }

    fn on_postgres(url: DatabaseUrl, cipher: Cipher, retry: RetryPolicy) -> Result<Self, OpenError> {
        let server = rand::random_range(1..i64::MAX);
        let mut postgres = Postgres::new(url, server);
        postgres.set_up()?;
        let connection = || Box::new(postgres.another());
        let mut writer = connection();
        let started = Self::start(&whereabouts(&mut *writer)?, writer, || Ok(connection()), &cipher, retry)?;
        let worker = Workers::start("store-cluster", vec![connection()], &cipher)?;
        Ok(Self { cluster: Some(Cluster { server, worker }), ..started })
    }

    fn start(
        place: &str,
        writer: Box<dyn Sql>,
        reader: impl Fn() -> Result<Box<dyn Sql>>,
        cipher: &Cipher,
        retry: RetryPolicy,
    ) -> Result<Self, OpenError> {
        let mut session = write::Session::new(writer, cipher.clone(), retry);
        match session.transact(Durability::Synced, |tx| tx.prepare())?? {
            Age::New => tracing::info!("made a new store in {place}"),
            Age::Existing => tracing::info!("opened the store in {place}"),
        }
        let readers = Workers::start("store-reader", (0..READERS).map(|_| reader()).collect::<Result<_>>()?, cipher)?;
        let writer = write::Writer::start(session)?;
        Ok(Self { readers, writer, cluster: None, folder: None, last_check: LastCheck::default() })
    }
}

/// As the database tells it, since a URL may name several hosts, or a pooler.
fn whereabouts(postgres: &mut dyn Sql) -> Result<String> {
    let select = "SELECT format('the PostgreSQL database %s at %s', current_database(),
        coalesce(host(inet_server_addr()) || ', port ' || inet_server_port(), 'a local socket'))";
    postgres.begin_read()?;
    let place = postgres.one(select, &[], |row| row.get())?;
    postgres.commit().map(|()| place.unwrap_or_default())
}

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

impl Tx<'_> {
    /// Makes the first organisation of a new store, or moves an older store's secrets to the first key.
    fn prepare(&mut self) -> Result<Result<Age, OpenError>> {
        self.enter(NO_ORG)?;
        let age = match setting(self.sql, KEY_CHECK)? {
            Some(check) if self.cipher.open(&check).is_err() => return Ok(Err(OpenError::WrongKey)),
            Some(_) if !self.cipher.has_older_keys() => return Ok(Ok(Age::Existing)),
            // Whatever the check says, since another server may have gone on sealing with an older key.
            Some(_) => {
                let moved = self.reseal("webhooks", "secrets")?
                    + self.reseal("webhooks", "headers")?
                    + self.reseal("replies", "body")?;
                tracing::info!("moved {moved} stored secrets to the first encryption key");
                Age::Existing
            }
            None => {
                self.insert_org(NewOrg { name: "Default".into(), ..NewOrg::default() })?;
                Age::New
            }
        };
        set(self.sql, KEY_CHECK, &self.cipher.seal(b"")?).map(|()| Ok(age))
    }

    fn reseal(&mut self, table: &str, column: &str) -> Result<u64> {
        let select = format!("SELECT key, {column} FROM {table} WHERE key > ?1 ORDER BY key LIMIT 1000");
        let update = format!("UPDATE {table} SET {column} = ?3 WHERE key = ?1 AND {column} = ?2");
        let (cipher, mut after, mut moved) = (self.cipher, 0, 0);
        loop {
            let rows: Vec<(i64, Vec<u8>)> =
                self.sql.all(&select, &params![after], |row| Ok((row.get()?, row.get()?)))?;
            let Some(&(last, _)) = rows.last() else { return Ok(moved) };
            let outdated = rows.iter().filter(|(_, sealed)| !sealed.is_empty() && !cipher.is_current(sealed));
            let resealed = outdated.map(|(key, old)| Ok((*key, old, cipher.seal(&cipher.open(old)?)?)));
            let resealed = resealed.collect::<Result<Vec<_>>>()?;
            self.sql.execute_each(&update, resealed.iter().map(|(key, old, new)| params![*key, &old[..], &new[..]]))?;
            (after, moved) = (last, moved + resealed.len() as u64);
        }
    }
}
