//! The audit log. An entry is written in the commit that makes its change, and holds names and ids but no value.

use crate::engine::sql::{SqlExt, Value, params};
use crate::error::Result;
use crate::tx::page::{List, Page, Paging, listed};
use crate::tx::store::Store;
use crate::tx::{NO_ORG, Tx, to_json};
use hookstep_core::id::{OrgId, OrgKey};
use hookstep_core::time::Timestamp;
use serde::{Deserialize, Serialize};
use std::{fmt::Display, sync::Arc};

/// Who makes a change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Actor {
    pub key_id: Option<String>,
    /// In the words of whoever made their link.
    pub name: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Deed {
    /// The target's type, a dot, and what was done to it.
    pub action: String,
    pub target_id: String,
    pub changed: Vec<String>,
    pub actor: Actor,
}

pub struct AuditEntry {
    pub id: i64,
    pub org_id: Option<OrgId>,
    pub created_at: Timestamp,
    pub deed: Deed,
}

impl Deed {
    pub fn target_type(&self) -> &str {
        self.action.split('.').next().unwrap_or_default()
    }
}

impl Store {
    /// The same store, whose changes are put down to this actor.
    pub fn by(&self, actor: Arc<Actor>) -> Self {
        Self(self.0.clone(), Some(actor))
    }

    /// For something that a caller does outside the store.
    pub async fn audit(&self, org: OrgKey, action: &'static str, target: impl Display) -> Result<()> {
        let target = target.to_string();
        self.change(org, None, move |tx| tx.audit(org, action, target)).await
    }

    /// One organisation's entries, or with `None` all, newest first.
    pub async fn audit_log(&self, org: Option<OrgKey>, paging: Paging) -> Result<Page<AuditEntry>> {
        let of_org = if org.is_some() { "AND org = ?3" } else { "" };
        let select = format!(
            "SELECT key, org_id, created_at, entry FROM audit WHERE key < ?1 {of_org} ORDER BY key DESC LIMIT ?2"
        );
        let asked = params![paging.after(List::Audit)?.unwrap_or(i64::MAX), paging.fetch()];
        let asked = Vec::from_iter(asked.into_iter().chain(org.map(Value::from)));
        let read = self.read_for(org.unwrap_or(NO_ORG), move |tx| {
            tx.sql.all(&select, &asked, |row| {
                listed("audit", row, |row| {
                    Ok(AuditEntry {
                        id: row.get()?,
                        org_id: row.get_optional()?,
                        created_at: row.get()?,
                        deed: row.json()?,
                    })
                })
            })
        });
        Ok(paging.page(List::Audit, read.await?))
    }
}

impl Tx<'_> {
    pub(crate) fn audit(&mut self, org: OrgKey, action: &str, target: impl Display) -> Result<()> {
        self.audit_members(org, action, target, [""; 0])
    }

    pub(crate) fn audit_members(
        &mut self,
        org: OrgKey,
        action: &str,
        target: impl Display,
        changed: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<()> {
        let (changed, actor) = (changed.into_iter().map(Into::into).collect(), self.actor.as_deref().cloned());
        let deed =
            Deed { action: action.into(), target_id: target.to_string(), changed, actor: actor.unwrap_or_default() };
        let insert = "INSERT INTO audit (org, org_id, created_at, entry)
            VALUES (?1, (SELECT id FROM orgs WHERE key = ?1), ?2, ?3)";
        self.sql.defer(insert, &params![org, self.now, &to_json(&deed)?])
    }
}

/// The names of those that differ.
pub(crate) fn changed<const N: usize>(members: [(&'static str, bool); N]) -> impl Iterator<Item = &'static str> {
    members.into_iter().filter_map(|(name, differs)| differs.then_some(name))
}
