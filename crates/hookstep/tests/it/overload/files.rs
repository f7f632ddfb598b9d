//! A server that is out of file descriptors holds its lines, and blames no receiver.

use rlimit::{Resource, prlimit};
use serde_json::json;

use crate::harness::{Caller, Json, Receiver, Server, Setup, Webhook};

/// Starts a server whose one webhook is paused with a delivery pending, and which has not looked up a name yet.
async fn scene(url: &str) -> (Server, Webhook) {
    let mut server = Setup::new().also("--allow-network", "::1/128").flag("--pause-after", 1).start().await;
    let webhook = server.api().register(url).await;
    webhook.pause().await;
    server.api().publish("card.issued").await;
    server.restart().await;
    (server, webhook)
}

/// Returns the limit that it had.
fn limit_files(server: &Server, files: u64) -> u64 {
    let (pid, mut soft, mut hard) = (server.process.id().cast_signed(), 0, 0);
    prlimit(pid, Resource::NOFILE, None, Some((&mut soft, &mut hard))).unwrap();
    prlimit(pid, Resource::NOFILE, Some((files, hard)), None).unwrap();
    soft
}

/// Resumes the webhook with no descriptor left, and checks that its line is held up without a mark against it.
async fn assert_held_up(server: &Server, webhook: &Webhook) -> u64 {
    let (mut caller, path) = (Caller::connect(server.address()).await, webhook.path());
    // Each of the store's readers opens its files at its first read.
    for _ in 0..32 {
        caller.call(&format!("GET {path}"), "").await.expect(200);
    }
    let usual = limit_files(server, 3);

    caller.call(&format!("POST {path}/resume"), "").await.expect(200);

    server.process.logged("cannot send: Too many open files").await;
    caller.call(&format!("POST {path}/test"), "").await.problem(503, "unavailable");
    let held = caller.call(&format!("GET {path}"), "").await.expect(200);
    assert_eq!((held["status"].text(), &held["consecutive_failures"]), ("active", &json!(0)));
    assert_eq!(caller.call(&format!("GET {path}/deliveries"), "").await.expect(200)["data"][0]["attempts"], json!([]));
    usual
}

#[tokio::test]
async fn a_connection_that_cannot_be_opened_is_no_attempt_and_sending_goes_on_by_itself() {
    let receiver = Receiver::start().await;
    let (server, webhook) = scene(&receiver.url()).await;

    let usual = assert_held_up(&server, &webhook).await;
    limit_files(&server, usual);

    assert_eq!(receiver.request(1).await.attempt(), 1);
    assert_eq!(webhook.until_delivery(1, "succeeded").await["attempts"].items().len(), 1);
}

#[tokio::test]
async fn nor_is_a_name_that_cannot_be_looked_up() {
    let receiver = Receiver::start().await;
    let (server, webhook) = scene(&receiver.url().replace("127.0.0.1", "localhost")).await;

    assert_held_up(&server, &webhook).await;
}
