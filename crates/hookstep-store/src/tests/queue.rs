//! The bound on writes that wait.

use super::{Fixture, block_on, draft};
use crate::Error;
use tokio::task::JoinSet;

#[test]
fn an_organisation_with_a_full_queue_is_refused_and_another_is_not_and_all_that_was_taken_is_stored() {
    block_on(async {
        let fixture = Fixture::new().await;
        let (store, org) = (&fixture.store, &fixture.orgs[0]);
        let stalled = store.gate(org.key).write_owned().await;

        let mut publishes = JoinSet::new();
        for _ in 0..8192 * 8 / 9 + 2 {
            let (commits, org) = (fixture.commits.clone(), org.clone());
            publishes.spawn(async move { commits.publish(&org, draft("a"), None).await.map(drop) });
        }

        assert!(matches!(publishes.join_next().await.unwrap().unwrap(), Err(Error::Overloaded)));
        assert!(matches!(store.delete_org(org.key).await, Err(Error::Overloaded)));
        fixture.publish(1, &["a"]).await;
        drop(stalled);
        publishes.join_all().await.into_iter().for_each(Result::unwrap);
    });
}
