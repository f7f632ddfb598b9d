//! `--notices-org`.

use serde_json::json;

use super::impatient;
use crate::harness::{Api, Receiver, Setup};

#[tokio::test]
async fn one_webhook_hears_once_of_each_organisations_trouble_even_from_before_its_organisation_was_made() {
    let (mut server, gone) = (Setup::new().flag("--notices-org", "ops").start().await, Receiver::start().await);
    gone.always(410);
    let disable = async |org: &Api| {
        let webhook = impatient(org, &gone).await;
        org.publish("a").await;
        webhook.until("status", "disabled").await
    };
    let acme = server.api().create_org("acme").await;
    let first = disable(&acme).await;
    server.restart().await;
    let ops = server.api().create_org("ops").await;
    let listing = "/v1/webhook-events?type=webhook.disabled";
    ops.get(&format!("{listing}&wait=20")).await.expect(200);
    let second = disable(&ops).await;

    let told = Vec::from_iter(
        ops.list(listing)
            .await
            .iter()
            .map(|event| ["webhook_id", "org_id", "org_slug"].map(|member| event["data"][member].clone())),
    );
    let expected = [(first, "acme"), (second, "ops")]
        .map(|(webhook, slug)| [webhook["id"].clone(), webhook["org_id"].clone(), json!(slug)]);
    assert_eq!(told, expected);
    assert!(acme.list(listing).await[0]["data"].get("org_slug").is_none());
}
