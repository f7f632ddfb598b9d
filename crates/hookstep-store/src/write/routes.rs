//! Each organisation's routes in memory, good for as long as its `routes_version` stands.

use crate::engine::sql::{Row, SqlExt, params};
use crate::error::Result;
use crate::tx::Tx;
use crate::tx::damage::pass_over;
use crate::tx::page::listed;
use hookstep_core::id::OrgKey;
use hookstep_core::routes::Routes;
use quick_cache::{Weighter, unsync::Cache};
use std::sync::Arc;

/// Organisations and patterns together.
const MAX_CACHED: u64 = 200_000;

type Versioned = (i64, Arc<Routes>);

pub(super) struct RouteCache(Cache<OrgKey, Versioned, ByPatterns>);

#[derive(Clone)]
struct ByPatterns;

impl Weighter<OrgKey, Versioned> for ByPatterns {
    /// Capped, since routes that are too heavy to be kept would be read again for every commit.
    fn weight(&self, _: &OrgKey, (_, routes): &Versioned) -> u64 {
        (1 + routes.size() as u64).min(MAX_CACHED / 4)
    }
}

impl Default for RouteCache {
    fn default() -> Self {
        Self(Cache::with_weighter(MAX_CACHED, ByPatterns))
    }
}

impl RouteCache {
    pub(super) fn get(&mut self, tx: &mut Tx<'_>, org: OrgKey, version: i64) -> Result<Arc<Routes>> {
        if let Some((_, routes)) = self.0.get(&org).filter(|(cached, _)| *cached == version) {
            return Ok(routes.clone());
        }
        let mut routes = Routes::default();
        let select = "SELECT key, patterns, filter FROM webhooks WHERE org = ?1";
        let read = |row: &mut Row<'_>| Ok((row.get()?, row.parse()?, row.json()?));
        let rows = tx.sql.all(select, &params![org], |row| Ok(listed("webhooks", row, read)?.1))?;
        for (webhook, patterns, filter) in pass_over(rows) {
            routes.add(webhook, &patterns, filter);
        }
        let routes = Arc::new(routes);
        self.0.insert(org, (version, routes.clone()));
        Ok(routes)
    }
}
