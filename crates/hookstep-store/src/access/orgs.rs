//! Organisations.

use crate::access::lookups;
use crate::engine::sql::{Row, SqlExt, Value, params};
use crate::error::{Error, Result};
use crate::lines::Lines;
use crate::tx::audit::changed;
use crate::tx::change::Change;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::page::{List, Page, Paging, listed};
use crate::tx::seek::{Seek, Step};
use crate::tx::store::Store;
use crate::tx::{NO_ORG, Tx, to_json};
use hookstep_core::id::{EventId, MAX_SAFE_INTEGER, OrgId, OrgKey, OrgRef, Slug, WebhookId, WebhookKey};
use hookstep_core::metadata::Metadata;
use hookstep_core::publish_rate::PublishRateLimit;
use hookstep_core::{line::Line, time::Timestamp};
use ipnet::IpNet;
use std::fmt::Display;

pub(super) const COLUMNS: &str =
    "key, id, name, slug, svix_id, metadata, admin_emails, allowed_networks, publish_rate_limit,
    created_at, coalesce(updated_at, created_at)";
const SEARCH_ORGS: usize = 4096;

/// A tenant: one of the application's customers.
#[derive(Clone, Debug)]
pub struct Org {
    pub key: OrgKey,
    pub id: OrgId,
    pub name: String,
    pub slug: Option<Slug>,
    /// What Svix called it, if it was imported.
    pub svix_id: Option<Slug>,
    pub metadata: Metadata,
    pub admin_emails: Vec<String>,
    /// Ranges that its webhooks may deliver to although they are not public.
    pub allowed_networks: Vec<IpNet>,
    pub publish_rate_limit: Option<PublishRateLimit>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Default)]
pub struct NewOrg {
    pub id: Option<OrgId>,
    pub name: String,
    pub slug: Option<Slug>,
    pub svix_id: Option<Slug>,
    pub metadata: Metadata,
    pub admin_emails: Vec<String>,
    pub allowed_networks: Vec<IpNet>,
    pub publish_rate_limit: Option<PublishRateLimit>,
}

/// `None` leaves a part as it is.
#[derive(Default)]
pub struct OrgPatch {
    pub name: Option<String>,
    pub slug: Option<Option<Slug>>,
    pub metadata: Option<Metadata>,
    pub admin_emails: Option<Vec<String>>,
    pub allowed_networks: Option<Vec<IpNet>>,
    pub publish_rate_limit: Option<Option<PublishRateLimit>>,
}

impl Org {
    pub(super) fn read(row: &mut Row<'_>) -> Result<Self> {
        Ok(Self {
            key: row.get()?,
            id: row.get()?,
            name: row.get()?,
            slug: row.parse_optional()?,
            svix_id: row.parse_optional()?,
            metadata: row.json()?,
            admin_emails: row.json()?,
            allowed_networks: row.json()?,
            publish_rate_limit: row.json()?,
            created_at: row.get()?,
            updated_at: row.get()?,
        })
    }

    fn is_called(&self, lower_case: &str) -> bool {
        self.name.to_lowercase().contains(lower_case)
            || self.slug.as_ref().is_some_and(|slug| slug.as_str().to_lowercase().contains(lower_case))
    }

    pub fn is(&self, name: &OrgRef) -> bool {
        match name {
            OrgRef::Id(id) | OrgRef::Digits(id, _) => self.id == *id,
            OrgRef::Slug(slug) => self.slug.as_ref() == Some(slug),
        }
    }
}

fn taken(field: &str, name: impl Display) -> Error {
    Error::Conflict(format!("{field}: `{name}` is taken by another organisation"))
}

impl Store {
    pub async fn create_org(&self, new: NewOrg, once: Option<IdempotencyKey<Org>>) -> Result<Org> {
        self.change(NO_ORG, once, |tx| {
            let org = tx.insert_org(new)?;
            tx.audit(org.key, "org.created", org.id.0).map(|()| org)
        })
        .await
    }

    pub async fn org(&self, name: OrgRef) -> Result<Org> {
        self.read(move |tx| lookups::orgs(tx, std::slice::from_ref(&name))?.pop().ok_or(Error::UnknownOrg(name))?).await
    }

    pub async fn org_with_svix_id(&self, id: Slug) -> Result<Org> {
        self.read(move |tx| tx.org_by("svix_id", id.as_str().into())?.ok_or(Error::NotFound("organisation"))).await
    }

    /// The organisation of calls that name none: that of the first start, while there is no other. Any other is some
    /// customer's, even if it is the last one left or has taken the id 1.
    pub async fn implied_org(&self) -> Result<Option<Org>> {
        // Keys rise, so the first is the newest only while it is alone.
        let select = format!("SELECT {COLUMNS} FROM orgs WHERE key = (SELECT max(key) FROM orgs) AND is_first = 1");
        self.read(move |tx| tx.sql.one(&select, &[], Org::read)).await
    }

    /// All of them, or those whose name or slug holds a text, in any letter case.
    pub async fn orgs(&self, part: Option<String>, paging: Paging) -> Result<Page<Org>> {
        let mut after = paging.after(List::Orgs)?.unwrap_or(0);
        // The engines know the cases of different letters, so neither is asked.
        let part = part.map(|part| part.trim().to_lowercase());
        let step = if part.is_some() { SEARCH_ORGS } else { paging.fetch() };
        let select = format!("SELECT {COLUMNS} FROM orgs WHERE key > ?1 ORDER BY key LIMIT ?2");
        self.read_for(NO_ORG, move |tx| {
            let mut found = Vec::new();
            loop {
                let mut some = tx.sql.all(&select, &params![after, step], |row| listed("orgs", row, Org::read))?;
                let last = some.get(step - 1).map(|&(key, _)| key);
                some.retain(|(_, org)| {
                    part.as_ref().is_none_or(|part| org.as_ref().is_ok_and(|org| org.is_called(part)))
                });
                found.extend(some);
                match last {
                    Some(last) if found.len() < paging.fetch() => after = last,
                    _ => return Ok(paging.page(List::Orgs, found)),
                }
            }
        })
        .await
    }

    /// In the order in which they were made.
    pub async fn seek_orgs(&self, seek: Seek) -> Result<Step<Org>> {
        let select = format!("SELECT {COLUMNS} FROM orgs WHERE {}", seek.clause("key"));
        self.read_for(NO_ORG, move |tx| {
            let rows = tx.sql.all(&select, &params![seek.start(), seek.limit], |row| listed("orgs", row, Org::read))?;
            let found = rows.len();
            Ok(seek.step(rows, found))
        })
        .await
    }

    /// Whose a webhook is, if it exists.
    pub async fn org_of_webhook(&self, id: WebhookId) -> Result<OrgId> {
        let select = "SELECT (SELECT id FROM orgs WHERE key = w.org) FROM webhooks w WHERE id = ?1";
        let found = self.read_for(NO_ORG, move |tx| tx.sql.one(select, &params![&id.to_string()], |row| row.get()));
        found.await?.ok_or(Error::NotFound("webhook"))
    }

    pub async fn org_of_event(&self, id: EventId) -> Result<OrgId> {
        let select =
            "SELECT (SELECT id FROM orgs WHERE key = e.org) FROM events e WHERE created_at = ?1 AND nonce = ?2";
        let asked = params![id.created_at(), id.nonce()];
        let found = self.read_for(NO_ORG, move |tx| tx.sql.one(select, &asked, |row| row.get_optional()));
        found.await?.flatten().ok_or(Error::NotFound("event"))
    }

    pub async fn update_org(&self, org: OrgKey, patch: OrgPatch) -> Result<Org> {
        self.change(org, None, move |tx| {
            let old = tx.org(org)?;
            let slug = patch.slug.unwrap_or_else(|| old.slug.clone());
            if slug != old.slug {
                tx.check_org_name_is_free("slug", slug.as_ref())?;
            }
            tx.sql.execute(
                "UPDATE orgs SET name = ?2, slug = ?3, metadata = ?4, admin_emails = ?5, allowed_networks = ?6,
                 publish_rate_limit = ?7, updated_at = ?8 WHERE key = ?1",
                &params![
                    org,
                    patch.name.as_ref().unwrap_or(&old.name),
                    slug.as_ref().map(Slug::as_str),
                    &to_json(patch.metadata.as_ref().unwrap_or(&old.metadata))?,
                    &to_json(patch.admin_emails.as_ref().unwrap_or(&old.admin_emails))?,
                    &to_json(patch.allowed_networks.as_ref().unwrap_or(&old.allowed_networks))?,
                    &to_json(patch.publish_rate_limit.as_ref().unwrap_or(&old.publish_rate_limit))?,
                    tx.now,
                ],
            )?;
            if patch.allowed_networks.is_some() || slug != old.slug {
                tx.revise_lines(org)?;
            }
            tx.changes.push(Change::Access);
            let new = tx.org(org)?;
            let changed = changed([
                ("name", new.name != old.name),
                ("slug", new.slug != old.slug),
                ("metadata", new.metadata != old.metadata),
                ("admin_emails", new.admin_emails != old.admin_emails),
                ("allowed_networks", new.allowed_networks != old.allowed_networks),
                ("publish_rate_limit", new.publish_rate_limit != old.publish_rate_limit),
            ]);
            tx.audit_members(org, "org.updated", new.id.0, changed).map(|()| new)
        })
        .await
    }
}

impl Tx<'_> {
    pub(crate) fn org(&mut self, key: OrgKey) -> Result<Org> {
        self.org_by("key", key.into())?.ok_or(Error::NotFound("organisation"))
    }

    pub(crate) fn webhook_keys(&mut self, org: OrgKey) -> Result<Vec<WebhookKey>> {
        self.sql.all("SELECT key FROM webhooks WHERE org = ?1", &params![org], |row| row.get())
    }

    /// Makes each of the organisation's lines read again how it sends.
    fn revise_lines(&mut self, org: OrgKey) -> Result<()> {
        let (webhooks, mut lines) = (self.webhook_keys(org)?, Lines::default());
        lines.load(self, webhooks)?;
        lines.iter_mut().for_each(Line::revise);
        lines.save(self)
    }

    fn org_by(&mut self, column: &str, value: Value<'_>) -> Result<Option<Org>> {
        self.sql.one(&format!("SELECT {COLUMNS} FROM orgs WHERE {column} = ?1"), &[value], Org::read)
    }

    fn check_org_name_is_free(&mut self, column: &str, name: Option<&Slug>) -> Result<()> {
        match name {
            Some(name) if self.org_by(column, name.as_str().into())?.is_some() => Err(taken(column, name)),
            _ => Ok(()),
        }
    }

    pub(crate) fn insert_org(&mut self, new: NewOrg) -> Result<Org> {
        let id = new.id.map_or_else(|| self.unused_org_id(), Ok)?;
        if self.org_by("id", id.into())?.is_some() {
            return Err(taken("id", id.0));
        }
        self.check_org_name_is_free("slug", new.slug.as_ref())?;
        self.check_org_name_is_free("svix_id", new.svix_id.as_ref())?;
        let is_first = self.exists("SELECT next FROM org_ids WHERE next = 1", &[])?;
        // Generated ids pass over chosen ones too, but not over one so high that it would leave none to generate.
        if new.id.is_none() || id.0 < MAX_SAFE_INTEGER / 2 {
            self.sql.execute("UPDATE org_ids SET next = ?1 WHERE next < ?1", &params![id.0 + 1])?;
        }
        let key = self.sql.one(
            "INSERT INTO orgs (id, slug, name, admin_emails, allowed_networks, created_at, is_first, publish_rate_limit,
             svix_id, metadata) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) RETURNING key",
            &params![
                id,
                new.slug.as_ref().map(Slug::as_str),
                &new.name,
                &to_json(&new.admin_emails)?,
                &to_json(&new.allowed_networks)?,
                self.now,
                is_first,
                &to_json(&new.publish_rate_limit)?,
                new.svix_id.as_ref().map(Slug::as_str),
                &to_json(&new.metadata)?,
            ],
            |row| row.get::<OrgKey>(),
        )?;
        let key = key.ok_or_else(|| Error::damaged("organisation"))?;
        self.sql.execute("INSERT INTO feeds (org) VALUES (?1)", &params![key])?;
        self.changes.push(Change::NewOrg);
        // Servers may remember these digits as another organisation's id, and must now refuse them.
        if let Some(Ok(OrgRef::Digits(id, _))) = new.slug.map(|slug| slug.as_str().parse())
            && self.org_by("id", id.into())?.is_some()
        {
            self.changes.push(Change::Access);
        }
        self.org(key)
    }

    fn unused_org_id(&mut self) -> Result<OrgId> {
        let mut id = self.sql.one("SELECT next FROM org_ids", &[], |row| row.get())?.unwrap_or(OrgId(1));
        while self.org_by("id", id.into())?.is_some() {
            id.0 += 1;
        }
        Ok(id)
    }
}
