//! `timeout_seconds`: how long a webhook's receiver has to answer.

use super::bounded::bounded;
use std::time::Duration;

bounded! {
    /// How long the receiver has to answer, in place of the server's `--delivery-timeout`.
    TimeoutSeconds, 1..=60
}

impl TimeoutSeconds {
    pub fn duration(self) -> Duration {
        Duration::from_secs(self.0.into())
    }
}
