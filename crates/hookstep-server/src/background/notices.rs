//! Passes every organisation's `webhook.*` events on to the operator's.

use hookstep_core::id::Slug;
use hookstep_store::{Store, throttled};
use std::time::Duration;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const AFTER_A_FAULT: Duration = Duration::from_secs(5);

pub(crate) async fn run(store: Store, org: Slug) {
    loop {
        let rest = match throttled(store.pass_on_notices(org.clone())).await {
            Ok(true) => continue,
            Ok(false) => LOOK_EVERY,
            Err(error) => {
                tracing::warn!(%error, "the events for --notices-org are held up");
                AFTER_A_FAULT
            }
        };
        tokio::time::sleep(rest).await;
    }
}
