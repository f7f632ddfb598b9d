//! The encryption key, and what may never be read from the data folder or the log.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookstep_protocol::{Secret, sign};
use serde_json::json;

use crate::harness::{Api, Json, OPERATOR_KEY, Received, Receiver, Setup};

fn encryption_key(filler: u8) -> String {
    BASE64_STANDARD.encode([filler; 32])
}

#[track_caller]
fn assert_signed_with(request: &Received, secrets: &[&str]) {
    let secrets: Vec<Secret> = secrets.iter().map(|secret| secret.parse().unwrap()).collect();
    let timestamp = request.header("webhook-timestamp").parse().unwrap();
    let expected = sign(&secrets, request.header("webhook-id"), timestamp, &request.body);
    assert_eq!(request.header("webhook-signature"), expected.standard);
}

async fn assert_refuses_the_key(setup: Setup) {
    let (code, stderr) = setup.fail_to_start().await;
    assert!(code == 2 && stderr.contains("encryption key"), "exited with {code}: {stderr}");
}

/// Makes a secret or key in each way that shows one, with replies that are remembered for a repeat.
async fn make_secrets(operator: &Api, receiver: &Receiver) -> Vec<String> {
    let api = operator.with_header("idempotency-key", "once");
    let webhook = api.register(&receiver.url()).await;
    let rotated = webhook.post("rotate-secret", json!({})).await.expect(200);
    let key = api.post("/v1/api-keys", json!({"role": "member", "scopes": ["events:publish"]})).await.expect(201);
    api.with_key(key["key"].text()).publish_with(json!({"type": "card.verified", "data": "the-payload"})).await;
    webhook.until_attempts(1, 1).await;
    [&webhook.secret, rotated["secret"].text(), key["key"].text()].map(without_prefix).into()
}

fn without_prefix(secret: &str) -> String {
    secret.split_once('_').unwrap().1.to_owned()
}

#[tokio::test]
async fn no_secret_or_key_is_in_the_data_folder_in_plain() {
    let (mut server, receiver) =
        (Setup::on_sqlite().without("--operator-key").in_terminal().start().await, Receiver::start().await);
    let operator_key = server.printed_operator_key().await;
    let secrets = make_secrets(&server.api().with_key(&operator_key), &receiver).await;

    server.kill().await;

    let files = server.setup().data_dir().read_dir().unwrap();
    let stored: Vec<u8> = files.flat_map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    let holds = |bytes: &[u8]| stored.windows(bytes.len()).any(|window| window == bytes);
    assert!(holds(b"the-payload"), "the search does not see what is stored");
    for secret in secrets.iter().chain([&without_prefix(&operator_key)]) {
        assert!(!holds(secret.as_bytes()), "{secret} is stored as text");
        assert!(!BASE64_STANDARD.decode(secret).is_ok_and(|bytes| holds(&bytes)), "{secret} is stored as bytes");
    }
}

#[tokio::test]
async fn no_secret_key_or_payload_is_logged() {
    let mut server = Setup::new().flag("--encryption-key", encryption_key(1)).start().await;
    let receiver = Receiver::start().await;
    receiver.always(500);
    let secrets = make_secrets(&server.api(), &receiver).await;
    server.api().with_key("a-mistyped-key").get("/v1/webhooks").await.expect(401);

    server.terminate().await;

    let output = server.stdout() + &server.stderr();
    let others = [OPERATOR_KEY, &encryption_key(1), "a-mistyped-key", "the-payload"].map(str::to_owned);
    for secret in secrets.iter().chain(&others) {
        assert!(!output.contains(secret), "{secret} is in {output}");
    }
}

#[tokio::test]
async fn a_wrong_key_stops_the_start_and_harms_nothing() {
    let mut server = Setup::new().flag("--encryption-key", encryption_key(1)).start().await;
    let receiver = Receiver::start().await;
    let webhook = server.api().register(&receiver.url()).await;
    server.terminate().await;

    assert_refuses_the_key(server.setup().flag("--encryption-key", encryption_key(2))).await;

    server.restart().await;
    server.api().publish("card.verified").await;
    assert_signed_with(&receiver.request(1).await, &[&webhook.secret]);
}

#[tokio::test]
async fn a_given_key_is_not_written_down_and_no_new_one_takes_its_place() {
    let mut server = Setup::on_sqlite().flag("--encryption-key", encryption_key(1)).start().await;
    server.terminate().await;

    assert_refuses_the_key(server.setup().without("--encryption-key")).await;

    assert!(!server.setup().data_dir().join("encryption.key").exists());
}

#[tokio::test]
async fn a_generated_key_that_is_missing_stops_the_start_until_it_is_given() {
    let (mut server, receiver) = (Setup::on_sqlite().start().await, Receiver::start().await);
    let webhook = server.api().register(&receiver.url()).await;
    server.terminate().await;
    let file = server.setup().data_dir().join("encryption.key");
    let key = fs::read_to_string(&file).unwrap();
    fs::remove_file(&file).unwrap();

    assert_refuses_the_key(server.setup()).await;

    server.restart_with(|setup| setup.variable("HOOKSTEP_ENCRYPTION_KEY", format!(" {key}\r\n"))).await;
    server.api().publish("card.verified").await;
    assert_signed_with(&receiver.request(1).await, &[&webhook.secret]);
}

#[tokio::test]
async fn with_two_keys_stored_secrets_move_to_the_first() {
    let (old, new) = (encryption_key(1), encryption_key(2));
    let (mut server, receiver) = (Setup::new().flag("--encryption-key", &old).start().await, Receiver::start().await);
    let remembered = server.api().with_header("idempotency-key", "once");
    let webhook = remembered.register(&receiver.url()).await;
    let rotated = webhook.post("rotate-secret", json!({})).await.expect(200);
    webhook.patch(json!({"headers": {"X-Token": "hush"}})).await.expect(200);

    server.restart_with(|setup| setup.flag("--encryption-key", &new).also("--encryption-key", &old)).await;
    server.restart_with(|setup| setup.flag("--encryption-key", &new)).await;

    server.api().publish("card.verified").await;
    assert_signed_with(&receiver.request(1).await, &[rotated["secret"].text(), &webhook.secret]);
    assert_eq!(receiver.request(1).await.header("x-token"), "hush");
    assert_eq!(remembered.register(&receiver.url()).await.secret, webhook.secret);
    server.terminate().await;
    assert_refuses_the_key(server.setup().flag("--encryption-key", &old)).await;
}
