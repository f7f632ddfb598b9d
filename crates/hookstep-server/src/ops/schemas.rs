//! The catalog's schemas, held in memory so that publishing reads nothing.
//!
//! Each is compiled once: by the call that stores it, or else in the background. A publisher who comes sooner than
//! that waits for the schema of its own type alone.

use super::Result;
use super::schema::Schema;
use hookstep_core::Invalid;
use hookstep_core::event::{Data, EventType};
use hookstep_store::Store;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use tokio::sync::{Notify, OnceCell};
use tokio::task::{block_in_place, yield_now};

pub(super) struct Entry {
    r#type: EventType,
    version: i64,
    text: Data,
    compiled: OnceLock<Option<Schema>>,
}

impl Entry {
    pub(super) fn check(&self, data: &Data) -> Result<(), Invalid> {
        self.compiled().map_or(Ok(()), |schema| schema.check(data))
    }

    fn compiled(&self) -> Option<&Schema> {
        let unfit = |_: &_| tracing::warn!(r#type = %self.r#type, "a stored schema is unfit, and checks nothing");
        let compile = || {
            tracing::debug!(r#type = %self.r#type, "compiling a stored schema");
            Schema::compile(&self.text).inspect_err(unfit).ok()
        };
        self.compiled.get().unwrap_or_else(|| block_in_place(|| self.compiled.get_or_init(compile))).as_ref()
    }
}

type ByType = HashMap<EventType, Arc<Entry>>;

#[derive(Default)]
pub(crate) struct Schemas {
    /// The catalog as it stands, once that has been read.
    present: Mutex<Arc<OnceCell<Arc<ByType>>>>,
    /// The last that was seen of each type, to use again if its version stands.
    known: Mutex<ByType>,
    changed: Notify,
}

impl Schemas {
    /// A read that is under way fills the old cell, which nobody will look at again.
    pub(crate) fn forget(&self) {
        *self.present.lock() = Arc::default();
        self.changed.notify_one();
    }

    /// Keeps a schema that is about to be stored under this version.
    pub(super) fn offer(&self, r#type: EventType, version: i64, text: Data, schema: Schema) {
        let entry = Entry { r#type: r#type.clone(), version, text, compiled: Some(schema).into() };
        self.known.lock().insert(r#type, Arc::new(entry));
    }

    pub(super) async fn get(&self, store: &Store) -> Result<Arc<ByType>> {
        let cell = self.present.lock().clone();
        cell.get_or_try_init(|| self.load(store)).await.cloned()
    }

    /// Does at the start, and after each change, what the next publisher would otherwise have to.
    pub(crate) async fn keep_compiled(self: Arc<Self>, store: Store) {
        loop {
            // If the store cannot be read, the next publisher tries again, and is told why.
            for entry in self.get(&store).await.unwrap_or_default().values() {
                entry.compiled();
                yield_now().await;
            }
            self.changed.notified().await;
        }
    }

    async fn load(&self, store: &Store) -> Result<Arc<ByType>> {
        let before = self.known.lock().clone();
        let versions = before.iter().map(|(r#type, entry)| (r#type.clone(), entry.version)).collect();
        let entries = store.schemas(versions).await?.into_iter().filter_map(|(r#type, version, text)| {
            let entry = match text {
                Some(text) => Arc::new(Entry { r#type: r#type.clone(), version, text, compiled: OnceLock::new() }),
                None => before.get(&r#type)?.clone(),
            };
            Some((r#type, entry))
        });
        let present: ByType = entries.collect();

        // What was offered during the read may be stored by now.
        let mut known = self.known.lock();
        known.retain(|r#type, entry| before.get(r#type).is_none_or(|old| old.version != entry.version));
        present.iter().for_each(|(r#type, entry)| _ = known.entry(r#type.clone()).or_insert_with(|| entry.clone()));
        Ok(Arc::new(present))
    }
}
