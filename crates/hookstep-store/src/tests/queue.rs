//! The bound on writes that wait for the writer.

use super::{Fixture, block_on, draft};
use crate::{Error, NewOrg};
use std::sync::mpsc;
use tokio::{sync::oneshot, task::JoinSet};

#[test]
fn a_full_queue_refuses_publishes_and_changes_and_stores_all_that_it_took() {
    block_on(async {
        let fixture = Fixture::new().await;
        let (store, org) = (&fixture.store, &fixture.orgs[0]);
        let ((stalled, has_stalled), (release, is_released)) = (oneshot::channel(), mpsc::channel::<()>());
        let staller = store.clone();
        tokio::spawn(async move { staller.0.writer.run(move |_| (stalled.send(()), is_released.recv())).await });
        has_stalled.await.unwrap();

        let mut publishes = JoinSet::new();
        for _ in 0..8192 + 1 {
            let (commits, org) = (fixture.commits.clone(), org.clone());
            publishes.spawn(async move { commits.publish(&org, draft("a"), None).await.map(drop) });
        }

        assert!(matches!(publishes.join_next().await.unwrap().unwrap(), Err(Error::Overloaded)));
        assert!(matches!(store.create_org(NewOrg::default(), None).await, Err(Error::Overloaded)));
        drop(release);
        publishes.join_all().await.into_iter().for_each(Result::unwrap);
    });
}
