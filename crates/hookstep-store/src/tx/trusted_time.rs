//! The instant that deleting and expiring go by, as the store remembers it.

use crate::engine::settings;
use crate::engine::sql::SqlExt;
use crate::error::Result;
use crate::tx::{Tx, to_json};
use hookstep_core::clock::TrustedTime;
use hookstep_core::time::Timestamp;
use std::time::Duration;

const SETTING: &str = "trusted_time";

impl Tx<'_> {
    /// The instant to delete and expire by.
    pub(crate) fn trusted_now(&mut self) -> Result<Timestamp> {
        let mut time = self.stored_time()?;
        time.observe(self.now, Duration::ZERO);
        Ok(time.now())
    }

    pub(crate) fn save_time(&mut self, time: TrustedTime) -> Result<()> {
        settings::set(self.sql, SETTING, to_json(&time)?.as_bytes())
    }

    /// A store that has none is known to have run when it last stamped something.
    pub(crate) fn stored_time(&mut self) -> Result<TrustedTime> {
        const NEWEST: &str = "SELECT max(stamp) FROM (SELECT max(last_event_at) stamp FROM feeds
            UNION ALL SELECT max(created_at) FROM orgs UNION ALL SELECT max(updated_at) FROM webhooks) stamps";
        if let Some(time) = settings::setting(self.sql, SETTING)?.and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(time);
        }
        Ok(TrustedTime::new(self.sql.one(NEWEST, &[], |row| row.get_optional())?.flatten().unwrap_or(self.now)))
    }
}
