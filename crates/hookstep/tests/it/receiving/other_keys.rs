//! `receive`, `verify` and `sign` with other senders' keys and headers.

use hookstep_protocol::Secret;
use serde_json::json;

use crate::harness::{Ended, Inbox, Json, Process, SECRET, Server, hookstep};

async fn run(arguments: &[&str]) -> Ended {
    Process::run_with_input(&mut hookstep(&[arguments, &["--body", "-"]].concat()), b"{}").await
}

#[tokio::test]
async fn verify_accepts_what_sign_writes_in_each_scheme_and_only_under_its_key() {
    let key = Secret::generate_ed25519().unwrap();
    let (public, bare) = (key.public_key().unwrap().to_string(), SECRET.strip_prefix("whsec_").unwrap());
    let text = ["--secret-text", "any, old text"];
    for (signer, holder, scheme, is_named) in [
        (["--secret", SECRET], ["--secret", bare], "standard:svix", false),
        (["--secret", key.expose()], ["--secret", &public], "standard", false),
        (text, text, "timestamped:Stripe-Signature", true),
        (text, text, "hex:X-Hub-Signature-256", true),
        (text, text, "base64:X-Shopify-Hmac-Sha256", true),
        (text, text, "slack", true),
    ] {
        let signed = run(&[&["sign", "--signing", scheme], &signer[..]].concat()).await;
        let mut verify =
            Vec::from_iter(["verify"].into_iter().chain(signed.ok().lines().flat_map(|line| ["-H", line])));
        verify.extend(is_named.then_some(["--signing", scheme]).into_iter().flatten());

        run(&[&verify[..], &holder].concat()).await.ok();
        run(&[&verify[..], &["--secret-text", "another secret"]].concat()).await.failed(1, "no signature");
    }
}

#[tokio::test]
async fn an_inbox_with_a_public_key_takes_bare_data_under_svix_headers_and_knows_a_test() {
    let (server, key) = (Server::start().await, Secret::generate_ed25519().unwrap());
    let inbox = Inbox::start(&["--secret", &key.public_key().unwrap().to_string()]).await;
    let webhook = json!({"url": format!("http://{}/", inbox.address()), "events": ["*"], "secret": key.expose(), "payload": "data", "signing": [{"scheme": "standard", "header": "svix"}]});
    let id = server.api().post("/v1/webhooks", webhook).await.expect(201)["id"].clone();
    server.api().put("/v1/event-types/a", json!({"example": {"type": "a", "total": 0}})).await;

    let test = server.api().post(&format!("/v1/webhooks/{}/test", id.text()), json!({"type": "a"})).await.expect(200);
    server.api().publish_with(json!({"type": "a", "data": {"type": "a", "total": 42}})).await;

    assert_eq!(test["success"], true);
    assert_eq!(inbox.printed(1).await[0]["total"], 42);
}
