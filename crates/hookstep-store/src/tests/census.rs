use super::*;

#[test]
fn the_oldest_pending_delivery_is_found_on_either_side_of_the_watermark() {
    block_on(async {
        let fixture = Fixture::new().await;
        let (webhook, _idle) = (fixture.register(0).await, fixture.register(1).await);
        let mut queued = Vec::new();
        // Two join the line for each that leaves it, so its head is at first in no index, and later in one.
        for skipped in 1..=20 {
            queued.extend(fixture.publish(0, &["a", "b"]).await);
            fixture.store.skip_through(webhook.state.org, webhook.id, skipped, None).await.unwrap();

            let [group] = fixture.store.census().await.unwrap()[..] else { panic!("the lines are alike") };
            let oldest = Some(queued[skipped as usize].created_at);
            assert_eq!((group.webhooks, group.pending, group.oldest), (2, skipped, oldest));
        }
    });
}
