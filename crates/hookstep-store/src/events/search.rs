//! Finding an organisation's events by time, type and object, in the indexes and in the rows that they do not hold yet.

use crate::engine::Watermark;
use crate::engine::sql::{Row, SqlExt, params};
use crate::error::Result;
use crate::events::shared::EventKey;
use crate::tx::page::Order;
use crate::tx::{NO_ORG, Tx};
use hookstep_core::{event::EventType, id::OrgKey, pattern::Patterns, time::Timestamp};

/// The first `limit` matching events that are later than `after` and not later than `through`.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub org: OrgKey,
    pub types: Option<&'a Patterns>,
    pub after: Timestamp,
    pub through: Timestamp,
    pub order: Order,
    pub limit: usize,
}

impl Search<'_> {
    /// Of every type, oldest first.
    pub(crate) fn all(org: OrgKey, after: Timestamp, through: Timestamp, limit: usize) -> Self {
        Self { org, types: None, after, through, order: Order::OldestFirst, limit }
    }

    /// Adds to what was found. Once that is enough, the search narrows to what could still displace some of it.
    fn merge(&mut self, found: &mut Vec<Timestamp>, more: Vec<Timestamp>) {
        found.extend(more);
        found.sort_by(|a, b| if self.order == Order::OldestFirst { a.cmp(b) } else { b.cmp(a) });
        found.truncate(self.limit);
        match (found.get(self.limit - 1), self.order) {
            (Some(&last), Order::OldestFirst) => self.through = last,
            (Some(&last), Order::NewestFirst) => self.after = last,
            (None, _) => {}
        }
    }
}

impl Tx<'_> {
    pub(crate) fn event_times(&mut self, mut search: Search<'_>) -> Result<Vec<Timestamp>> {
        let (indexed, mut found) = (self.sql.watermark()?.event, Vec::new());
        if search.after < search.through.min(indexed) {
            // One walk for each matching type, so that a rare type costs no more than a common one.
            let types = match search.types {
                Some(patterns) => {
                    self.indexed_types(search.org)?.into_iter().filter(|t| patterns.matches(t)).map(Some).collect()
                }
                None => vec![None],
            };
            for event_type in types {
                let times = self.indexed_times(&search, event_type.as_ref())?;
                search.merge(&mut found, times);
            }
        }
        if search.after.max(indexed) < search.through {
            let times = self.unindexed_times(&Search { after: search.after.max(indexed), ..search })?;
            search.merge(&mut found, times);
        }
        Ok(found)
    }

    /// Those about objects with this id, whatever their types. With [`NO_ORG`], of every organisation that exists.
    pub(crate) fn events_about(&mut self, id: &str, search: Search<'_>) -> Result<Vec<EventKey>> {
        let Search { org, after, through, order, limit, .. } = search;
        let Watermark { event: indexed, objects_missing_through, .. } = self.sql.watermark()?;
        let (of_org, time) = match org {
            NO_ORG => ("(SELECT org FROM feeds f WHERE f.org = e.org) > ?2", "created_at + 0"),
            _ => ("org = ?2", "created_at"),
        };
        let mut found = Vec::new();
        for (source, time, after, through) in [
            ("events", "created_at", after, through.min(objects_missing_through)),
            ("events_by_object", time, after.max(objects_missing_through), through),
            ("events", "created_at", after.max(indexed), through),
        ] {
            if after < through {
                let select = format!(
                    "SELECT org, created_at FROM {source} e WHERE object_id = ?1 AND {of_org}
                     AND {time} > ?3 AND {time} <= ?4 ORDER BY {time} {} LIMIT ?5",
                    order.sql()
                );
                let asked = params![id, org, after, through, limit];
                found.extend(self.sql.all(&select, &asked, |row| Ok((row.get()?, row.get()?)))?);
            }
        }
        found.sort_by(|(_, a): &EventKey, (_, b)| if order == Order::OldestFirst { a.cmp(b) } else { b.cmp(a) });
        found.truncate(limit);
        Ok(found)
    }

    pub(crate) fn last_event_at(&mut self, org: OrgKey) -> Result<Timestamp> {
        self.count("SELECT last_event_at FROM feeds WHERE org = ?1", &params![org])
    }

    fn indexed_times(&mut self, search: &Search<'_>, event_type: Option<&EventType>) -> Result<Vec<Timestamp>> {
        let Search { org, after, through, order, limit, .. } = *search;
        let direction = order.sql();
        let Some(event_type) = event_type else {
            let select = format!(
                "SELECT created_at FROM events_by_org WHERE org = ?1 AND created_at > ?2 AND created_at <= ?3
                 ORDER BY created_at {direction} LIMIT ?4"
            );
            return self.sql.all(&select, &params![org, after, through, limit], |row| row.get());
        };
        // Asked for `type = ?2`, PostgreSQL may walk an index by time and hope to meet the type soon. Only the index by
        // type has this order, but it cannot end the walk at an instant.
        let (range, start) = match order {
            Order::OldestFirst => ("(type, created_at) > (?2, ?3) AND type <= ?2", after),
            Order::NewestFirst => ("(type, created_at) <= (?2, ?3) AND type >= ?2", through),
        };
        let select = format!(
            "SELECT created_at FROM events_by_type WHERE org = ?1 AND {range}
             ORDER BY type {direction}, created_at {direction} LIMIT ?4"
        );
        let mut times = self.sql.all(&select, &params![org, event_type.as_str(), start, limit], |row| row.get())?;
        times.retain(|&at| after < at && at <= through);
        Ok(times)
    }

    fn unindexed_times(&mut self, search: &Search<'_>) -> Result<Vec<Timestamp>> {
        let select = "SELECT created_at, type FROM events WHERE org = ?1 AND created_at > ?2 AND created_at <= ?3";
        // An event whose type cannot be read might match, and whoever reads it next names the damage.
        let matches =
            |row: &mut Row<'_>| search.types.is_none_or(|types| row.parse().ok().is_none_or(|t| types.matches(&t)));
        let events = self
            .sql
            .all(select, &params![search.org, search.after, search.through], |row| Ok((row.get()?, matches(row))))?;
        Ok(events.into_iter().filter_map(|(at, matches)| matches.then_some(at)).collect())
    }

    /// Hops from each type to the next, where `DISTINCT` would read every event.
    fn indexed_types(&mut self, org: OrgKey) -> Result<Vec<EventType>> {
        const SELECT: &str = "WITH RECURSIVE types (name) AS (
                SELECT min(type) FROM events_by_type WHERE org = ?1
                UNION ALL
                SELECT (SELECT min(type) FROM events_by_type WHERE org = ?1 AND type > name) FROM types
                WHERE name IS NOT NULL
            ) SELECT name FROM types WHERE name IS NOT NULL";
        Ok(self.sql.all(SELECT, &params![org], |row| Ok(row.parse().ok()))?.into_iter().flatten().collect())
    }
}
