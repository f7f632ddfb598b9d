//! Which server sends for which webhooks.
//!
//! Webhooks fall into fixed shards, and each shard is leased to one server, on the database's clock. A lease's epoch
//! rises whenever it changes hands, and an outcome is recorded only under the epoch with which its attempt began.
//!
//! A server that gives a shard up does so at once, and keeps a *hold* on just those webhooks that have a request in
//! attempt. So a slow receiver delays nobody else's handover, and nothing is sent twice.
//!
//! A lease has no end of its own while its owner's row in `servers` lives, so a renewal writes only that row. While
//! another client holds a snapshot, every old version of the row stays. It is therefore looked up only by its expiry,
//! where those lie outside the range that is read, and the same goes for all that is swept.

use crate::cluster::Cluster;
use crate::engine::Engine;
use crate::engine::postgres::array;
use crate::engine::sql::{Durability, Row, Sql, SqlExt, params};
use crate::error::Result;
use hookstep_core::id::WebhookKey;
use hookstep_core::lease::{LeaseGrant, SHARDS, Unrecorded, shard_of};
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

pub struct Renewal {
    pub lasts: Duration,
    /// What that allows a request. A webhook with a longer one of its own is held for the excess.
    pub delivery_timeout: Duration,
    /// The shards to keep. The server must have stopped starting attempts in all others.
    pub keep: Vec<i64>,
    /// The attempts in shards that are not kept.
    pub stragglers: Vec<Unrecorded>,
    pub is_leaving: bool,
}

const EXPIRY: &str = "clock_timestamp() + ?2 * interval '1 microsecond'";

impl Cluster {
    /// Renews the leases to keep, gives up the others, and takes free ones up to this server's share.
    pub async fn renew(&self, renewal: Renewal) -> Result<LeaseGrant> {
        let server = self.server;
        self.worker
            .run(move |session| session.transact(Durability::Synced, |tx| renew(tx.sql, server, &renewal)))
            .await?
    }
}

/// It waits only for this server's own rows, and before it locks any others, so renewals cannot deadlock.
fn renew(sql: &mut dyn Sql, server: i64, renewal: &Renewal) -> Result<LeaseGrant> {
    let lasts = micros(renewal.lasts);
    let delete = "DELETE FROM servers WHERE expires_at > now() AND id = ?1 RETURNING swept_until";
    let swept_until = sql.one(delete, &params![server], |row| row.get::<i64>())?;
    if swept_until.is_none() {
        // Waits for any server that is ending this one's leases, so that they are not read as they were before.
        sql.defer("DELETE FROM servers WHERE id = ?1", &params![server])?;
    }
    hand_over(sql, server, lasts, renewal)?;
    let extend = "UPDATE leases SET expires_at = 'infinity' WHERE owner = ?1 AND expires_at < 'infinity'";
    sql.defer(extend, &params![server])?;
    let swept_now = sweep(sql, swept_until.unwrap_or(0))?;
    if !renewal.is_leaving {
        let insert = format!("INSERT INTO servers (id, expires_at, swept_until) VALUES (?1, {EXPIRY}, ?3)");
        sql.defer(&insert, &params![server, lasts, swept_now])?;
    }
    // A crash of the database empties `servers`. The owners may be sending still, and get a whole term to come back.
    let limit = format!(
        "UPDATE leases SET expires_at = {EXPIRY} WHERE shard = ANY (ARRAY(SELECT shard FROM leases
            WHERE owner != ?1 AND expires_at = 'infinity' AND owner != ALL (ARRAY({LIVE})) FOR NO KEY UPDATE SKIP LOCKED))"
    );
    sql.defer(&limit, &params![server, lasts])?;

    let live: Vec<i64> = sql.all(LIVE, &[], |row| row.get())?;
    let share = if renewal.is_leaving { 0 } else { share(server, &live) };
    let read = |row: &mut Row<'_>| Ok((row.get()?, row.get()?));
    let mut epochs =
        BTreeMap::from_iter(sql.all("SELECT shard, epoch FROM leases WHERE owner = ?1", &params![server], read)?);
    if epochs.len() < share {
        // A lease that is locked has an outcome being recorded under it, and is taken another time.
        let take =
            "WITH free AS MATERIALIZED (SELECT shard, owner FROM leases WHERE owner IS NULL OR expires_at < now()
                ORDER BY shard LIMIT ?2 FOR UPDATE SKIP LOCKED)
             UPDATE leases SET owner = ?1, epoch = epoch + 1, expires_at = 'infinity' FROM free
             WHERE leases.shard = free.shard RETURNING leases.shard, epoch, (free.owner IS NOT NULL)::int::bigint";
        let taken: Vec<((i64, i64), bool)> =
            sql.all(take, &params![server, share - epochs.len()], |row| Ok((read(row)?, row.get()?)))?;
        epochs.extend(taken.iter().map(|&(lease, _)| lease));
        let orphaned = Vec::from_iter(taken.iter().filter(|(_, had_owner)| *had_owner).map(|((shard, _), _)| *shard));
        wait_out_excess(sql, &orphaned, renewal.delivery_timeout)?;
    }
    // Read after the leases, so that a lease is never seen without the holds that were left in it.
    let held = sql.all("SELECT webhook FROM holds WHERE expires_at > now()", &[], |row| row.get::<WebhookKey>())?;
    Ok(LeaseGrant {
        epochs,
        held: HashSet::from_iter(held),
        servers: live.len(),
        share,
        is_newcomer: swept_until.is_none(),
    })
}

/// Holds the webhooks to which the shards' last owner may still be sending, though its lease has run out.
fn wait_out_excess(sql: &mut dyn Sql, shards: &[i64], allowed: Duration) -> Result<()> {
    if shards.is_empty() {
        return Ok(());
    }
    let select = "SELECT key, longest_timeout * 1000000 - ?1 FROM webhooks WHERE longest_timeout > ?1 / 1000000";
    let mut slow: Vec<(WebhookKey, i64)> =
        sql.all(select, &params![micros(allowed)], |row| Ok((row.get()?, row.get()?)))?;
    slow.retain(|&(webhook, _)| shards.contains(&shard_of(webhook)));
    let hold = "INSERT INTO holds SELECT webhook, 0, 0, clock_timestamp() + excess * interval '1 microsecond'
        FROM unnest(?1::bigint[], ?2::bigint[]) slow (webhook, excess)
        ON CONFLICT (webhook) DO UPDATE SET expires_at = greatest(holds.expires_at, excluded.expires_at)";
    let (webhooks, excesses) = (array(slow.iter().map(|slow| slow.0.0)), array(slow.iter().map(|slow| slow.1)));
    sql.defer(hold, &params![&webhooks, &excesses])
}

fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}

const LIVE: &str = "SELECT id FROM servers WHERE expires_at > now()";

/// The shards that do not divide evenly go to the servers with the lowest ids.
fn share(server: i64, live: &[i64]) -> usize {
    let (shards, servers) = (SHARDS as usize, live.len().max(1));
    let rank = live.iter().filter(|&&other| other < server).count();
    shards / servers + usize::from(rank < shards % servers)
}

/// Gives up the shards that are not kept, holding on to their attempts for one more term and any excess of their timeouts.
fn hand_over(sql: &mut dyn Sql, server: i64, lasts: i64, renewal: &Renewal) -> Result<()> {
    let in_flight = array(renewal.stragglers.iter().map(|attempt| attempt.webhook.0));
    sql.defer("DELETE FROM holds WHERE owner = ?1 AND webhook != ALL (?2::bigint[])", &params![server, &in_flight])?;
    let shards = array(renewal.stragglers.iter().map(|attempt| shard_of(attempt.webhook)));
    let epochs = array(renewal.stragglers.iter().map(|attempt| attempt.epoch));
    let hold = format!(
        "INSERT INTO holds SELECT webhook, owner, epoch, {EXPIRY} + interval '1 microsecond'
            * greatest(0, (SELECT longest_timeout * 1000000 - ?6 FROM webhooks WHERE key = webhook)) FROM leases
         JOIN unnest(?3::bigint[], ?4::bigint[], ?5::bigint[]) attempts (webhook, shard, epoch) USING (shard, epoch)
         WHERE owner = ?1
         ON CONFLICT (webhook) DO UPDATE SET owner = ?1, epoch = excluded.epoch, expires_at = excluded.expires_at"
    );
    sql.defer(&hold, &params![server, lasts, &in_flight, &shards, &epochs, micros(renewal.delivery_timeout)])?;
    let release = "UPDATE leases SET owner = NULL WHERE owner = ?1 AND shard != ALL (?2::bigint[])";
    sql.defer(release, &params![server, &array(renewal.keep.iter().copied())])
}

/// Clears away old rows of the change log, and what dead servers left, with any transaction that one of them froze in.
///
/// It looks back only to `since`, and returns where the next sweep begins, both in seconds of the database's clock.
fn sweep(sql: &mut dyn Sql, since: i64) -> Result<i64> {
    const SWEEP: &str = "WITH
        old_news AS (DELETE FROM news WHERE xid = ANY (ARRAY(
            SELECT xid FROM news WHERE at >= to_timestamp(?1) AND at < now() - interval '1 minute'
            ORDER BY at LIMIT 5000 FOR UPDATE SKIP LOCKED)) RETURNING at),
        old_holds AS (DELETE FROM holds WHERE webhook = ANY (ARRAY(
            SELECT webhook FROM holds WHERE expires_at < now() FOR UPDATE SKIP LOCKED))),
        dead AS MATERIALIZED (SELECT id, ctid place FROM servers WHERE expires_at BETWEEN to_timestamp(?1) AND now()),
        removed AS (DELETE FROM servers WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM servers WHERE ctid = ANY (ARRAY(SELECT place FROM dead)) FOR UPDATE SKIP LOCKED)) RETURNING id),
        ended AS (UPDATE leases SET expires_at = '-infinity' WHERE shard = ANY (ARRAY(
            SELECT shard FROM leases WHERE owner = ANY (ARRAY(SELECT id FROM removed)) FOR NO KEY UPDATE SKIP LOCKED)))
        SELECT floor(extract(epoch FROM CASE count(*) WHEN 5000 THEN max(at) ELSE now() - interval '1 minute' END))::bigint,
            (SELECT count(pg_terminate_backend(pid)) FROM dead JOIN pg_stat_activity ON application_name = 'hookstep ' || id
             WHERE usename = current_user AND pid != pg_backend_pid())
        FROM old_news";
    Ok(sql.one(SWEEP, &params![since], |row| row.get())?.unwrap_or(since))
}

/// The webhooks of those attempts that may no longer be recorded. The others' leases cannot be taken until the commit.
pub(crate) fn fenced(sql: &mut dyn Engine, attempts: &[Unrecorded]) -> Result<Vec<WebhookKey>> {
    let Some(server) = sql.shared().filter(|_| !attempts.is_empty()).map(|shared| shared.server()) else {
        return Ok(Vec::new());
    };
    let shards = array(attempts.iter().map(|attempt| shard_of(attempt.webhook)));
    let select = "SELECT shard, epoch FROM leases WHERE owner = ?1 AND shard = ANY (?2::bigint[]) FOR KEY SHARE";
    let leased: Vec<(i64, i64)> =
        sql.query_each(select, [params![server, &shards]], |row| Ok((row.get()?, row.get()?)))?;
    let unleased = attempts.iter().filter(|attempt| !leased.contains(&(shard_of(attempt.webhook), attempt.epoch)));
    let held: Vec<WebhookKey> = sql.query_each(
        "SELECT webhook FROM holds WHERE webhook = ?1 AND owner = ?2 AND epoch = ?3 AND expires_at > clock_timestamp()",
        unleased.clone().map(|attempt| params![attempt.webhook, server, attempt.epoch]),
        |row| row.get(),
    )?;
    Ok(unleased.map(|attempt| attempt.webhook).filter(|webhook| !held.contains(webhook)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_cover_the_shards_and_differ_by_one_at_most() {
        for servers in 1..=2 * SHARDS {
            let live = Vec::from_iter((0..servers).map(|server| server * 37 % 131));
            let shares = Vec::from_iter(live.iter().map(|&server| share(server, &live)));

            assert_eq!(shares.iter().sum::<usize>(), SHARDS as usize);
            assert!(shares.iter().max().unwrap() - shares.iter().min().unwrap() <= 1, "{shares:?}");
        }
    }
}
