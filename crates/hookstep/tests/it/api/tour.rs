//! One valid call of every `/v1` route, for the rules that hold on all of them.

use serde_json::{Value, json};

use crate::harness::{Api, Json, Receiver, Reply, Webhook};

/// What a route asks of a key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Webhooks,
    Feed,
    Publishing,
    Erasing,
    Keys,
    Orgs,
    Audit,
    /// Any key will do.
    Nothing,
}

pub struct Call {
    pub need: Need,
    pub method: &'static str,
    /// The path, with `{…}` in place of each id.
    pub route: &'static str,
    pub path: String,
    pub body: String,
    pub success: u16,
}

impl Call {
    /// It is a `POST` only for the size of what it takes.
    pub fn is_a_trial(&self) -> bool {
        self.route == "/v1/transformations/try"
    }

    pub async fn by(&self, api: &Api) -> Reply {
        api.send(self.method, &self.path, self.body.clone()).await
    }
}

/// The calls all succeed if they are made in order, and so does any subset that shares a [`Need`].
pub struct Tour {
    pub calls: Vec<Call>,
    /// Paused, with one pending delivery.
    pub webhook: Webhook,
    pub receiver: Receiver,
}

impl Tour {
    /// Makes the things that the calls name. The `operator` has to name an organisation.
    pub async fn prepare(operator: &Api) -> Self {
        use Need::{Audit, Erasing, Feed, Keys, Nothing, Orgs, Publishing, Webhooks};

        let receiver = Receiver::start().await;
        let webhook = operator.register(&receiver.url()).await;
        webhook.pause().await;
        let event = operator.publish("card.verified").await;
        let delivery = webhook.deliveries().await.remove(0);
        let new_key = json!({"role": "admin", "scopes": ["keys:manage"]});
        let key = operator.post("/v1/api-keys", new_key.clone()).await.expect(201);
        let org = operator.post("/v1/orgs", json!({"name": "Spare"})).await.expect(201);
        let nothing = json!({"created_since": "2020-01-01", "created_before": "2020-01-02"});
        let recovery = operator.post("/v1/recoveries", nothing.clone()).await.expect(202);

        let source = operator.post("/v1/sources", json!({"name": "toured", "provider": "github"})).await.expect(201);
        operator.send("PUT", "/v1/event-types/card.toured", "{}".to_owned()).await.expect(200);

        let call = |need, request: &'static str, body: Value, success| {
            let (method, route) = request.split_once(' ').unwrap();
            let path = route
                .replace("{webhook}", &webhook.id)
                .replace("{delivery}", &delivery["id"].to_string())
                .replace("{event}", event["id"].text())
                .replace("{recovery}", recovery["id"].text())
                .replace("{source}", source["id"].text())
                .replace("{type}", "card.toured")
                .replace("{key}", key["id"].to_string().trim_matches('"'))
                .replace("{org}", &org["id"].to_string());
            let body = if body.is_null() { String::new() } else { body.to_string() };
            Call { need, method, route, path, body, success }
        };
        let calls = vec![
            call(Webhooks, "POST /v1/webhooks", json!({"url": receiver.url(), "events": ["invoice.*"]}), 201),
            call(Webhooks, "GET /v1/webhooks", Value::Null, 200),
            call(Webhooks, "GET /v1/webhooks/{webhook}", Value::Null, 200),
            call(Webhooks, "PATCH /v1/webhooks/{webhook}", json!({"description": "changed"}), 200),
            call(Webhooks, "POST /v1/webhooks/{webhook}/test", json!({}), 200),
            call(Webhooks, "POST /v1/webhooks/{webhook}/pause", json!({}), 200),
            call(Webhooks, "POST /v1/webhooks/{webhook}/rotate-secret", json!({}), 200),
            call(Webhooks, "POST /v1/webhooks/{webhook}/revoke-previous-secret", json!({}), 200),
            call(Webhooks, "GET /v1/webhooks/{webhook}/deliveries", Value::Null, 200),
            call(Webhooks, "GET /v1/webhooks/{webhook}/deliveries/{delivery}", Value::Null, 200),
            call(Webhooks, "POST /v1/webhooks/{webhook}/deliveries/{delivery}/skip", json!({}), 200),
            call(Webhooks, "POST /v1/webhooks/{webhook}/deliveries/{delivery}/redeliver", json!({}), 202),
            call(Webhooks, "POST /v1/webhooks/{webhook}/replay", json!({"created_since": "2020-01-01T00:00:00Z"}), 202),
            call(Webhooks, "DELETE /v1/webhooks/{webhook}/replay", Value::Null, 204),
            call(Webhooks, "GET /v1/webhook-events/{event}/outcomes", Value::Null, 200),
            call(Webhooks, "POST /v1/recoveries", nothing, 202),
            call(Webhooks, "GET /v1/recoveries/{recovery}", Value::Null, 200),
            call(Webhooks, "DELETE /v1/recoveries/{recovery}", Value::Null, 204),
            call(Webhooks, "POST /v1/webhooks/{webhook}/skip", json!({"through_sequence": 2}), 200),
            call(Webhooks, "POST /v1/webhooks/{webhook}/disable", json!({}), 200),
            call(Webhooks, "POST /v1/webhooks/{webhook}/resume", json!({}), 200),
            call(Webhooks, "DELETE /v1/webhooks/{webhook}", Value::Null, 204),
            call(Webhooks, "POST /v1/console-links", json!({}), 201),
            call(
                Webhooks,
                "POST /v1/transformations/try",
                json!({"transformation": "transform = () => ({ body: 1 })", "event": {"type": "a"}}),
                200,
            ),
            call(Webhooks, "POST /v1/sources", json!({"name": "github", "provider": "github"}), 201),
            call(Webhooks, "GET /v1/sources", Value::Null, 200),
            call(Webhooks, "GET /v1/sources/{source}", Value::Null, 200),
            call(Webhooks, "PATCH /v1/sources/{source}", json!({"secret": "a dummy secret"}), 200),
            call(Webhooks, "DELETE /v1/sources/{source}", Value::Null, 204),
            call(Publishing, "POST /v1/events", json!({"type": "card.issued"}), 202),
            call(Publishing, "POST /v1/events/batch", json!({"events": [{"type": "card.issued"}]}), 202),
            call(Publishing, "POST /v1/events/bulk", json!({"events": [{"type": "card.issued"}]}), 202),
            call(Feed, "GET /v1/webhook-events", Value::Null, 200),
            call(Feed, "GET /v1/webhook-events/{event}", Value::Null, 200),
            call(Erasing, "POST /v1/events/erase", json!({"event_id": event["id"]}), 200),
            call(Nothing, "GET /v1/event-types", Value::Null, 200),
            call(Nothing, "GET /v1/catalog/openapi.json", Value::Null, 200),
            call(Nothing, "GET /v1/event-types/{type}", Value::Null, 200),
            call(Orgs, "PUT /v1/event-types/{type}", json!({"description": "changed"}), 200),
            call(Orgs, "DELETE /v1/event-types/{type}", Value::Null, 204),
            call(Audit, "GET /v1/audit", Value::Null, 200),
            call(Keys, "POST /v1/api-keys", new_key, 201),
            call(Keys, "GET /v1/api-keys", Value::Null, 200),
            call(Keys, "DELETE /v1/api-keys/{key}", Value::Null, 204),
            call(Orgs, "POST /v1/orgs", json!({"name": "Another"}), 201),
            call(Orgs, "GET /v1/orgs", Value::Null, 200),
            call(Orgs, "GET /v1/orgs/{org}", Value::Null, 200),
            call(Orgs, "PATCH /v1/orgs/{org}", json!({"name": "Renamed"}), 200),
            call(Orgs, "DELETE /v1/orgs/{org}", Value::Null, 204),
        ];
        Self { calls, webhook, receiver }
    }
}
