//! Sources: the addresses at which other companies' webhooks are taken.

use crate::access::rotating::Rotating;
use crate::engine::cipher::Cipher;
use crate::engine::sql::{Durability, Row, SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::audit::changed;
use crate::tx::change::Change;
use crate::tx::idempotency::IdempotencyKey;
use crate::tx::page::{List, Page, Paging, listed};
use crate::tx::store::Store;
use crate::tx::{Tx, to_json};
use hookstep_core::id::{OrgId, OrgKey, SourceId};
use hookstep_core::provider::{Place, Recipe};
use hookstep_core::{options::SigningScheme, time::Timestamp};
use std::time::Duration;

const MAX_PER_ORG: usize = 100;
pub(super) const COLUMNS: &str =
    "key, org, id, (SELECT id FROM orgs WHERE key = sources.org), token, name, recipe, secrets,
    created_at, updated_at, last_accepted_at, refusals, last_refused_at, last_refusal";

#[derive(Clone)]
pub struct Source {
    pub key: i64,
    pub org: OrgKey,
    pub id: SourceId,
    pub org_id: OrgId,
    /// The end of its URL.
    pub token: String,
    pub name: String,
    pub recipe: Recipe,
    /// As the provider showed them.
    pub secrets: Rotating<String>,
    pub previous_secret_expires_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub traffic: Traffic,
}

/// What has come to a source.
#[derive(Clone, Default)]
pub struct Traffic {
    pub last_accepted_at: Option<Timestamp>,
    pub refusals: i64,
    /// Its time and its cause.
    pub last_refusal: Option<(Timestamp, String)>,
}

pub struct NewSource {
    pub name: String,
    pub recipe: Recipe,
    pub secret: Option<String>,
}

/// `None` leaves a part as it is.
#[derive(Default)]
pub struct SourcePatch {
    pub name: Option<String>,
    /// With how long the previous one stays valid.
    pub secret: Option<(String, Duration)>,
    pub signing: Option<SigningScheme>,
    pub id_from: Option<Option<Place>>,
    pub type_from: Option<Option<Place>>,
}

impl Source {
    pub(super) fn read(row: &mut Row<'_>, cipher: &Cipher, now: Timestamp) -> Result<Self> {
        let (key, org, id, org_id, token, name, recipe) =
            (row.get()?, row.get()?, row.parse()?, row.get()?, row.get()?, row.get()?, row.json()?);
        let secrets = Rotating::open(&row.get::<Vec<u8>>()?, cipher)?;
        Ok(Self {
            key,
            org,
            id,
            org_id,
            token,
            name,
            recipe,
            previous_secret_expires_at: secrets.previous_expires_at().filter(|&at| at > now),
            secrets,
            created_at: row.get()?,
            updated_at: row.get()?,
            traffic: Traffic {
                last_accepted_at: row.get_optional()?,
                refusals: row.get()?,
                last_refusal: row.get_optional()?.zip(row.get_optional()?),
            },
        })
    }
}

/// Refuses parts that cannot go together.
fn check(recipe: Recipe, secrets: &Rotating<String>) -> Result<Recipe> {
    let recipe = recipe.checked().map_err(|invalid| Error::Invalid(invalid.0))?;
    match secrets.present().map(|secret| recipe.verifier(secret)) {
        Some(Err(cause)) => Err(Error::Invalid(format!("secret: {cause}"))),
        _ => Ok(recipe),
    }
}

impl Store {
    pub async fn create_source<T: Send + 'static>(
        &self,
        org: OrgKey,
        NewSource { name, recipe, secret }: NewSource,
        once: Option<IdempotencyKey<T>>,
        shown: impl FnOnce(Source) -> T + Send + 'static,
    ) -> Result<T> {
        self.change(org, once, move |tx| {
            let (id, secrets) = (SourceId(rand::random()), secret.map_or_else(Rotating::none, Rotating::only));
            let (recipe, token) = (check(recipe, &secrets)?, format!("{:032x}", rand::random::<u128>()));
            if tx.count::<usize>("SELECT count(*) FROM sources WHERE org = ?1", &params![org])? >= MAX_PER_ORG {
                return Err(Error::Conflict(format!(
                    "the organisation has its {MAX_PER_ORG} sources; delete one first"
                )));
            }
            tx.check_source_name_is_free(org, &name)?;
            tx.sql.execute(
                "INSERT INTO sources (org, id, token, name, recipe, secrets, created_at, updated_at)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7)",
                &params![
                    org,
                    &id.to_string(),
                    &token,
                    &name,
                    &to_json(&recipe)?,
                    secrets.seal(tx.cipher)?.as_slice(),
                    tx.now
                ],
            )?;
            tx.audit(org, "source.created", id)?;
            tx.source(org, id).map(shown)
        })
        .await
    }

    pub async fn source(&self, org: OrgKey, id: SourceId) -> Result<Source> {
        self.read_for(org, move |tx| tx.source(org, id)).await
    }

    pub async fn sources(&self, org: OrgKey, paging: Paging) -> Result<Page<Source>> {
        let select = format!("SELECT {COLUMNS} FROM sources WHERE org = ?1 AND key > ?2 ORDER BY key LIMIT ?3");
        let asked = params![org, paging.after(List::Sources)?.unwrap_or(0), paging.fetch()];
        let read = self.read_for(org, move |tx| {
            let (cipher, now) = (tx.cipher, tx.now);
            tx.sql.all(&select, &asked, |row| listed("sources", row, |row| Source::read(row, cipher, now)))
        });
        Ok(paging.page(List::Sources, read.await?))
    }

    pub async fn update_source(&self, org: OrgKey, id: SourceId, patch: SourcePatch) -> Result<Source> {
        self.change(org, None, move |tx| {
            let Source { key, name, recipe, mut secrets, .. } = tx.source(org, id)?;
            let new_name = patch.name.filter(|new| *new != name);
            let members = changed([
                ("name", new_name.is_some()),
                ("secret", patch.secret.is_some()),
                ("signing", patch.signing.is_some()),
                ("id_from", patch.id_from.is_some()),
                ("type_from", patch.type_from.is_some()),
            ]);
            new_name.iter().try_for_each(|name| tx.check_source_name_is_free(org, name))?;
            patch.secret.into_iter().try_for_each(|(secret, overlap)| secrets.rotate(secret, overlap, tx.now))?;
            let recipe = Recipe {
                provider: recipe.provider,
                signing: patch.signing.or(recipe.signing),
                id_from: patch.id_from.unwrap_or(recipe.id_from),
                type_from: patch.type_from.unwrap_or(recipe.type_from),
            };
            tx.sql.execute(
                "UPDATE sources SET name = ?2, recipe = ?3, secrets = ?4, updated_at = ?5 WHERE key = ?1",
                &params![
                    key,
                    &new_name.unwrap_or(name),
                    &to_json(&check(recipe, &secrets)?)?,
                    secrets.seal(tx.cipher)?.as_slice(),
                    tx.now
                ],
            )?;
            tx.changes.push(Change::Access);
            tx.audit_members(org, "source.updated", id, members)?;
            tx.source(org, id)
        })
        .await
    }

    /// Its events stay.
    pub async fn delete_source(&self, org: OrgKey, id: SourceId) -> Result<()> {
        self.change(org, None, move |tx| {
            if !tx.exists(
                "DELETE FROM sources WHERE org = ?1 AND id = ?2 RETURNING key",
                &params![org, &id.to_string()],
            )? {
                return Err(Error::NotFound("source"));
            }
            tx.changes.push(Change::Access);
            tx.audit(org, "source.deleted", id)
        })
        .await
    }

    /// Adds to what is stored. The keys must be in order, which is that in which servers lock their rows.
    pub async fn add_traffic(&self, traffic: Vec<(i64, Traffic)>) -> Result<()> {
        const SET: &str = "refusals = refusals + ?3,
            last_accepted_at = CASE WHEN ?2 > coalesce(last_accepted_at, 0) THEN ?2 ELSE last_accepted_at END,
            last_refusal = CASE WHEN ?4 > coalesce(last_refused_at, 0) THEN ?5 ELSE last_refusal END,
            last_refused_at = CASE WHEN ?4 > coalesce(last_refused_at, 0) THEN ?4 ELSE last_refused_at END";
        self.write(Durability::Written, move |tx| {
            let rows = traffic.iter().map(|(key, traffic)| {
                let (refused_at, cause) =
                    traffic.last_refusal.as_ref().map(|(at, cause)| (*at, cause.as_str())).unzip();
                params![*key, traffic.last_accepted_at, traffic.refusals, refused_at, cause]
            });
            tx.sql.update_each("sources", SET, "key = ?1", rows)
        })
        .await
    }
}

impl Tx<'_> {
    fn source(&mut self, org: OrgKey, id: SourceId) -> Result<Source> {
        let (select, cipher, now) =
            (format!("SELECT {COLUMNS} FROM sources WHERE org = ?1 AND id = ?2"), self.cipher, self.now);
        self.sql
            .one(&select, &params![org, &id.to_string()], |row| Source::read(row, cipher, now))?
            .ok_or(Error::NotFound("source"))
    }

    /// Two with one name would mix their events.
    fn check_source_name_is_free(&mut self, org: OrgKey, name: &str) -> Result<()> {
        if self.exists("SELECT key FROM sources WHERE org = ?1 AND name = ?2", &params![org, name])? {
            return Err(Error::Conflict(format!("name: `{name}` is taken by another source")));
        }
        Ok(())
    }
}
