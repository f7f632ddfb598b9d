//! Every organisation's `webhook.*` events, published once more in the operator's own.
//!
//! They wait in a queue, so that the commit which raises one needs no second organisation.

use super::append::Appender;
use crate::engine::settings;
use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::{Error, Result};
use crate::events::Draft;
use crate::lines::Lines;
use crate::tx::store::Store;
use crate::tx::{Tx, to_json};
use hookstep_core::event::{Data, EventType, Object};
use hookstep_core::id::{OrgId, OrgRef, Slug};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The slug, or nothing.
const SETTING: &str = "notices_org";
const STEP_EVENTS: usize = 64;

#[derive(Serialize, Deserialize)]
struct Queued {
    r#type: EventType,
    object: Option<Object>,
    api_version: String,
    data: Map<String, Value>,
}

impl Store {
    /// For every server that shares the store.
    pub async fn set_notices_org(&self, slug: Option<Slug>) -> Result<()> {
        let slug = slug.map(|slug| slug.as_str().as_bytes().to_vec()).unwrap_or_default();
        if self.read(|tx| settings::setting(tx.sql, SETTING)).await?.unwrap_or_default() == slug {
            return Ok(());
        }
        self.write(Durability::Synced, move |tx| settings::set(tx.sql, SETTING, &slug)).await
    }

    /// Publishes some of those that wait. Returns whether there were any.
    pub async fn pass_on_notices(&self, slug: Slug) -> Result<bool> {
        if !self.read(|tx| tx.exists("SELECT key FROM notices LIMIT 1", &[])).await? {
            return Ok(false);
        }
        let org = self.org(OrgRef::Slug(slug)).await?.key;
        self.write_for(org, Durability::Synced, move |tx| {
            let select = "SELECT key, event FROM notices ORDER BY key LIMIT ?1";
            let some: Vec<(i64, Option<Queued>)> =
                tx.sql.all(select, &params![STEP_EVENTS], |row| Ok((row.get()?, row.json().ok())))?;
            tx.sql.delete_each("notices", "key = ?1", some.iter().map(|&(key, _)| params![key]))?;
            let (mut lines, mut appender) = (Lines::default(), Appender::new(None));
            for Queued { r#type, object, api_version, data } in some.into_iter().filter_map(|(_, event)| event) {
                let draft =
                    Draft { r#type, object, api_version, data: Data::of(&data), idempotency_key: None, extras: None };
                appender.publish_own(tx, &mut lines, org, draft, None)?;
            }
            appender.save(tx)?;
            lines.save(tx).map(|()| true)
        })
        .await
    }
}

impl Tx<'_> {
    /// Returns the event as its own organisation is to get it, which differs only for the operator's.
    pub(super) fn tell_the_operator(&mut self, draft: Draft, org_id: OrgId, slug: Option<String>) -> Result<Draft> {
        let Some(operators) = settings::setting(self.sql, SETTING)?.filter(|slug| !slug.is_empty()) else {
            return Ok(draft);
        };
        let mut data: Map<_, _> = serde_json::from_str(draft.data.as_str()).map_err(Error::unavailable)?;
        data.extend([("org_id".into(), org_id.0.into()), ("org_slug".into(), slug.as_deref().into())]);
        if slug.is_some_and(|slug| slug.as_bytes() == operators) {
            return Ok(Draft { data: Data::of(&data), ..draft });
        }
        let Draft { r#type, object, api_version, .. } = draft.clone();
        let event = to_json(&Queued { r#type, object, api_version, data })?;
        self.sql.defer("INSERT INTO notices (raised_at, event) VALUES (?1, ?2)", &params![self.now, &event])?;
        Ok(draft)
    }
}
