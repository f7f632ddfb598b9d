//! Delivery over HTTPS, and certificate problems named so that a receiver's owner can mend them.

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair, date_time_ymd};
use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use serde_json::json;
use std::sync::Arc;
use tempfile::NamedTempFile;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::scene::{Scene, assert_signed, assert_unanswered, attempts, patient};
use crate::harness::{Authority, Receiver, in_time};

async fn trusting(authority: &Authority, certificate: TlsAcceptor) -> Scene {
    Scene::around(Receiver::start_https(certificate).await, patient().flag("--ca-file", authority.file())).await
}

/// As plain `openssl req -x509` makes one: self-signed, marked as an authority, and with a common name alone.
fn plain(common_name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}

/// A receiver that shows this certificate, and a PEM file of it.
#[expect(deprecated, reason = "a receiver in a test needs no post-quantum key exchange")]
async fn self_signed(params: CertificateParams) -> (Receiver, NamedTempFile) {
    let (key, file) = (KeyPair::generate().unwrap(), NamedTempFile::new().unwrap());
    let certificate = params.self_signed(&key).unwrap();
    std::fs::write(&file, certificate.pem()).unwrap();
    let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))
        .unwrap();
    (Receiver::start_https(Arc::new(config).into()).await, file)
}

async fn given_in_the_ca_file(params: CertificateParams) -> Scene {
    let (receiver, file) = self_signed(params).await;
    Scene::around(receiver, patient().flag("--ca-file", file.path().display())).await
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
    const NAMES: &str = "is not for the name 127.0.0.1, but for elsewhere.invalid";
    let authority = Authority::new();

    assert_certificate_refused(&trusting(&authority, authority.for_another_name()).await, NAMES).await;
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

#[tokio::test]
async fn a_self_signed_certificate_in_the_ca_file_is_trusted_as_itself() {
    let mut with_a_list_of_names = plain("Our receiver");
    with_a_list_of_names.subject_alt_names = CertificateParams::new(["127.0.0.1".into()]).unwrap().subject_alt_names;

    for params in [plain("127.0.0.1"), with_a_list_of_names] {
        let scene = given_in_the_ca_file(params).await;

        assert_eq!(attempts(&scene.attempt_answered(200).await, "status_code"), [200]);
    }
}

#[tokio::test]
async fn a_certificate_that_is_trusted_as_itself_still_needs_the_right_name_and_dates() {
    let [mut expired, mut early, mut listing_another] = [(); 3].map(|()| plain("127.0.0.1"));
    expired.not_after = date_time_ymd(2001, 1, 1);
    early.not_before = date_time_ymd(3001, 1, 1);
    listing_another.subject_alt_names = CertificateParams::new(["a.invalid".into()]).unwrap().subject_alt_names;

    for (params, problem) in [
        (expired, "has expired"),
        (early, "is not valid yet"),
        (listing_another, "but for a.invalid"),
        (plain("*.0.0.1"), "is not for the name 127.0.0.1"),
    ] {
        assert_certificate_refused(&given_in_the_ca_file(params).await, problem).await;
    }
}

#[tokio::test]
async fn a_look_alike_of_a_trusted_certificate_is_refused_in_words() {
    let ((_, trusted), (receiver, _)) = (self_signed(plain("127.0.0.1")).await, self_signed(plain("127.0.0.1")).await);
    let scene = Scene::around(receiver, patient().flag("--ca-file", trusted.path().display())).await;

    assert_certificate_refused(&scene, "is self-signed or an authority's own, and is not among those that are trusted")
        .await;
}

#[tokio::test]
async fn a_refused_handshake_is_given_its_likely_causes() {
    let scene = Scene::start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    scene.set(json!({"url": format!("https://{}/", listener.local_addr().unwrap())})).await;
    let alert = |number| vec![21, 3, 3, 0, 2, 2, number];

    for (reply, words) in [
        (alert(40), "only CBC"),
        (alert(70), "TLS 1.1 or older"),
        (alert(112), "no certificate for this name"),
        (alert(49), "alert number 49"),
        (Vec::new(), "hung up during the TLS handshake. Most likely"),
    ] {
        let refuse = async {
            let (mut stream, _) = in_time("a connection", listener.accept()).await.unwrap();
            stream.read_u8().await.unwrap();
            stream.write_all(&reply).await.unwrap();
            stream.shutdown().await.unwrap();
            stream
        };
        let (result, _still_open) = tokio::join!(scene.send_test(), refuse);

        assert!(assert_unanswered(&result, "tls").contains(words), "{result}");
    }
}
