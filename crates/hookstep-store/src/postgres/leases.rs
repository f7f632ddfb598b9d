//! Which server sends for which webhooks.
//!
//! Webhooks fall into fixed shards, and each shard is leased to one server, on the database's clock. A lease's epoch
//! rises whenever it changes hands, and an outcome is recorded only under the epoch with which its attempt began.
//!
//! A server that gives a shard up does so at once, and keeps a *hold* on just those webhooks that have a request in
//! flight. So a slow receiver delays nobody else's handover, and nothing is sent twice.

use super::array;
use crate::sql::{Durability, Sql, params};
use crate::{Cluster, Result};
use hookstep_core::id::WebhookKey;
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

pub const SHARDS: i64 = 64;

/// The multiplier scatters neighbouring webhooks, so that even a handful spreads over the servers.
pub fn shard_of(webhook: WebhookKey) -> i64 {
    webhook.0 % SHARDS * 39 % SHARDS
}

/// An attempt whose outcome is not recorded yet.
#[derive(Clone, Copy, Debug)]
pub struct Flight {
    pub webhook: WebhookKey,
    /// Of the lease under which it began.
    pub epoch: i64,
}

pub struct Renewal {
    pub lasts: Duration,
    /// The shards to keep. The server must have stopped starting attempts in all others.
    pub keep: Vec<i64>,
    /// The flights in shards that are not kept.
    pub flights: Vec<Flight>,
    pub is_leaving: bool,
}

/// Where a server stands after a renewal.
pub struct Standing {
    /// The epoch of each shard that it holds.
    pub epochs: BTreeMap<i64, i64>,
    /// The webhooks on which some server, perhaps this one, has a hold.
    pub held: HashSet<WebhookKey>,
    pub servers: usize,
    /// The database did not know this server, so the server may have missed news, or know what the database forgot.
    pub is_newcomer: bool,
}

impl Standing {
    /// How many shards are this server's due.
    pub fn share(&self) -> usize {
        (SHARDS as usize).div_ceil(self.servers.max(1))
    }
}

const EXPIRY: &str = "now() + ?2 * interval '1 microsecond'";

impl Cluster {
    /// Renews the leases to keep, gives up the others, and takes free ones up to this server's share.
    pub async fn renew(&self, renewal: Renewal) -> Result<Standing> {
        let server = self.server;
        let begin = |sql: &mut dyn Sql| sql.begin_write(Durability::Synced);
        self.worker.transact(begin, move |tx| renew(tx.sql, server, &renewal)).await
    }
}

fn renew(sql: &mut dyn Sql, server: i64, renewal: &Renewal) -> Result<Standing> {
    let lasts = i64::try_from(renewal.lasts.as_micros()).unwrap_or(i64::MAX);
    let is_newcomer = sql.execute("DELETE FROM servers WHERE id = ?1", &params![server])? == 0;
    if !renewal.is_leaving {
        sql.execute_each(
            &format!("INSERT INTO servers (id, expires_at) VALUES (?1, {EXPIRY})"),
            [params![server, lasts]],
        )?;
    }
    sweep(sql)?;
    hand_over(sql, server, renewal)?;

    let read = |row: &mut crate::sql::Row<'_>| Ok((row.get()?, row.get()?));
    let extend = format!("UPDATE leases SET expires_at = {EXPIRY} WHERE owner = ?1 RETURNING shard, epoch");
    let epochs = sql.all(&extend, &params![server, lasts], read)?.into_iter().collect();
    let servers = sql.one("SELECT count(*) FROM servers WHERE expires_at > now()", &[], |row| row.get())?;
    let mut standing = Standing { epochs, held: HashSet::new(), servers: servers.unwrap_or(1), is_newcomer };

    let wanted = standing.share().saturating_sub(standing.epochs.len());
    if wanted > 0 && !renewal.is_leaving {
        // A lease that is locked has an outcome being recorded under it, and is taken another time.
        let take = format!(
            "WITH free AS MATERIALIZED (SELECT shard FROM leases WHERE owner IS NULL OR expires_at < now()
                ORDER BY shard LIMIT ?3 FOR UPDATE SKIP LOCKED)
             UPDATE leases SET owner = ?1, epoch = epoch + 1, expires_at = {EXPIRY} FROM free
             WHERE leases.shard = free.shard RETURNING leases.shard, epoch"
        );
        standing.epochs.extend(sql.all(&take, &params![server, lasts, wanted], read)?);
    }
    // Read after the leases, so that a lease is never seen without the holds that were left in it.
    standing
        .held
        .extend(sql.all("SELECT webhook FROM holds WHERE expires_at > now()", &[], |row| row.get::<WebhookKey>())?);
    Ok(standing)
}

/// Gives up the shards that are not kept, holding on to their flights for what is left of the lease.
fn hand_over(sql: &mut dyn Sql, server: i64, renewal: &Renewal) -> Result<()> {
    let in_flight = array(renewal.flights.iter().map(|flight| flight.webhook.0));
    sql.execute_each(
        "DELETE FROM holds WHERE owner = ?1 AND webhook != ALL (?2::bigint[])",
        [params![server, &in_flight]],
    )?;
    let shards = array(renewal.flights.iter().map(|flight| shard_of(flight.webhook)));
    let epochs = array(renewal.flights.iter().map(|flight| flight.epoch));
    sql.execute_each(
        "INSERT INTO holds SELECT webhook, owner, epoch, expires_at FROM leases
         JOIN unnest(?2::bigint[], ?3::bigint[], ?4::bigint[]) flights (webhook, shard, epoch) USING (shard, epoch)
         WHERE owner = ?1
         ON CONFLICT (webhook) DO UPDATE SET owner = ?1, epoch = excluded.epoch, expires_at = excluded.expires_at",
        [params![server, &in_flight, &shards, &epochs]],
    )?;
    let release = "UPDATE leases SET owner = NULL WHERE owner = ?1 AND shard != ALL (?2::bigint[])";
    sql.execute_each(release, [params![server, &array(renewal.keep.iter().copied())]])
}

/// Clears away what dead servers left, with any transaction that one of them froze in.
fn sweep(sql: &mut dyn Sql) -> Result<()> {
    const SWEEP: &str = "WITH
        old_news AS (DELETE FROM news WHERE xid = ANY (ARRAY(
            SELECT xid FROM news WHERE at < now() - interval '1 minute' ORDER BY at LIMIT 5000 FOR UPDATE SKIP LOCKED))),
        old_holds AS (DELETE FROM holds WHERE webhook = ANY (ARRAY(
            SELECT webhook FROM holds WHERE expires_at < now() FOR UPDATE SKIP LOCKED))),
        old_servers AS (DELETE FROM servers WHERE id = ANY (ARRAY(
            SELECT id FROM servers WHERE expires_at < now() FOR UPDATE SKIP LOCKED)))
        SELECT pg_terminate_backend(pid) FROM servers JOIN pg_stat_activity ON application_name = 'hookstep ' || id
        WHERE expires_at < now() AND usename = current_user AND pid != pg_backend_pid()";
    sql.execute(SWEEP, &[]).map(drop)
}

/// The webhooks of those flights that may no longer be recorded. The others' leases cannot be taken until the commit.
pub(super) fn fenced(sql: &mut dyn Sql, server: i64, flights: &[Flight]) -> Result<Vec<WebhookKey>> {
    if flights.is_empty() {
        return Ok(Vec::new());
    }
    let shards = array(flights.iter().map(|flight| shard_of(flight.webhook)));
    let select = "SELECT shard, epoch FROM leases WHERE owner = ?1 AND shard = ANY (?2::bigint[]) FOR KEY SHARE";
    let leased: Vec<(i64, i64)> =
        sql.query_each(select, [params![server, &shards]], |row| Ok((row.get()?, row.get()?)))?;
    let unleased = flights.iter().filter(|flight| !leased.contains(&(shard_of(flight.webhook), flight.epoch)));
    let held: Vec<WebhookKey> = sql.query_each(
        "SELECT webhook FROM holds WHERE webhook = ?1 AND owner = ?2 AND epoch = ?3 AND expires_at > clock_timestamp()",
        unleased.clone().map(|flight| params![flight.webhook, server, flight.epoch]),
        |row| row.get(),
    )?;
    Ok(unleased.map(|flight| flight.webhook).filter(|webhook| !held.contains(webhook)).collect())
}
