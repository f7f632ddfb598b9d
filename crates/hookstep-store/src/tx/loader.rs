//! Small reads that are asked for together are made together, on one snapshot.

use crate::error::{Error, Result};
use crate::tx::Tx;
use crate::tx::batcher::{Batcher, GROUP_COST, Lanes};
use crate::tx::store::Store;
use hookstep_core::id::OrgKey;
use std::sync::Arc;
use tokio::sync::oneshot;

const KEYS_AT_ONCE: usize = 128;
const LANES: usize = 2;

type Ask<Key, Value> = (Key, oneshot::Sender<Result<Value>>);

pub(crate) struct Loader<Key, Value>(Arc<Batcher<Ask<Key, Value>>>);

impl<Key: Send + 'static, Value: Send + 'static> Loader<Key, Value> {
    /// `read` returns a value for each key. If it fails, it fails them all.
    pub(crate) fn new(
        store: &Store,
        read: impl Fn(&mut Tx<'_>, &[Key]) -> Result<Vec<Value>> + Send + Sync + 'static,
    ) -> Self {
        Self(Batcher::new(store.0.readers.clone(), Lanes::Any(LANES), move |session, asks: Vec<Ask<Key, Value>>| {
            let (keys, askers): (Vec<_>, Vec<_>) = asks.into_iter().unzip();
            let answer = |values: Result<Vec<Value>>| match values {
                Ok(values) => askers.into_iter().zip(values).for_each(|(asker, value)| _ = asker.send(Ok(value))),
                Err(error) => askers.into_iter().for_each(|asker| _ = asker.send(Err(error.clone()))),
            };
            session.read(|tx| read(tx, &keys), answer);
        }))
    }

    pub(crate) async fn load(&self, org: OrgKey, key: Key) -> Result<Value> {
        let (asker, value) = oneshot::channel();
        self.0.push(org, GROUP_COST / KEYS_AT_ONCE, (key, asker))?;
        value.await.map_err(Error::closed)?
    }
}
