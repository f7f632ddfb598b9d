//! Finding the keys, organisations and sources that requests name. Thousands may be unknown at once, so they are read together.

use crate::access::api_keys::{self, ApiKey};
use crate::access::orgs::{COLUMNS, Org};
use crate::access::sources::{self, Source};
use crate::engine::key_hash::KeyHash;
use crate::engine::sql::{SqlExt, Value, params};
use crate::error::{Error, Result};
use crate::tx::damage::isolate;
use crate::tx::loader::Loader;
use crate::tx::store::Store;
use crate::tx::{NO_ORG, Tx};
use hookstep_core::id::{OrgKey, OrgRef};
use std::collections::HashMap;

/// A key, and its organisation unless it is for all.
type KeyAndOrg = (ApiKey, Option<Org>);

pub struct Lookups {
    keys: Loader<KeyHash, Result<Option<KeyAndOrg>>>,
    orgs: Loader<OrgRef, Result<Org>>,
    sources: Loader<String, Result<Source>>,
}

impl Lookups {
    pub fn new(store: &Store) -> Self {
        Self { keys: Loader::new(store, keys), orgs: Loader::new(store, orgs), sources: Loader::new(store, sources) }
    }

    pub async fn api_key(&self, hash: KeyHash) -> Result<Option<KeyAndOrg>> {
        self.keys.load(NO_ORG, hash).await?
    }

    pub async fn org(&self, name: OrgRef) -> Result<Org> {
        self.orgs.load(NO_ORG, name).await?
    }

    pub async fn source(&self, token: String) -> Result<Source> {
        self.sources.load(NO_ORG, token).await?
    }
}

fn sources(tx: &mut Tx<'_>, tokens: &[String]) -> Result<Vec<Result<Source>>> {
    let (select, cipher, now) =
        (format!("SELECT ?2, {} FROM sources WHERE token = ?1", sources::COLUMNS), tx.cipher, tx.now);
    let asked = tokens.iter().enumerate().map(|(index, token)| params![token, index]);
    let found = tx.sql.query_each(&select, asked, |row| Ok((row.get::<usize>()?, Source::read(row, cipher, now))))?;
    let mut found: HashMap<_, _> = found.into_iter().collect();
    Ok((0..tokens.len()).map(|index| found.remove(&index).unwrap_or(Err(Error::NotFound("source")))).collect())
}

fn keys(tx: &mut Tx<'_>, hashes: &[KeyHash]) -> Result<Vec<Result<Option<KeyAndOrg>>>> {
    let found = tx.sql.query_each(
        &format!("SELECT ?2, org, {} FROM api_keys WHERE hash = ?1", api_keys::COLUMNS),
        hashes.iter().enumerate().map(|(index, hash)| params![hash.as_bytes(), index]),
        |row| Ok((row.get::<usize>()?, (row.get::<OrgKey>()?, isolate(ApiKey::read(row))?))),
    )?;
    let mut owners = orgs_by(tx, "key", found.iter().map(|&(index, (org, _))| (index, org.into())))?;
    let mut found: HashMap<_, _> = found.into_iter().collect();
    let assemble = |index| match found.remove(&index) {
        None => Ok(None),
        Some((NO_ORG, key)) => Ok(Some((key?, None))),
        Some((_, key)) => Ok(Some((key?, Some(owners.remove(&index).ok_or(Error::NotFound("organisation"))??)))),
    };
    Ok((0..hashes.len()).map(assemble).collect())
}

pub(super) fn orgs(tx: &mut Tx<'_>, names: &[OrgRef]) -> Result<Vec<Result<Org>>> {
    let (mut ids, mut slugs) = (Vec::new(), Vec::new());
    for (index, name) in names.iter().enumerate() {
        if let OrgRef::Id(id) | OrgRef::Digits(id, _) = name {
            ids.push((index, Value::from(*id)));
        }
        if let OrgRef::Slug(slug) | OrgRef::Digits(_, slug) = name {
            slugs.push((index, Value::from(slug.as_str())));
        }
    }
    let (mut by_id, mut by_slug) = (orgs_by(tx, "id", ids)?, orgs_by(tx, "slug", slugs)?);
    let pick = |(index, name): (usize, &OrgRef)| match (name, by_slug.remove(&index)) {
        (OrgRef::Digits(id, slug), Some(Ok(other))) if other.id != *id => Err(Error::Invalid(format!(
            "org: `{slug}` means an id here, but is the slug of the organisation {}; write slug:{slug} or id:{}",
            other.id.0, id.0
        ))),
        (_, slugged) => by_id.remove(&index).or(slugged).unwrap_or_else(|| Err(Error::UnknownOrg(name.clone()))),
    };
    Ok(names.iter().enumerate().map(pick).collect())
}

/// Each value comes with the index under which its organisation is returned.
fn orgs_by<'a>(
    tx: &mut Tx<'_>,
    column: &str,
    values: impl IntoIterator<Item = (usize, Value<'a>)>,
) -> Result<HashMap<usize, Result<Org>>> {
    let select = format!("SELECT ?2, {COLUMNS} FROM orgs WHERE {column} = ?1");
    let asked = values.into_iter().map(|(index, value)| [value, index.into()]);
    Ok(tx.sql.query_each(&select, asked, |row| Ok((row.get()?, Org::read(row))))?.into_iter().collect())
}
