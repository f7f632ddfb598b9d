//! How much a change would affect, for whoever is asked to confirm it.

use crate::engine::sql::{SqlExt, params};
use crate::error::Result;
use crate::events::search::Search;
use crate::tx::page::Order;
use crate::tx::store::Store;
use hookstep_core::id::{OrgKey, WebhookId};
use hookstep_core::line::Revival;
use hookstep_core::{event::EventType, pattern::Patterns, time::Timestamp};

/// A count of rows, which stops where it would get slow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Exactly(usize),
    MoreThan(usize),
}

impl Count {
    const MOST: usize = 10_000;
    /// How many rows to ask for.
    pub(crate) const FETCH: usize = Self::MOST + 1;

    pub(crate) fn of<T>(rows: &[T]) -> Self {
        if rows.len() > Self::MOST { Self::MoreThan(Self::MOST) } else { Self::Exactly(rows.len()) }
    }

    pub fn is_zero(self) -> bool {
        self == Self::Exactly(0)
    }
}

/// What goes with an organisation.
pub struct OrgContents {
    pub webhooks: usize,
    pub pending: usize,
    pub api_keys: usize,
    pub events: Count,
}

impl Store {
    pub async fn org_contents(&self, org: OrgKey) -> Result<OrgContents> {
        const PENDING: &str = "SELECT CAST(coalesce(sum(l.pending + l.parked), 0) AS BIGINT)
            FROM webhooks w JOIN lines l ON l.webhook = w.key WHERE w.org = ?1";
        self.read_for(org, move |tx| {
            Ok(OrgContents {
                webhooks: tx.count("SELECT count(*) FROM webhooks WHERE org = ?1", &params![org])?,
                pending: tx.count(PENDING, &params![org])?,
                api_keys: tx.count("SELECT count(*) FROM api_keys WHERE org = ?1", &params![org])?,
                events: Count::of(&tx.event_times(Search::all(
                    org,
                    Timestamp::default(),
                    Timestamp::MAX,
                    Count::FETCH,
                ))?),
            })
        })
        .await
    }

    /// The webhooks of all organisations whose patterns match.
    pub async fn count_subscribers(&self, event_type: EventType) -> Result<usize> {
        self.read(move |tx| {
            let matches = tx.sql.all("SELECT patterns FROM webhooks", &[], |row| {
                Ok(row.parse::<Patterns>().is_ok_and(|patterns| patterns.matches(&event_type)))
            });
            Ok(matches?.into_iter().filter(|&matches| matches).count())
        })
        .await
    }

    /// A line's pending deliveries up to and including a position.
    pub async fn count_pending(&self, org: OrgKey, id: WebhookId, through: i64) -> Result<Count> {
        self.read_for(org, move |tx| {
            let state = tx.line_of(org, id)?;
            let positions = state.line.head..=through.min(state.line.next_position - 1);
            if !state.line.has_gaps() && state.line.parked == 0 {
                return Ok(Count::Exactly(positions.count()));
            }
            Ok(Count::of(&tx.pending_within(
                (state.webhook, &state.line),
                through,
                Order::OldestFirst,
                Count::FETCH,
            )?))
        })
        .await
    }

    /// The exhausted deliveries that a resume would put back.
    pub async fn count_revived(&self, org: OrgKey, id: WebhookId, revival: Revival) -> Result<Count> {
        self.read_for(org, move |tx| {
            let state = tx.line_of(org, id)?;
            let Some(from) = state.line.revives_from(revival) else { return Ok(Count::Exactly(0)) };
            let exhausted = tx.exhausted(state.webhook, from, Count::FETCH)?;
            match Count::of(&exhausted) {
                Count::Exactly(_) => Ok(Count::Exactly(tx.still_owed(&exhausted, revival)?.len())),
                more => Ok(more),
            }
        })
        .await
    }
}
