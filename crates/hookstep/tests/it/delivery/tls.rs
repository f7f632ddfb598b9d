//! Delivery over HTTPS, and certificate problems named so that a receiver's owner can mend them.

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::scene::{Scene, assert_signed, assert_unanswered, attempts, patient};
use crate::harness::{Authority, Receiver, in_time};

async fn trusting(authority: &Authority, certificate: TlsAcceptor) -> Scene {
    Scene::around(Receiver::start_https(certificate).await, patient().flag("--ca-file", authority.file())).await
}

async fn assert_certificate_refused(scene: &Scene, problem: &str) {
    scene.publish(1).await;

    let delivery = scene.webhook.until_attempts(1, 1).await;
    let error = assert_unanswered(&delivery["attempts"][0], "tls");
    assert!(error.contains("certificate") && error.contains(problem), "{error}");
    assert_eq!(scene.receiver.requests().len(), 0);
}

#[tokio::test]
async fn a_private_authority_is_named_as_the_problem_until_it_is_trusted() {
    let authority = Authority::new();
    let mut scene = Scene::around(Receiver::start_https(authority.valid()).await, patient()).await;
    assert_certificate_refused(&scene, "authority").await;

    scene.server.restart_with(|setup| setup.flag("--ca-file", authority.file())).await;
    scene.webhook.resume().await;

    scene.webhook.until_delivery(1, "succeeded").await;
    assert_signed(&scene.receiver.request(1).await, &[&scene.webhook.secret]);
}

#[tokio::test]
async fn an_expired_certificate_is_named() {
    let authority = Authority::new();

    assert_certificate_refused(&trusting(&authority, authority.expired()).await, "expired").await;
}

#[tokio::test]
async fn a_certificate_for_another_name_is_named() {
    let authority = Authority::new();

    assert_certificate_refused(&trusting(&authority, authority.for_another_name()).await, "name").await;
}

#[tokio::test]
async fn trusting_one_authority_trusts_no_other() {
    assert_certificate_refused(&trusting(&Authority::new(), Authority::new().valid()).await, "certificate").await;
}

#[tokio::test]
async fn a_host_name_is_checked_against_the_certificate_and_sent_as_the_host() {
    let authority = Authority::new();
    let setup = patient().flag("--ca-file", authority.file()).also("--allow-network", "::1/128");
    let scene = Scene::around(Receiver::start_https(authority.valid()).await, setup).await;
    let host = format!("localhost:{}", scene.receiver.address().port());
    scene.webhook.patch(json!({"url": format!("https://{host}/hook")})).await.expect(200);

    scene.publish(1).await;

    assert_eq!(scene.receiver.request(1).await.header("host"), host);
}

#[tokio::test]
async fn a_port_that_speaks_plain_http_is_a_tls_failure() {
    let scene = Scene::start().await;
    let plain = TcpListener::bind("127.0.0.1:0").await.unwrap();
    scene.webhook.patch(json!({"url": format!("https://{}/", plain.local_addr().unwrap())})).await.expect(200);

    scene.publish(1).await;
    let (mut stream, _) = in_time("a connection", plain.accept()).await.unwrap();
    stream.read_u8().await.unwrap();
    stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await.unwrap();

    assert_unanswered(&scene.webhook.until_attempts(1, 1).await["attempts"][0], "tls");
}

#[tokio::test]
async fn a_reused_tls_connection_that_is_cut_fails_no_attempt() {
    let authority = Authority::new();
    let scene = trusting(&authority, authority.valid()).await;
    scene.receiver.drop_second_requests();

    scene.publish(2).await;

    assert_eq!(attempts(&scene.webhook.until_attempts(2, 1).await, "status_code"), [200]);
    assert_eq!(scene.sequences(), [1, 2, 2]);
}
