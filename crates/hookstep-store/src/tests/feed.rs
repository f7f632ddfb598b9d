use super::*;
use hookstep_core::pattern::Patterns;
use proptest::prelude::*;
use proptest::{collection::vec, option, sample::select};

#[derive(Clone, Debug)]
enum Step {
    Publish(usize, Vec<&'static str>),
    Read(usize),
}

fn step() -> impl Strategy<Value = Step> {
    let types = vec(select(&["a", "a.b", "a.b.c", "a.c", "ab", "b.a"][..]), 1..8);
    prop_oneof![(0..2usize, types).prop_map(|(org, types)| Step::Publish(org, types)), (1..6usize).prop_map(Step::Read)]
}

async fn read(fixture: &Fixture, query: &mut FeedQuery, limit: usize) -> Page<Event> {
    query.paging.limit = limit;
    let page = fixture.store.feed(fixture.orgs[0].key, query.clone(), Timestamp::default()).await.unwrap();
    assert!(page.data.len() == limit || !page.has_more);
    query.paging.cursor = Some(page.next_cursor.expect("the feed always gives a cursor"));
    page
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_reader_gets_each_matching_event_once_and_in_order_while_others_are_added(
        steps in vec(step(), 1..40),
        types in option::of(select(&["*", "a", "a.*", "a.b.*,b.a", "ab,a.c,a", "none"][..])),
        since in option::of(0..20usize),
        before in option::weighted(0.2, 0..20usize),
    ) {
        block_on(async {
            let fixture = Fixture::new().await;
            let mut published = fixture.publish(0, &["a", "a.b", "ab", "b.a"].repeat(5)).await;
            let [since, before] = [since, before].map(|index| index.map(|index| published[index].created_at));
            let types: Option<Patterns> = types.map(|types| types.parse().unwrap());
            let mut query = FeedQuery { types: types.clone(), since, before, ..FeedQuery::all(Paging { limit: 1, cursor: None }) };

            let mut seen = Vec::new();
            for step in steps {
                match step {
                    Step::Publish(0, types) => published.extend(fixture.publish(0, &types).await),
                    Step::Publish(other, types) => _ = fixture.publish(other, &types).await,
                    Step::Read(limit) => seen.extend(read(&fixture, &mut query, limit).await.data),
                }
            }
            let rest = read(&fixture, &mut query, 1000).await;
            assert!(!rest.has_more);

            assert!(published.is_sorted_by(|a, b| a.created_at < b.created_at));
            published.retain(|event| types.as_ref().is_none_or(|types| types.matches(&event.r#type)));
            published.retain(|event| Some(event.created_at) >= since && before.is_none_or(|at| event.created_at < at));
            let seen: Vec<_> = seen.iter().chain(&rest.data).map(|event| event.id).collect();
            let mut newest_first = Vec::new();
            query.paging = Paging { limit: 7, cursor: None };
            while newest_first.is_empty() || query.paging.cursor.is_some() {
                let page = fixture.store.recent_events(fixture.orgs[0].key, query.clone(), Timestamp::default()).await.unwrap();
                query.paging.cursor = page.next_cursor;
                newest_first.push(page.data);
            }
            assert_eq!(seen, newest_first.iter().flatten().rev().map(|event| event.id).collect::<Vec<_>>());
            assert_eq!(seen, published.iter().map(|event| event.id).collect::<Vec<_>>());
        });
    }
}

#[test]
fn a_cursor_expires_only_when_an_event_after_it_has() {
    block_on(async {
        let fixture = Fixture::new().await;
        let events = fixture.publish(0, &["a", "a", "a"]).await;
        let mut query = FeedQuery::all(Paging { limit: 1, cursor: None });
        read(&fixture, &mut query, 1).await;
        let resume = |horizon| fixture.store.feed(fixture.orgs[0].key, query.clone(), horizon);

        assert_eq!(resume(events[1].created_at).await.unwrap().data[0].id, events[1].id);
        assert!(matches!(resume(events[2].created_at).await, Err(Error::CursorExpired)));
        assert!(
            fixture
                .store
                .purge_expired(&mut Timestamp::default(), ending_all_before(events[2].created_at))
                .await
                .unwrap()
        );
        assert!(matches!(resume(events[2].created_at).await, Err(Error::CursorExpired)));
    });
}
