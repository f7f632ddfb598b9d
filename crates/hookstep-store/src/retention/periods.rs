//! The periods of retention. The store remembers them, so that a start which forgets one deletes nothing.

use super::damage::unless_damaged;
use crate::engine;
use crate::engine::settings;
use crate::engine::sql::{Durability, params};
use crate::error::Result;
use crate::tx::store::Store;
use crate::tx::{NO_ORG, Tx, to_json};
use hookstep_core::time::Timestamp;
use std::time::Duration;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const RETENTION: Setting = Setting { name: "retention", default: DAY.saturating_mul(30) };
const MAX_PENDING_AGE: Setting = Setting { name: "max_pending_age", default: DAY.saturating_mul(90) };
const AUDIT_RETENTION: Setting = Setting { name: "audit_retention", default: DAY.saturating_mul(400) };
/// How far past a default a store's data may be, after a stop for an upgrade, without telling of a longer period.
const DOWNTIME: Duration = Duration::from_secs(12 * 60 * 60);
/// The events that are looked at for such a sign, from each end.
const SAMPLE_EVENTS: usize = 256;
/// How long a receiver has to fetch an event that reached it late.
const AFTER_LATE_SUCCESS: Duration = DAY.saturating_mul(7);
/// A success within this time is not late, however short the retention.
const AT_ONCE: Duration = Duration::from_secs(1);

struct Setting {
    name: &'static str,
    default: Duration,
}

/// `None` is a period that is not known, and by which nothing ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Periods {
    pub retention: Option<Duration>,
    pub max_pending_age: Option<Duration>,
}

/// The periods, as of one instant of trusted time.
#[derive(Clone, Copy, Debug)]
pub struct Cutoffs {
    pub now: Timestamp,
    pub periods: Periods,
}

impl Periods {
    /// Events before the instant that this returns have expired.
    pub fn horizon(&self, now: Timestamp) -> Timestamp {
        before(now, self.retention)
    }
}

impl Cutoffs {
    pub(super) fn horizon(&self) -> Timestamp {
        self.periods.horizon(self.now)
    }

    /// Deliveries that were queued before this instant have waited too long.
    pub(super) fn overdue(&self) -> Timestamp {
        before(self.now, self.periods.max_pending_age)
    }

    /// A success from this instant on still keeps its event. It is late if it left the receiver less than a week, or
    /// less than a quarter of a retention that is short.
    pub(super) fn late_successes_from(&self, event_at: Timestamp) -> Timestamp {
        let retention = self.periods.retention.unwrap_or(Duration::MAX);
        let prompt = AT_ONCE.max(retention - AFTER_LATE_SUCCESS.min(retention / 4));
        (event_at + prompt).max(self.now - AFTER_LATE_SUCCESS)
    }
}

fn before(now: Timestamp, period: Option<Duration>) -> Timestamp {
    period.map_or(Timestamp::default(), |period| (now - period).max(Timestamp::default()))
}

impl Store {
    /// Remembers the periods that are given, and returns those that hold.
    ///
    /// One that was never given gets its default, unless the store has data which that would have removed. The store
    /// was then run with a longer period before it remembered any, and nobody can tell how long.
    pub async fn settle_periods(&self, given: Periods) -> Result<Periods> {
        let stored = self.cutoffs().await?.periods;
        let mut retention = given.retention.or(stored.retention);
        if retention.is_none() {
            let has_outlived = unless_damaged(self.read(|tx| tx.has_outlived(RETENTION.default + DOWNTIME)).await)?;
            retention = (has_outlived == Some(false)).then_some(RETENTION.default);
        }
        let mut max_pending_age = given.max_pending_age.or(stored.max_pending_age);
        if max_pending_age.is_none()
            && let Some(groups) = unless_damaged(self.census().await)?
        {
            let oldest = groups.iter().filter_map(|group| group.oldest).min();
            let waited = oldest.map_or(Duration::ZERO, |oldest| engine::now().since(oldest));
            max_pending_age = (waited <= MAX_PENDING_AGE.default + DOWNTIME).then_some(MAX_PENDING_AGE.default);
        }
        let periods = Periods { retention, max_pending_age };
        if periods != stored {
            let keep_both = move |tx: &mut Tx<'_>| {
                // A default must not replace what a server that starts at the same moment was given.
                tx.enter(NO_ORG)?;
                let retention = tx.keep_period(&RETENTION, given.retention, retention)?;
                let max_pending_age = tx.keep_period(&MAX_PENDING_AGE, given.max_pending_age, max_pending_age)?;
                Ok(Periods { retention, max_pending_age })
            };
            return self.write(Durability::Synced, keep_both).await;
        }
        Ok(periods)
    }

    pub async fn keep_audit_for(&self, period: Duration) -> Result<()> {
        self.write(Durability::Synced, move |tx| tx.keep_period(&AUDIT_RETENTION, Some(period), Some(period)).map(drop))
            .await
    }

    /// Entries of the audit log before this instant have expired.
    pub(super) async fn audit_horizon(&self, now: Timestamp) -> Result<Timestamp> {
        let period = self.read(|tx| tx.period(&AUDIT_RETENTION)).await?;
        Ok(before(now, period.or(Some(AUDIT_RETENTION.default))))
    }

    pub async fn cutoffs(&self) -> Result<Cutoffs> {
        self.read(|tx| tx.cutoffs()).await
    }
}

impl Tx<'_> {
    pub(super) fn cutoffs(&mut self) -> Result<Cutoffs> {
        let periods = Periods { retention: self.period(&RETENTION)?, max_pending_age: self.period(&MAX_PENDING_AGE)? };
        Ok(Cutoffs { now: self.trusted_now()?, periods })
    }

    fn period(&mut self, setting: &Setting) -> Result<Option<Duration>> {
        Ok(settings::setting(self.sql, setting.name)?.and_then(|json| serde_json::from_slice(&json).ok()))
    }

    fn keep_period(
        &mut self,
        setting: &Setting,
        given: Option<Duration>,
        otherwise: Option<Duration>,
    ) -> Result<Option<Duration>> {
        let period = given.or(self.period(setting)?).or(otherwise);
        if let Some(period) = period {
            settings::set(self.sql, setting.name, to_json(&period)?.as_bytes())?;
        }
        Ok(period)
    }

    /// Whether an event is older than this although no delivery of it is pending.
    fn has_outlived(&mut self, age: Duration) -> Result<bool> {
        for direction in ["ASC", "DESC"] {
            let select = format!(
                "SELECT org FROM (SELECT org, created_at FROM events WHERE created_at < ?1
                    ORDER BY created_at {direction} LIMIT {SAMPLE_EVENTS}) e
                 WHERE (SELECT id FROM deliveries d WHERE d.event_at = e.created_at AND d.org = e.org AND d.status = 0
                    AND (SELECT org FROM lines l WHERE l.webhook = d.webhook) IS NOT NULL LIMIT 1) IS NULL LIMIT 1"
            );
            if self.exists(&select, &params![self.now - age])? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_success_keeps_its_event_for_a_week() {
        let day = |number: u32| Timestamp::default() + DAY * number;
        let keeps_from = |retention: u32, now: u32| {
            let periods = Periods { retention: Some(DAY * retention), max_pending_age: None };
            Cutoffs { now: day(now), periods }.late_successes_from(day(100))
        };
        assert_eq!([keeps_from(30, 130), keeps_from(30, 160), keeps_from(4, 104)], [day(123), day(153), day(103)]);
    }
}
