//! Each organisation's routes in memory. A commit checks their version against the feed's.

use crate::engine::sql::{Row, SqlExt, params};
use crate::error::{Error, Result};
use crate::tx::Tx;
use crate::tx::damage::pass_over;
use crate::tx::loader::Loader;
use crate::tx::page::listed;
use crate::tx::store::Store;
use hookstep_core::id::OrgKey;
use hookstep_core::routes::Routes;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use std::sync::Arc;

/// Organisations and patterns together.
const MAX_CACHED: u64 = 200_000;
/// An organisation with more webhooks is read by itself, since each may have 128 KiB of patterns and filter.
const FEW_WEBHOOKS: usize = 16;

pub(super) type Versioned = (i64, Arc<Routes>);

pub(super) struct RouteCache {
    store: Store,
    known: Cache<OrgKey, Versioned, ByPatterns>,
    few: Loader<OrgKey, Option<Versioned>>,
}

#[derive(Clone)]
struct ByPatterns;

impl Weighter<OrgKey, Versioned> for ByPatterns {
    /// Capped, since routes that are too heavy to be kept would be read again for every publish.
    fn weight(&self, _: &OrgKey, (_, routes): &Versioned) -> u64 {
        (1 + routes.size() as u64).min(MAX_CACHED / 4)
    }
}

impl RouteCache {
    pub(super) fn new(store: &Store) -> Self {
        // One shard, since each has only its part of the weight.
        let options =
            OptionsBuilder::new().shards(1).estimated_items_capacity(1024).weight_capacity(MAX_CACHED).build();
        let known = options.map_or_else(
            |_| Cache::with_weighter(1024, MAX_CACHED, ByPatterns),
            |options| {
                Cache::with_options(options, ByPatterns, DefaultHashBuilder::default(), DefaultLifecycle::default())
            },
        );
        Self { store: store.clone(), known, few: Loader::new(store, |tx, orgs| read(tx, orgs, FEW_WEBHOOKS)) }
    }

    /// They may be out of date.
    pub(super) async fn get(&self, org: OrgKey) -> Result<Versioned> {
        if let Some(known) = self.known.get(&org) {
            return Ok(known);
        }
        let load = async {
            match self.few.load(org, org).await {
                Ok(Some(routes)) => Ok(routes),
                Ok(None) | Err(Error::Damaged(_)) => self.store.read_for(org, move |tx| read_all(tx, org)).await,
                Err(error) => Err(error),
            }
        };
        Box::pin(self.known.get_or_insert_async(&org, load)).await
    }

    pub(super) fn at(&self, org: OrgKey, version: i64) -> Option<Arc<Routes>> {
        self.known.get(&org).filter(|(known, _)| *known == version).map(|(_, routes)| routes)
    }

    pub(super) fn keep(&self, org: OrgKey, routes: Versioned) {
        self.known.insert(org, routes);
    }

    pub(super) fn forget(&self, org: OrgKey, version: i64) {
        self.known.remove_if(&org, |(known, _)| *known == version);
    }
}

pub(super) fn read_all(tx: &mut Tx<'_>, org: OrgKey) -> Result<Versioned> {
    read(tx, &[org], usize::MAX)?.pop().flatten().ok_or(Error::NotFound("organisation"))
}

/// `None` for one that is deleted, or has as many webhooks as the limit.
fn read(tx: &mut Tx<'_>, orgs: &[OrgKey], limit: usize) -> Result<Vec<Option<Versioned>>> {
    const SELECT: &str = "SELECT ?3, f.routes_version, CAST(CASE WHEN w.key IS NULL THEN 0 ELSE 1 END AS BIGINT),
        w.key, w.patterns, w.filter, w.channels FROM feeds f LEFT JOIN webhooks w ON w.org = f.org WHERE f.org = ?1 LIMIT ?2";
    let mut found = Vec::from_iter(orgs.iter().map(|_| (None, Vec::new())));
    let asked = orgs.iter().enumerate().map(|(index, &org)| params![org, limit, index]);
    tx.sql.query_each(SELECT, asked, |row| {
        let (version, webhooks) = found.get_mut(row.get::<usize>()?).ok_or_else(|| Error::damaged("feed"))?;
        *version = Some(row.get()?);
        if row.get()? {
            webhooks.push(
                listed("webhooks", row, |row: &mut Row<'_>| Ok((row.get()?, row.parse()?, row.json()?, row.json()?)))?
                    .1,
            );
        }
        Ok(())
    })?;
    let build = |(version, webhooks): (Option<i64>, Vec<_>)| {
        let (version, mut routes) = (version.filter(|_| webhooks.len() < limit)?, Routes::default());
        for (webhook, patterns, filter, channels) in pass_over(webhooks) {
            routes.add(webhook, &patterns, filter, channels);
        }
        Some((version, Arc::new(routes)))
    };
    Ok(found.into_iter().map(build).collect())
}
