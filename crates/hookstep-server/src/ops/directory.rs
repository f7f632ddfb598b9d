//! API keys, organisations and sources, held in memory so that a request is let in without a read from the store.

use super::{Error, Intake, Result};
use hookstep_core::{access::Grant, id::OrgRef, id::Slug, time::Timestamp};
use hookstep_store::{Actor, ApiKey, KeyHash, Lookups, OperatorKey, Org, Store, now};
use quick_cache::sync::Cache;
use std::time::{Duration, Instant};
use std::{hash::Hash, sync::Arc};

const MAX_CACHED: usize = 50_000;
/// A change empties the caches at once. This bounds how long a key outlives a change that is never heard of.
const TRUSTED_FOR: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Key {
    pub hash: KeyHash,
    pub grant: Grant,
    /// `None` for a key for all organisations.
    pub org: Option<Arc<Org>>,
    pub is_operator: bool,
    pub expires_at: Option<Timestamp>,
    pub actor: Arc<Actor>,
}

pub(crate) struct Directory {
    store: Store,
    lookups: Lookups,
    /// Those that were given. With none, the store's generated key counts.
    operators: Vec<KeyHash>,
    keys: Recent<KeyHash, Arc<Key>>,
    /// Under `None`, the implied organisation.
    orgs: Recent<Option<OrgRef>, Option<Arc<Org>>>,
    /// By token.
    sources: Recent<String, Arc<Intake>>,
    /// By their `svix_id`.
    imported: Recent<Slug, Arc<Org>>,
}

impl Directory {
    pub(super) fn new(store: Store, operators: Vec<KeyHash>) -> Self {
        Self {
            lookups: Lookups::new(&store),
            store,
            operators,
            keys: Recent::new(TRUSTED_FOR),
            orgs: Recent::new(TRUSTED_FOR),
            sources: Recent::new(TRUSTED_FOR),
            imported: Recent::new(TRUSTED_FOR),
        }
    }

    /// Also keeps out the result of any read that is under way.
    pub(crate) fn forget(&self) {
        self.keys.entries.clear();
        self.orgs.entries.clear();
        self.sources.entries.clear();
        self.imported.entries.clear();
    }

    pub(crate) fn forget_implied_org(&self) {
        self.orgs.entries.remove(&None);
    }

    pub(super) async fn key(&self, hash: KeyHash) -> Result<Arc<Key>> {
        let read = || async move {
            let known_as = |id: String| Arc::new(Actor { key_id: Some(id), name: None });
            let operator = || {
                let (grant, actor) = (Grant::everything(), known_as("operator".into()));
                Arc::new(Key { hash, grant, org: None, is_operator: true, expires_at: None, actor })
            };
            if self.operators.contains(&hash) {
                return Ok(operator());
            }
            match self.lookups.api_key(hash).await? {
                Some((ApiKey { id, grant, expires_at, .. }, org)) => {
                    let (org, actor) = (org.map(Arc::new), known_as(id.to_string()));
                    Ok(Arc::new(Key { hash, grant, org, is_operator: false, expires_at, actor }))
                }
                None if self.operators.is_empty()
                    && self.store.operator_key().await? == OperatorKey::Generated(hash) =>
                {
                    Ok(operator())
                }
                None => Err(Error::UnknownKey),
            }
        };
        let key = self.keys.get(&hash, read).await?;
        if key.expires_at.is_some_and(|at| at <= now()) { Err(Error::UnknownKey) } else { Ok(key) }
    }

    /// The named organisation or, with no name, the implied one, if there is one.
    pub(super) async fn org(&self, name: &Option<OrgRef>) -> Result<Option<Arc<Org>>> {
        let read = || async move {
            let org = match name {
                Some(name) => Some(self.lookups.org(name.clone()).await?),
                None => self.store.implied_org().await?,
            };
            Ok(org.map(Arc::new))
        };
        self.orgs.get(name, read).await
    }

    pub(crate) async fn source(&self, token: &String) -> Result<Arc<Intake>> {
        let read = || async move {
            let source = self.lookups.source(token.clone()).await?;
            Ok(Arc::new(Intake::new(self.lookups.org(OrgRef::Id(source.org_id)).await?, source)))
        };
        self.sources.get(token, read).await
    }

    pub(super) async fn imported_org(&self, id: &Slug) -> Result<Arc<Org>> {
        self.imported.get(id, || async { Ok(Arc::new(self.store.org_with_svix_id(id.clone()).await?)) }).await
    }
}

/// Values, each with the moment at which its read began.
struct Recent<K, V> {
    entries: Cache<K, (Instant, V)>,
    lasts: Duration,
}

impl<K: Clone + Eq + Hash, V: Clone> Recent<K, V> {
    fn new(lasts: Duration) -> Self {
        Self { entries: Cache::new(MAX_CACHED), lasts }
    }

    /// Callers that miss the same key share one read. A failure is not kept.
    async fn get<Read: Future<Output = Result<V>>>(&self, key: &K, read: impl FnOnce() -> Read) -> Result<V> {
        let now = Instant::now();
        if let Some((_, value)) = self.entries.get(key).filter(|&(read_at, _)| now < read_at + self.lasts) {
            return Ok(value);
        }
        self.entries.remove_if(key, |&(read_at, _)| now >= read_at + self.lasts);
        // Boxed, since every request would otherwise carry the room for a read.
        let entry = Box::pin(self.entries.get_or_insert_async(key, async { read().await.map(|value| (now, value)) }));
        entry.await.map(|(_, value)| value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_value_is_read_again_once_its_time_is_up() {
        for (lasts, expected) in [(Duration::from_secs(3600), "allowed"), (Duration::ZERO, "revoked")] {
            let recent = Recent::new(lasts);
            recent.get(&"key", || async { Ok("allowed") }).await.unwrap();

            assert_eq!(recent.get(&"key", || async { Ok("revoked") }).await.unwrap(), expected);
        }
    }

    #[tokio::test]
    async fn a_read_that_a_change_overtakes_is_not_kept() {
        for forgets_all in [true, false] {
            let recent = Recent::new(Duration::from_secs(3600));
            let overtaken = async {
                if forgets_all {
                    recent.entries.clear()
                } else {
                    _ = recent.entries.remove(&"key")
                }
                Ok("allowed")
            };

            recent.get(&"key", || overtaken).await.unwrap();

            assert_eq!(recent.get(&"key", || async { Ok("revoked") }).await.unwrap(), "revoked");
        }
    }
}
