//! Opening a store, and what its first start writes.

use crate::access::orgs::NewOrg;
use crate::cluster::renumber;
use crate::engine::Location;
use crate::engine::cipher::{Cipher, EncryptionKey};
use crate::engine::folder::{Folder, at};
use crate::engine::postgres::{DatabaseUrl, Postgres};
use crate::engine::settings::{KEY_CHECK, is_set_up, set, setting};
use crate::engine::sql::{Durability, Sql, SqlExt, params};
use crate::engine::sqlite::Sqlite;
use crate::error::{Error, OpenError, Result};
use crate::tx::session::{Listener, Session};
use crate::tx::store::{Inner, READERS, Remote, Store};
use crate::tx::workers::Workers;
use crate::tx::{NO_ORG, Tx};
use crate::write::{self, CALLERS};
use std::path;
use std::sync::Arc;

pub struct OpenOptions {
    pub location: Location,
    /// The first seals, and any opens. With none, a folder's own key is used.
    pub encryption_keys: Vec<EncryptionKey>,
}

enum Age {
    New,
    Existing,
}

impl Store {
    /// Opens the store, making it if need be.
    pub async fn open(OpenOptions { location, encryption_keys }: OpenOptions) -> Result<Self, OpenError> {
        let cipher = encryption_keys.split_first().map(|(first, older)| Cipher::new(first, older));
        let open = move || match location {
            Location::Folder(path) => Inner::on_sqlite(Folder::claim(&path)?, cipher),
            Location::Postgres(url) => Inner::on_postgres(url, cipher.ok_or(OpenError::NoKeyGiven)?),
        };
        Ok(Self(Arc::new(tokio::task::spawn_blocking(open).await.map_err(Error::unavailable)??), None))
    }
}

impl Inner {
    fn on_sqlite(folder: Folder, cipher: Option<Cipher>) -> Result<Self, OpenError> {
        let path = folder.database()?;
        let mut writer = Sqlite::writer(&path)?;
        let cipher = match cipher {
            Some(cipher) => cipher,
            None => Cipher::new(&folder.encryption_key(!is_set_up(&mut writer)?)?, &[]),
        };
        let place = path::absolute(&path).map_err(at(&path))?.display().to_string();
        let listener = Listener::default();
        let session = |sql| Session { sql: Box::new(sql), cipher: cipher.clone(), listener: listener.clone() };
        let mut writer = session(writer);
        write::recover(&mut writer, &folder)?;
        let mut started = Self::start(&place, writer, || Ok(session(Sqlite::reader(&path)?)))?;
        started.folder = Some(folder);
        Ok(started)
    }

    fn on_postgres(url: DatabaseUrl, cipher: Cipher) -> Result<Self, OpenError> {
        let server = rand::random_range(1..i64::MAX);
        let mut postgres = Postgres::for_server(url.clone(), server, renumber::if_moved);
        postgres.set_up()?;
        let listener = Listener::default();
        let session =
            || Session { sql: Box::new(postgres.another()), cipher: cipher.clone(), listener: listener.clone() };
        let mut writer = session();
        let mut started = Self::start(&whereabouts(&mut *writer.sql)?, writer, || Ok(session()))?;
        let cluster = Workers::start("store-cluster", vec![session()])?;
        let callers = Workers::start("store-caller", (0..CALLERS).map(|_| session()).collect())?;
        started.remote = Some(Remote { url, server, cluster, callers });
        Ok(started)
    }

    fn start(place: &str, mut session: Session, reader: impl Fn() -> Result<Session>) -> Result<Self, OpenError> {
        match session.transact(Durability::Synced, |tx| tx.prepare())?? {
            Age::New => tracing::info!("made a new store in {place}"),
            Age::Existing => tracing::info!("opened the store in {place}"),
        }
        let readers = Workers::start("store-reader", (0..READERS).map(|_| reader()).collect::<Result<_>>()?)?;
        let listener = session.listener.clone();
        Ok(Self::new(readers, Workers::start("store-writer", vec![session])?, listener))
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
                    + self.reseal("sources", "secrets")?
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
        let (set, unchanged) = (format!("{column} = ?3"), format!("key = ?1 AND {column} = ?2"));
        let (cipher, mut after, mut moved) = (self.cipher, 0, 0);
        loop {
            let rows: Vec<(i64, Vec<u8>)> =
                self.sql.all(&select, &params![after], |row| Ok((row.get()?, row.get()?)))?;
            let Some(&(last, _)) = rows.last() else { return Ok(moved) };
            let outdated = rows.iter().filter(|(_, sealed)| !sealed.is_empty() && !cipher.is_current(sealed));
            let resealed = outdated.map(|(key, old)| Ok((*key, old, cipher.seal(&cipher.open(old)?)?)));
            let resealed = resealed.collect::<Result<Vec<_>>>()?;
            self.sql.update_each(
                table,
                &set,
                &unchanged,
                resealed.iter().map(|(key, old, new)| params![*key, &old[..], &new[..]]),
            )?;
            (after, moved) = (last, moved + resealed.len() as u64);
        }
    }
}
