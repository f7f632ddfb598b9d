use super::*;
use crate::engine::sql::SqlExt;
use hookstep_core::line::DeliveryStatus::{self, *};
use hookstep_core::line::{Attempted, Kind, Outcome};
use proptest::prelude::*;
use proptest::{collection::vec, sample::Index};

#[derive(Clone, Debug)]
enum Step {
    Publish(usize),
    Attempt(bool),
    Skip(Index),
    Revive,
    ExpireAll,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (1..6usize).prop_map(Step::Publish),
        10 => any::<bool>().prop_map(Step::Attempt),
        4 => any::<Index>().prop_map(Step::Skip),
        2 => Just(Step::Revive),
        1 => Just(Step::ExpireAll),
    ]
}

fn record(webhook: &Webhook, delivery: Outgoing, succeeds: bool) -> std::sync::Arc<AttemptResult> {
    let outcome = if succeeds { Outcome::Succeeded } else { Outcome::NO_ANSWER };
    std::sync::Arc::new(AttemptResult {
        org: webhook.state.org,
        webhook: webhook.state.webhook,
        epoch: 1,
        attempted: Attempted { outcome, kind: Kind::Alone, revision: 0 },
        attempt: Attempt {
            number: delivery.attempts + 1,
            started_at: now(),
            duration_ms: 1,
            status_code: Some(if succeeds { 200 } else { 500 }),
            response_body: Some(String::new()),
            note: None,
            error_code: None,
            error: None,
        },
        delivery,
        rest: Vec::new(),
        retry_schedule: None,
        was_healthy: false.into(),
        own_api_version: "1".into(),
        note: Default::default(),
    })
}

/// The whole log, oldest first, read in small pages.
async fn log(fixture: &Fixture, webhook: &Webhook, status: Option<DeliveryStatus>) -> Vec<Delivery> {
    let (mut all, mut query) =
        (Vec::new(), DeliveryQuery { status, ..DeliveryQuery::all(Paging { limit: 7, cursor: None }) });
    loop {
        let page = fixture.store.deliveries(webhook.state.org, webhook.id, query).await.unwrap();
        all.extend(page.data);
        query.paging.cursor = page.next_cursor;
        if !page.has_more {
            return all.into_iter().rev().collect();
        }
    }
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn the_line_and_its_log_agree_with_a_plain_list(steps in vec(step(), 1..50)) {
        block_on(async {
            let fixture = Fixture::new().await;
            let (store, webhook, _neighbour) = (&fixture.store, fixture.register(0).await, fixture.register(0).await);
            let org = webhook.state.org;
            fixture.publish(0, &["a"]).await;
            let mut model = vec![Pending];
            let sequences = |model: &[DeliveryStatus], wanted| -> Vec<i64> {
                (1..).zip(model).filter(|(_, status)| **status == wanted).map(|(sequence, _)| sequence).collect()
            };
            let replace = |model: &mut [DeliveryStatus], from, to| {
                model.iter_mut().filter(|status| **status == from).for_each(|status| *status = to);
            };

            for step in steps {
                let work = fixture.work(&webhook).await;
                assert_eq!(Vec::from_iter(work.deliveries.iter().map(|delivery| delivery.position)), sequences(&model, Pending));
                assert_eq!(work.state.line.head, work.deliveries.first().map_or(model.len() as i64 + 1, |p| p.position));
                match step {
                    Step::Publish(count) => model.extend(fixture.publish(0, &vec!["a"; count]).await.iter().map(|_| Pending)),
                    Step::Attempt(_) | Step::Skip(_) if work.deliveries.is_empty() => {}
                    Step::Attempt(succeeds) => {
                        let record = record(&webhook, work.deliveries[0].clone(), succeeds);
                        model[record.delivery.position as usize - 1] = if succeeds { Succeeded } else { Exhausted };
                        // Twice, as after a commit whose acknowledgement was lost.
                        fixture.commits.record(record.clone()).await.unwrap();
                        fixture.commits.record(record).await.unwrap();
                    }
                    Step::Skip(index) => {
                        let skipped = store.skip(org, webhook.id, index.get(&work.deliveries).id, None).await.unwrap();
                        model[skipped.position as usize - 1] = Skipped;
                    }
                    Step::Revive => {
                        store.resume(org, webhook.id, hookstep_core::line::Revival::All, None).await.unwrap();
                        replace(&mut model, Exhausted, Pending);
                    }
                    Step::ExpireAll => {
                        store.expire_deliveries(ending_all_before(Timestamp::MAX), "1".into()).await.unwrap();
                        replace(&mut model, Pending, Expired);
                    }
                }
            }

            assert_eq!(Vec::from_iter(log(&fixture, &webhook, None).await.iter().map(|d| d.status)), model);
            for status in [Pending, Succeeded, Exhausted, Skipped, Expired] {
                let listed = log(&fixture, &webhook, Some(status)).await;
                assert_eq!(Vec::from_iter(listed.iter().map(|d| d.position)), sequences(&model, status), "{status:?}");
            }
        });
    }
}

#[test]
fn deleting_an_organisation_leaves_no_row_of_it_and_every_row_of_its_neighbour() {
    block_on(async {
        let fixture = Fixture::new().await;
        for org in [0, 1] {
            let webhook = fixture.register(org).await;
            fixture.publish(org, &["a"; 300]).await;
            let head = fixture.work(&webhook).await.deliveries.remove(0);
            fixture.commits.record(record(&webhook, head, true)).await.unwrap();
        }
        fixture.store.delete_org(fixture.orgs[0].key).await.unwrap();
        while fixture.store.erase_deleted().await.unwrap() {}

        for (table, rows) in [("events", 300), ("deliveries", 300), ("attempts", 1), ("lines", 1), ("deleted_orgs", 0)]
        {
            let select = format!("SELECT count(*) FROM {table}");
            let count = fixture.store.read(move |tx| tx.sql.one(&select, &[], |row| row.get::<i64>())).await;
            assert_eq!(count.unwrap(), Some(rows), "{table}");
        }
    });
}
