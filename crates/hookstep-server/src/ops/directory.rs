//! API keys and organisations, held in memory so that a request is let in without a read from the store.

use super::{Error, Result};
use hookstep_core::{access::Grant, id::OrgRef};
use hookstep_store::{KeyHash, Org, Store};
use parking_lot::RwLock;
use std::{collections::HashMap, sync::Arc};

/// Entries past which the cache starts afresh.
const MAX_CACHED: usize = 50_000;

pub(super) struct Key {
    pub hash: KeyHash,
    pub grant: Grant,
    /// `None` for a key for all organisations.
    pub org: Option<Arc<Org>>,
    pub is_operator: bool,
}

#[derive(Default)]
struct Cache {
    /// Rises whenever the cache is emptied, so that a read from before then is not put in.
    generation: u64,
    keys: HashMap<KeyHash, Arc<Key>>,
    /// Under `None`, the implied organisation, while there is one.
    orgs: HashMap<Option<OrgRef>, Arc<Org>>,
}

pub(crate) struct Directory {
    store: Store,
    operators: Vec<KeyHash>,
    cache: RwLock<Cache>,
}

impl Directory {
    pub(super) fn new(store: Store, operators: Vec<KeyHash>) -> Self {
        Self { store, operators, cache: RwLock::default() }
    }

    pub(crate) fn forget(&self) {
        let mut cache = self.cache.write();
        *cache = Cache { generation: cache.generation + 1, ..Cache::default() };
    }

    pub(super) async fn key(&self, hash: KeyHash) -> Result<Arc<Key>> {
        let generation = match self.look(|cache| cache.keys.get(&hash)) {
            Ok(key) => return Ok(key),
            Err(generation) => generation,
        };
        let key = Arc::new(if self.operators.contains(&hash) {
            Key { hash, grant: Grant::everything(), org: None, is_operator: true }
        } else {
            let (key, org) = self.store.api_key(hash).await?.ok_or(Error::UnknownKey)?;
            Key { hash, grant: key.grant, org: org.map(Arc::new), is_operator: false }
        });
        self.put(generation, |cache| _ = cache.keys.insert(hash, key.clone()));
        Ok(key)
    }

    /// The named organisation or, with no name, the implied one, if there is one.
    pub(super) async fn org(&self, name: &Option<OrgRef>) -> Result<Option<Arc<Org>>> {
        let generation = match self.look(|cache| cache.orgs.get(name)) {
            Ok(org) => return Ok(Some(org)),
            Err(generation) => generation,
        };
        let org = match name {
            Some(name) => self.store.org(name.clone()).await?,
            None => match self.store.implied_org().await? {
                Some(implied) => implied,
                None => return Ok(None),
            },
        };
        let org = Arc::new(org);
        self.put(generation, |cache| _ = cache.orgs.insert(name.clone(), org.clone()));
        Ok(Some(org))
    }

    /// An entry, or the generation in which it was missed.
    fn look<T>(&self, find: impl FnOnce(&Cache) -> Option<&Arc<T>>) -> Result<Arc<T>, u64> {
        let cache = self.cache.read();
        find(&cache).cloned().ok_or(cache.generation)
    }

    fn put(&self, generation: u64, insert: impl FnOnce(&mut Cache)) {
        let mut cache = self.cache.write();
        if cache.keys.len() + cache.orgs.len() >= MAX_CACHED {
            *cache = Cache { generation: cache.generation, ..Cache::default() };
        }
        if cache.generation == generation {
            insert(&mut cache);
        }
    }
}
