//! `--proxy-url` and `--proxy-resolves`, through a real proxy.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::scene::{Scene, assert_signed, assert_unanswered, patient};
use crate::harness::{Authority, Proxy, Receiver, Setup};

/// The proxy's own address is not among those allowed.
fn through(proxy: &Proxy) -> Setup {
    patient().flag("--proxy-url", proxy.url()).flag("--allow-network", "127.0.0.1")
}

fn by_name(receiver: &Receiver) -> String {
    receiver.url().replace("127.0.0.1", "localhost")
}

#[tokio::test]
async fn https_and_http_go_through_a_tunnel_that_is_kept() {
    let authority = Authority::new();
    for receiver in [Receiver::start_https(authority.valid()).await, Receiver::start().await] {
        let proxy = Proxy::start("").await;
        let scene = Scene::around(receiver, through(&proxy).flag("--ca-file", authority.file())).await;

        scene.publish(3).await;
        scene.webhook.until("pending", 0).await;
        assert_eq!(scene.send_test().await["success"], true);

        assert_eq!(proxy.tunnels(), vec![scene.receiver.address().to_string(); 2]);
        assert_eq!((scene.sequences(), scene.receiver.connections()), (vec![1, 2, 3, 0], 2));
        assert_signed(&scene.receiver.request(1).await, &[&scene.webhook.secret]);
    }
}

#[tokio::test]
async fn the_receivers_certificate_is_still_checked() {
    let (authority, proxy) = (Authority::new(), Proxy::start("").await);
    let receiver = Receiver::start_https(authority.for_another_name()).await;
    let scene = Scene::around(receiver, through(&proxy).flag("--ca-file", authority.file())).await;

    assert_unanswered(&scene.send_test().await, "tls");
}

#[tokio::test]
async fn the_tunnel_names_the_checked_address_and_the_request_names_the_host() {
    let proxy = Proxy::start("").await;
    let scene = Scene::with(through(&proxy).also("--allow-network", "::1")).await;
    scene.set(json!({"url": by_name(&scene.receiver)})).await;

    assert_eq!(scene.send_test().await["success"], true);

    let address = scene.receiver.address();
    assert_eq!(proxy.tunnels().last(), Some(&address.to_string()));
    assert_eq!(scene.receiver.request(1).await.header("host"), format!("localhost:{}", address.port()));
}

#[tokio::test]
async fn the_guard_judges_the_receiver_and_not_the_proxy() {
    let proxy = Proxy::start("").await;
    let mut scene = Scene::with(through(&proxy)).await;

    scene.server.restart_with(|setup| setup.flag("--allow-network", proxy.address.ip())).await;

    assert_unanswered(&scene.attempt_answered(200).await["attempts"][0], "address_refused");
    scene.webhook.patch(json!({"url": by_name(&scene.receiver)})).await.problem(422, "url_refused");
    assert_eq!((proxy.tunnels().len(), scene.receiver.connections()), (0, 0));
}

#[tokio::test]
async fn a_proxy_that_resolves_is_given_the_name_and_a_bare_address_is_still_judged() {
    let (authority, proxy) = (Authority::new(), Proxy::start("").await);
    let receiver = Receiver::start_https(authority.valid()).await;
    let setup = through(&proxy).without("--allow-network").switch("--proxy-resolves");
    let server = setup.flag("--ca-file", authority.file()).start().await;
    let webhook = server.api().register(&by_name(&receiver)).await;

    server.api().publish("a").await;

    webhook.until_delivery(1, "succeeded").await;
    assert_eq!(proxy.tunnels(), [format!("localhost:{}", receiver.address().port())]);
    for host in ["127.0.0.1", "127.1", "2130706433", "[::ffff:127.0.0.1]"] {
        webhook.patch(json!({"url": receiver.url().replace("127.0.0.1", host)})).await.problem(422, "url_refused");
    }
}

#[tokio::test]
async fn credentials_reach_the_proxy_and_nobody_else() {
    let proxy = Proxy::start("BasicAuth sender hush-hush").await;
    let as_sender = |password| format!("http://sender:{password}@{}", proxy.address);
    let mut scene = Scene::with(through(&proxy).flag("--proxy-url", as_sender("hush-wrong"))).await;
    let refused = scene.attempt_answered(200).await;
    assert!(assert_unanswered(&refused["attempts"][0], "connect").contains("proxy"));
    let first_log = scene.server.stderr();

    scene.server.restart_with(|setup| setup.flag("--proxy-url", as_sender("hush%2Dhush"))).await;
    scene.webhook.resume().await;

    let (delivery, request) = (scene.webhook.until_delivery(1, "succeeded").await, scene.receiver.request(1).await);
    let seen = format!("{delivery} {:?} {first_log} {}", request.headers, scene.server.stderr());
    for secret in ["hush", &BASE64_STANDARD.encode("sender:hush-"), &proxy.address.to_string()] {
        assert!(!seen.contains(secret), "{secret} is in {seen}");
    }
}

#[tokio::test]
async fn nothing_goes_round_a_proxy_that_refuses_or_is_down() {
    let mut proxy = Proxy::start("ConnectPort 443").await;
    let scene = Scene::with(through(&proxy)).await;

    assert!(assert_unanswered(&scene.send_test().await, "connect").contains("403"));
    proxy.process.kill().await;
    assert!(assert_unanswered(&scene.send_test().await, "connect").contains("proxy"));

    assert_eq!(scene.receiver.connections(), 0);
}

#[tokio::test]
async fn a_wrong_flag_stops_the_start_without_repeating_the_password() {
    for url in ["socks5://sender:hush@127.0.0.2:1080", "sender:hush@127.0.0.2:3128", "http://sender:hush/@127.0.0.2"] {
        let (code, stderr) = Setup::on_sqlite().flag("--proxy-url", url).fail_to_start().await;
        assert!(code == 2 && stderr.contains("--proxy-url") && !stderr.contains("hush"), "{code}: {stderr}");
    }

    let (code, stderr) = Setup::on_sqlite().switch("--proxy-resolves").fail_to_start().await;
    assert!(code == 2 && stderr.contains("--proxy-url"), "{code}: {stderr}");
    Setup::on_sqlite().variable("HOOKSTEP_PROXY_RESOLVES", false).start().await;
}
