//! `--tls-cert` and `--tls-key`.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Authority, Caller, Inbox, Json, OPERATOR_KEY, Process, SECRET, Setup, hookstep};

struct Files(TempDir);

impl Files {
    fn of([certificate, key]: &[String; 2]) -> Self {
        let files = Self(TempDir::new().unwrap());
        files.replace("cert", certificate);
        files.replace("key", key);
        files
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    fn replace(&self, name: &str, text: &str) {
        fs::write(self.path("new"), text).unwrap();
        fs::rename(self.path("new"), self.path(name)).unwrap();
    }

    fn setup(&self) -> Setup {
        Setup::on_sqlite().flag("--tls-cert", self.path("cert")).flag("--tls-key", self.path("key"))
    }
}

#[tokio::test]
async fn an_event_goes_from_a_command_to_an_inbox_over_https_alone() {
    let authority = Authority::new();
    let files = Files::of(&authority.pair());
    let inbox = Inbox::start(&["--tls-cert", &files.path("cert"), "--tls-key", &files.path("key")]).await;
    let server = files.setup().flag("--ca-file", authority.file()).start().await;
    let base = format!("https://{}", server.address());
    let post = async |path: &str, body: Value| {
        let request = authority.client().post(format!("{base}{path}")).bearer_auth(OPERATOR_KEY);
        let reply = request.body(body.to_string()).send().await.unwrap().error_for_status().unwrap();
        serde_json::from_slice::<Value>(&reply.bytes().await.unwrap()).unwrap()
    };
    let url = format!("https://{}/", inbox.address());
    post("/v1/webhooks", json!({"url": url, "events": ["*"], "secret": SECRET})).await;

    let mut publish = hookstep(&["publish", "card.created", "--url", &base, "--key", OPERATOR_KEY]);
    Process::run(publish.env("SSL_CERT_FILE", authority.file())).await.ok();

    assert_eq!(inbox.printed(1).await[0]["type"], "card.created");
    let link = post("/v1/console-links", json!({})).await;
    let signed_in = authority.client().head(link["url"].text()).send().await.unwrap();
    assert!(signed_in.status().is_success() && link["url"].text().starts_with(&base));
}

#[tokio::test]
async fn a_renewal_is_picked_up_once_both_files_fit() {
    let [old, new] = [Authority::new(), Authority::new()];
    let files = Files::of(&old.pair());
    let server = files.setup().start().await;
    let url = format!("https://{}/healthz", server.address());
    let trusted = async || [old.client().get(&url).send().await.is_ok(), new.client().get(&url).send().await.is_ok()];
    let [certificate, key] = new.pair();

    files.replace("cert", &certificate);
    server.process.logged("--tls-key is not the key of").await;
    assert_eq!(trusted().await, [true, false]);

    files.replace("key", &key);
    server.process.logged("the renewed certificate is in use").await;
    assert_eq!(trusted().await, [false, true]);
}

#[tokio::test]
async fn one_file_from_windows_may_hold_both() {
    let authority = Authority::new();
    let [certificate, key] = authority.pair();
    let both = format!("\u{feff}{key}subject=localhost\n{certificate}").replace('\n', "\r\n");
    let files = Files::of(&[both.clone(), both]);
    let server = files.setup().start().await;

    let reply = authority.client().get(format!("https://{}/readyz", server.address())).send().await.unwrap();

    assert_eq!(reply.status(), 200);
}

#[tokio::test]
async fn plain_http_is_told_why_and_a_silent_client_is_let_go() {
    let files = Files::of(&Authority::new().pair());
    let server = files.setup().flag("--client-timeout", "2s").start().await;
    let mut silent = Caller::connect(server.address()).await;

    let refusal = server.api().post("/v1/events", json!({"type": "a"})).await.expect(400);

    assert!(refusal["detail"].text().contains("speaks HTTPS"));
    assert_eq!(silent.closed().await, 0);
}

#[tokio::test]
async fn unfit_files_stop_the_start_with_the_cause_and_no_key() {
    let ([certificate, key], [_, other_key]) = (Authority::new().pair(), Authority::new().pair());
    let secret = key.lines().nth(1).unwrap();
    for (pair, cause) in [
        ([key.clone(), certificate.clone()], "--tls-cert holds no whole certificate"),
        ([certificate.clone(), key[..100].into()], "--tls-key holds no whole key"),
        ([certificate.clone(), other_key], "--tls-key is not the key of"),
        ([certificate.clone(), key.replace("PRIVATE", "ENCRYPTED PRIVATE")], "has a passphrase"),
    ] {
        let files = Files::of(&pair);
        let (code, stderr) = files.setup().fail_to_start().await;
        assert!(code == 2 && stderr.contains(cause) && !stderr.contains(secret), "{stderr}");
    }
    let files = Files::of(&[certificate, key.clone()]);
    let (code, stderr) = files.setup().without("--tls-key").variable("HOOKSTEP_TLS_KEY", &key).fail_to_start().await;
    assert!(code == 2 && stderr.contains("--tls-key: cannot read") && !stderr.contains(secret), "{stderr}");
}
