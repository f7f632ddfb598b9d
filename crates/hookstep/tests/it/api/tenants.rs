//! No organisation sees or changes what belongs to another, and `X-Org-Id` is never guessed.

use serde_json::json;

use super::tour::{Need, Tour};
use crate::harness::{Api, Json, Receiver, Server, each};

async fn admin_of(org: &Api) -> Api {
    org.create_key("admin", &["webhooks:manage", "events:publish", "events:erase", "keys:manage", "audit:read"]).await
}

#[tokio::test]
async fn another_organisations_things_are_not_found_on_any_route() {
    let server = Server::start().await;
    let (acme, globex) = (server.api().create_org("acme").await, server.api().create_org("globex").await);
    let tour = Tour::prepare(&acme).await;
    let (webhook, deliveries) = (tour.webhook.get().await, tour.webhook.deliveries().await);

    for stranger in [admin_of(&globex).await, globex] {
        for call in tour
            .calls
            .iter()
            .filter(|call| !matches!(call.need, Need::Orgs | Need::Nothing) && call.route.contains('{'))
        {
            call.by(&stranger).await.problem(404, "not_found");
        }
    }

    assert_eq!((tour.webhook.get().await, tour.webhook.deliveries().await), (webhook, deliveries));
    assert_eq!(acme.list("/v1/api-keys").await.len(), 1);
    assert_eq!(tour.receiver.connections(), 0);
}

/// These routes name nothing in their path, but a body may name an event.
#[tokio::test]
async fn the_other_routes_show_and_change_nothing_of_another_organisation() {
    let server = Server::start().await;
    let (acme, globex) = (server.api().create_org("acme").await, server.api().create_org("globex").await);
    let (tour, stranger) = (Tour::prepare(&acme).await, admin_of(&globex).await);
    let holdings = async || [acme.feed().await, acme.list("/v1/webhooks").await, acme.list("/v1/api-keys").await];
    let before = holdings().await;

    for call in tour.calls.iter().filter(|call| call.need != Need::Orgs && !call.route.contains('{')) {
        let reply = call.by(&stranger).await.expect(call.success).to_string();
        assert!(before.concat().iter().filter_map(|held| held["id"].as_str()).all(|id| !reply.contains(id)), "{reply}");
    }

    assert_eq!(holdings().await, before);
}

#[tokio::test]
async fn lists_hold_nothing_of_another_organisation() {
    let server = Server::start().await;
    let (acme, globex) = (server.api().create_org("acme").await, server.api().create_org("globex").await);
    let _tour = Tour::prepare(&acme).await;

    for list in ["/v1/webhooks", "/v1/api-keys", "/v1/webhook-events"] {
        assert_eq!((acme.list(list).await.len(), globex.list(list).await.len()), (1, 0), "{list}");
    }
}

#[tokio::test]
async fn another_organisations_delivery_is_not_found_under_ones_own_webhook() {
    let server = Server::start().await;
    let (acme, globex) = (server.api().create_org("acme").await, server.api().create_org("globex").await);
    let tour = Tour::prepare(&acme).await;
    let own = globex.register(&tour.receiver.url()).await;

    for call in tour.calls.iter().filter(|call| call.route.contains("{delivery}")) {
        globex.send(call.method, &call.path.replace(&tour.webhook.id, &own.id), "").await.problem(404, "not_found");
    }
    let event = acme.feed().await.remove(0);
    assert!(globex.list(&format!("{}/deliveries?event_id={}", own.path(), event["id"].text())).await.is_empty());
}

#[tokio::test]
async fn an_event_goes_only_to_its_own_organisations_webhooks() {
    let (server, receiver) = (Server::start().await, Receiver::start().await);
    let (acme, globex) = (server.api().create_org("acme").await, server.api().create_org("globex").await);
    let webhook = globex.register(&receiver.url()).await;

    admin_of(&acme).await.publish("of.acme").await;
    admin_of(&globex).await.publish("of.globex").await;

    assert_eq!(receiver.request(1).await.json()["type"], "of.globex");
    assert_eq!(each(&webhook.deliveries().await, "event_type"), ["of.globex"]);
}

#[tokio::test]
async fn a_key_of_one_organisation_may_name_no_other() {
    let server = Server::start().await;
    let (acme, globex) = (server.api().create_org("acme").await, server.api().create_org("globex").await);
    let tour = Tour::prepare(&acme).await;
    let admin = admin_of(&globex).await;

    for call in &tour.calls {
        // An unknown name gets the same answer, so the key cannot learn which organisations exist.
        for other in ["acme", "2", "nobody", "999", "*"] {
            call.by(&admin.in_org(other)).await.problem(403, "forbidden");
        }
    }
    for own in ["globex", "3"] {
        assert_eq!(admin.in_org(own).publish("card.verified").await["org_id"], 3);
    }
}

#[tokio::test]
async fn the_header_may_be_left_out_only_while_the_first_organisation_is_alone() {
    let server = Server::start().await;
    let operator = server.api();
    let body = json!({"role": "member", "scopes": ["events:publish"], "all_orgs": true});
    let publisher = operator.with_key(operator.post("/v1/api-keys", body).await.expect(201)["key"].text());
    assert_eq!(publisher.publish("card.verified").await["org_id"], 1);

    operator.create_org("acme").await;
    publisher.post("/v1/events", json!({"type": "card.verified"})).await.invalid("X-Org-Id");
    assert_eq!(publisher.in_org("acme").publish("card.verified").await["org_id"], 2);

    operator.delete("/v1/orgs/1").await.expect(204);
    publisher.post("/v1/events", json!({"type": "card.verified"})).await.invalid("X-Org-Id");

    operator.delete("/v1/orgs/acme").await.expect(204);
    operator.post("/v1/orgs", json!({"name": "A customer", "id": 1})).await.expect(201);
    publisher.post("/v1/events", json!({"type": "card.verified"})).await.invalid("X-Org-Id");
}

/// A bulk says so of each event.
#[track_caller]
fn assert_needs_one_org(reply: &crate::harness::Reply) {
    match reply.expect(422)["data"][0]["error"]["detail"].as_str() {
        Some(detail) => assert!(detail.starts_with("X-Org-Id"), "{reply}"),
        None => drop(reply.invalid("X-Org-Id")),
    }
}

#[tokio::test]
async fn with_several_organisations_only_routes_about_none_go_without_the_header() {
    let server = Server::start().await;
    let tour = Tour::prepare(&server.api().in_org(1)).await;

    for call in &tour.calls {
        match (call.need, call.method) {
            (Need::Orgs | Need::Nothing, _) | (Need::Keys, "GET") => {
                drop(call.by(&server.api()).await.expect(call.success))
            }
            _ if call.route.contains("{recovery}") => drop(call.by(&server.api()).await.expect(call.success)),
            // Without the header these are the keys for all organisations, and this key is not among them.
            (Need::Keys, "DELETE") => drop(call.by(&server.api()).await.problem(404, "not_found")),
            _ => assert_needs_one_org(&call.by(&server.api()).await),
        }
    }
}

#[tokio::test]
async fn naming_an_unknown_organisation_is_not_found() {
    let server = Server::start().await;

    for unknown in ["nobody", "999"] {
        let api = server.api().in_org(unknown);
        api.post("/v1/events", json!({"type": "card.verified"})).await.problem(404, "not_found").naming(unknown);
    }
    assert!(server.api().feed().await.is_empty());
}

#[tokio::test]
async fn an_empty_header_does_not_stand_for_some_organisation() {
    let server = Server::start().await;
    server.api().create_org("acme").await;

    server.api().in_org("").post("/v1/events", json!({"type": "card.verified"})).await.invalid("X-Org-Id");
}

#[tokio::test]
async fn a_star_lists_webhooks_reads_what_an_id_names_and_recovers_but_does_nothing_else() {
    let server = Server::start().await;
    let tour = Tour::prepare(&server.api().in_org(1)).await;
    let active = server.api().create_org("acme").await.register(&tour.receiver.url()).await;
    let everywhere = server.api().in_org("*");

    let all = everywhere.list("/v1/webhooks?limit=1").await;
    assert!(all.len() == 2 && all.contains(&active.get().await) && all.contains(&tour.webhook.get().await));
    assert_eq!(each(&everywhere.list("/v1/webhooks?status=paused").await, "id"), [tour.webhook.id.as_str()]);

    for call in tour
        .calls
        .iter()
        .filter(|call| [Need::Webhooks, Need::Feed, Need::Publishing, Need::Erasing].contains(&call.need))
    {
        let is_of_one_org = call.route == "/v1/webhook-events" || call.route.starts_with("/v1/sources");
        if call.method == "GET" && !is_of_one_org || call.route.starts_with("/v1/recoveries") {
            call.by(&everywhere).await.expect(call.success);
        } else {
            assert_needs_one_org(&call.by(&everywhere).await);
        }
    }
}
