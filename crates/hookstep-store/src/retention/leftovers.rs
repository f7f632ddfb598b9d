//! What else is cleared up: deleted organisations and webhooks, old replies, and the space that deleting has freed.

use super::purge::Scope;
use super::throttled;
use crate::engine::Reclaimed;
use crate::engine::sql::{Durability, SqlExt, params};
use crate::error::Result;
use crate::tx::Tx;
use crate::tx::change::Change;
use crate::tx::store::Store;
use hookstep_core::line::parking::Table;
use hookstep_core::{id::OrgKey, time::Timestamp};
use hookstep_disk::Room;

const STEP_REPLIES: usize = 4096;
const STEP_SPOTS: usize = 4096;
const STEP_ORGS: usize = 256;

impl Store {
    /// Puts all that the organisation holds out of reach at once. [`Store::erase_deleted`] removes its events.
    pub async fn delete_org(&self, org: OrgKey) -> Result<()> {
        self.change(org, None, move |tx| {
            let (webhooks, id) = (tx.webhook_keys(org)?, tx.org(org)?.id);
            tx.audit(org, "org.deleted", id.0)?;
            tx.delete_webhooks(&webhooks)?;
            for statement in [
                "DELETE FROM api_keys WHERE org = ?1",
                "DELETE FROM sources WHERE org = ?1",
                "DELETE FROM feeds WHERE org = ?1",
                "DELETE FROM orgs WHERE key = ?1",
                "INSERT INTO deleted_orgs (org) VALUES (?1)",
            ] {
                tx.sql.execute(statement, &params![org])?;
            }
            tx.changes.push(Change::Access);
            Ok(())
        })
        .await
    }

    /// Erases what some deleted organisations left. Returns whether that has finished any.
    pub async fn erase_deleted(&self) -> Result<bool> {
        let select = "SELECT org FROM deleted_orgs ORDER BY org LIMIT ?1";
        let orgs: Vec<OrgKey> = self.read(move |tx| tx.sql.all(select, &params![STEP_ORGS], |row| row.get())).await?;
        if orgs.is_empty() {
            return Ok(false);
        }
        let cutoffs = self.cutoffs().await?;
        for &org in &orgs {
            self.sweep(Scope::Deleted(org), &mut Timestamp::default(), cutoffs).await?;
            let forget = move |tx: &mut Tx<'_>| {
                let select = "SELECT key FROM replies WHERE org = ?1 ORDER BY claim LIMIT ?2";
                let keys: Vec<i64> = tx.sql.all(select, &params![org, STEP_REPLIES], |row| row.get())?;
                tx.sql.delete_each("replies", "key = ?1", keys.iter().map(|&key| params![key]))?;
                Ok(keys.len())
            };
            while throttled(self.write(Durability::Shredded, forget)).await? == STEP_REPLIES {}
        }
        // Pages that were freed earlier may hold their data too, and so may the log. They stay listed until both have gone.
        while throttled(self.0.writer.run(|session| session.sql.shrink())).await?? {}
        if self.reclaim_all().await? != Reclaimed::All {
            return Ok(false);
        }
        self.write(Durability::Written, move |tx| {
            tx.sql.delete_each("deleted_orgs", "org = ?1", orgs.iter().map(|&org| params![org]))?;
            Ok(true)
        })
        .await
    }

    /// Removes the spots that deleted webhooks had for their parked deliveries.
    pub async fn clear_abandoned_lots(&self) -> Result<()> {
        for webhook in self.read(|tx| tx.sql.all("SELECT webhook FROM abandoned_lots", &[], |row| row.get())).await? {
            let step = move |tx: &mut Tx<'_>| {
                let spots = tx.after(webhook, 0, STEP_SPOTS)?;
                if spots.len() < STEP_SPOTS {
                    tx.sql.execute("DELETE FROM abandoned_lots WHERE webhook = ?1", &params![webhook])?;
                }
                tx.remove(&spots).map(|()| spots.len())
            };
            while throttled(self.write(Durability::Written, step)).await? == STEP_SPOTS {}
        }
        Ok(())
    }

    /// Forgets the replies that expired before `now`. Returns whether there were any.
    pub async fn forget_replies(&self, now: Timestamp) -> Result<bool> {
        let select = "SELECT key FROM replies WHERE expires_at <= ?1 ORDER BY expires_at LIMIT ?2";
        let find = move |tx: &mut Tx<'_>| tx.sql.all(select, &params![now, STEP_REPLIES], |row| row.get::<i64>());
        let mut found = false;
        loop {
            let keys = self.read(find).await?;
            if keys.is_empty() {
                return Ok(found);
            }
            let forget = move |tx: &mut Tx<'_>| {
                tx.sql.delete_each(
                    "replies",
                    "key = ?1 AND expires_at <= ?2",
                    keys.iter().map(|&key| params![key, now]),
                )
            };
            throttled(self.write(Durability::Written, forget)).await?;
            found = true;
        }
    }

    /// Gives some freed space back to the disk. The last step empties the write-ahead log.
    pub(crate) async fn reclaim(&self) -> Result<Reclaimed> {
        self.0.writer.run(|session| session.sql.reclaim()).await?
    }

    pub async fn reclaim_all(&self) -> Result<Reclaimed> {
        loop {
            match throttled(self.reclaim()).await? {
                Reclaimed::Part => {}
                reclaimed => return Ok(reclaimed),
            }
        }
    }

    /// What is left on the store's volume.
    pub async fn room(&self) -> Result<Room> {
        self.0.writer.run(|session| session.sql.room()).await?
    }
}
