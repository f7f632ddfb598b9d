//! Opening a store, and what its first start writes.

use crate::sql::{Durability, Sql, params};
use crate::{EncryptionKey, Inner, KeyHash, NewOrg, OpenError, Result, Store};
use crate::{cipher::Cipher, folder::Folder, read::Readers, sqlite::Sqlite, tx::Tx, write};
use hookstep_core::retry::RetryPolicy;
use std::{path::PathBuf, sync::Arc};

const READERS: usize = 3;
/// A sealed value that only shows whether the encryption key is right.
const KEY_CHECK: &str = "key_check";
const OPERATOR_KEY: &str = "operator_key";

pub struct Options {
    pub data_dir: PathBuf,
    /// The first seals, and any opens. With none, the folder's own key is used.
    pub encryption_keys: Vec<EncryptionKey>,
    pub retry: RetryPolicy,
}

impl Store {
    /// Opens the store, making it if need be. Blocks.
    pub fn open(options: Options) -> Result<Self, OpenError> {
        let folder = Folder::claim(&options.data_dir)?;
        let path = folder.database()?;
        let mut sql: Box<dyn Sql> = Box::new(Sqlite::writer(&path)?);

        let check = setting(&mut *sql, KEY_CHECK)?;
        let cipher = match options.encryption_keys.split_first() {
            Some((first, older)) => Cipher::new(first, older),
            None => Cipher::new(&folder.encryption_key(check.is_none())?, &[]),
        };
        if check.as_ref().is_some_and(|check| cipher.open(check).is_err()) {
            return Err(OpenError::WrongKey);
        }
        let mut session = write::Session::new(sql, cipher.clone(), options.retry);
        session.transact(Durability::Synced, |tx| tx.prepare())?;

        let readers = (0..READERS).map(|_| Ok(Box::new(Sqlite::reader(&path)?) as Box<dyn Sql>));
        let readers = Readers::start(readers.collect::<Result<_>>()?, &cipher)?;
        Ok(Self(Arc::new(Inner { readers, writer: write::Writer::start(session)?, _folder: folder })))
    }

    /// The hash of the generated operator key, if one was generated.
    pub async fn operator_key(&self) -> Result<Option<KeyHash>> {
        self.read(|tx| setting(tx.sql, OPERATOR_KEY)?.map(|hash| KeyHash::stored(&hash)).transpose()).await
    }

    pub async fn set_operator_key(&self, hash: KeyHash) -> Result<()> {
        self.write(Durability::Synced, move |tx| tx.set(OPERATOR_KEY, hash.as_bytes())).await
    }
}

fn setting(sql: &mut dyn Sql, name: &str) -> Result<Option<Vec<u8>>> {
    sql.one("SELECT value FROM settings WHERE name = ?1", &params![name], |row| row.get())
}

impl Tx<'_> {
    fn set(&mut self, name: &str, value: &[u8]) -> Result<()> {
        let upsert = "INSERT INTO settings (name, value) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2";
        self.sql.execute(upsert, &params![name, value]).map(drop)
    }

    /// Makes the first organisation of a new store, or moves an older store's secrets to the first key.
    fn prepare(&mut self) -> Result<()> {
        match setting(self.sql, KEY_CHECK)? {
            Some(check) if self.cipher.is_current(&check) => return Ok(()),
            Some(_) => {
                self.reseal("webhooks", "secrets")?;
                self.reseal("replies", "body")?;
                tracing::info!("stored secrets now use the first encryption key; the others are no longer needed");
            }
            None => {
                self.insert_org(NewOrg { id: None, name: "Default".into(), slug: None, admin_emails: Vec::new() })?;
            }
        }
        self.set(KEY_CHECK, &self.cipher.seal(b"")?)
    }

    fn reseal(&mut self, table: &str, column: &str) -> Result<()> {
        let select = format!("SELECT key, {column} FROM {table} WHERE key > ?1 ORDER BY key LIMIT 100");
        let update = format!("UPDATE {table} SET {column} = ?2 WHERE key = ?1");
        let (cipher, mut after) = (self.cipher, 0);
        loop {
            let rows: Vec<(i64, Vec<u8>)> = self.sql.all(&select, &params![after], |row| {
                Ok((row.get()?, cipher.seal(&cipher.open(&row.get::<Vec<u8>>()?)?)?))
            })?;
            let Some(&(last, _)) = rows.last() else { return Ok(()) };
            self.sql.execute_each(&update, rows.iter().map(|(key, sealed)| params![*key, sealed.as_slice()]))?;
            after = last;
        }
    }
}
