//! `sources`, and `--provider` for `listen` and `verify`.

use hookstep_protocol::Scheme;
use serde_json::Value;

use super::{SECRET, Sender, path_in};
use crate::harness::{OPERATOR_KEY, Process, Receiver, Server, hookstep};

#[tokio::test]
async fn from_nothing_to_a_github_event_on_a_laptop() {
    let (server, handler) = (Server::start().await, Receiver::start().await);
    let command = |arguments: &[&str]| {
        let mut command = hookstep(arguments);
        command.env("HOOKSTEP_URL", format!("http://{}", server.address())).env("HOOKSTEP_KEY", OPERATOR_KEY);
        command
    };
    let run = async |arguments: &[&str]| Process::run(&mut command(arguments)).await;

    let added = run(&["sources", "add", "github", "--provider", "GitHub", "--json"]).await;
    let github =
        Sender::new(&server.api(), path_in(&serde_json::from_str::<Value>(added.ok()).unwrap()), Scheme::GITHUB);
    github.of("ping", 0).send("{}").await.expect(503);
    assert!(run(&["sources", "show", "github"]).await.ok().contains("Refused: 1"));
    run(&["sources", "edit", "github", "--secret", SECRET]).await.ok();
    let flags = ["--events", "github.*", "--provider", "github", "--secret", SECRET, "--forward-to", &handler.url()];
    let listener = Process::spawn(command(&["listen"]).args(flags));
    listener.logged("following the feed").await;
    let body = "{\"zen\": \"Keep it short.\"}";
    github.of("ping", 1).send(body).await.expect(204);

    let request = handler.request(1).await;
    assert_eq!((request.text(), request.header("x-github-event")), (body, "ping"));
    let signature = format!("X-Hub-Signature-256: {}", request.header("x-hub-signature-256"));
    let verify = async |secret| {
        let mut verify =
            hookstep(&["verify", "--provider", "github", "--secret", secret, "-H", &signature, "--body", "-"]);
        Process::run_with_input(&mut verify, &request.body).await
    };
    verify(SECRET).await.ok();
    verify("another secret").await.failed(1, "no signature");

    assert!(run(&["sources", "list"]).await.ok().contains(&github.path));
    run(&["sources", "delete", "github"]).await.ok();
    run(&["sources", "show", "github"]).await.failed(1, "there is no source");
}
