//! Carries on the replays that are under way, whichever server or run began them.

use crate::{janitor::gently, ops::App};
use std::{sync::Arc, time::Duration};
use tokio::time::timeout;

const LOOK_EVERY: Duration = Duration::from_secs(5);

pub(crate) async fn run(app: Arc<App>) {
    loop {
        match gently(app.store.advance_replays()).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, "replays are held up"),
        }
        let _ = timeout(LOOK_EVERY, app.replay_started.notified()).await;
    }
}
