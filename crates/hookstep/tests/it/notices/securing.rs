//! TLS to the mail server, and where its password may go.

use super::mail_server::{MailServer, Tls};
use super::scene::{ADA, Scene, WILL_RETRY, mailing, news};
use crate::harness::Authority;

/// A server that has one notice to mail, with a password.
async fn with_a_notice(mail: &MailServer, authority: &Authority, scheme: &str, query: &str) -> Scene {
    let url = format!("{scheme}://hookstep:sw0rdfish@{}{query}", mail.address());
    let scene = Scene::with(mailing(mail).flag("--smtp-url", url).variable("SSL_CERT_FILE", authority.file())).await;
    scene.publish_answered([410]).await;
    scene
}

#[tokio::test]
async fn a_password_and_its_mail_go_over_tls() {
    let authority = Authority::new();
    for (scheme, query, tls) in [
        ("smtps", "", Tls::AtOnce(authority.valid())),
        ("smtp", "?tls=required", Tls::Offered(authority.valid())),
        ("smtp", "", Tls::Offered(authority.valid())),
    ] {
        let mail = MailServer::with_tls(tls);

        let _scene = with_a_notice(&mail, &authority, scheme, query).await;

        assert_eq!(news(&mail.letters(ADA, 1).await), ["Webhook disabled"]);
        assert!(mail.heard("AUTH") > 0 && !mail.heard_in_the_clear("AUTH") && !mail.heard_in_the_clear("MAIL"));
    }
}

#[tokio::test]
async fn a_server_without_tls_gets_no_password() {
    for query in ["", "?tls=opportunistic"] {
        let mail = MailServer::start();

        let scene = with_a_notice(&mail, &Authority::new(), "smtp", query).await;

        assert!(scene.logged(WILL_RETRY).await.contains("tls=none"));
        assert_eq!((mail.heard("AUTH"), mail.heard("MAIL")), (0, 0));
    }
}

#[tokio::test]
async fn a_server_with_a_bad_certificate_gets_no_password() {
    let authority = Authority::new();
    for (scheme, tls) in
        [("smtp", Tls::Offered(authority.for_another_name())), ("smtps", Tls::AtOnce(Authority::new().valid()))]
    {
        let mail = MailServer::with_tls(tls);

        let scene = with_a_notice(&mail, &authority, scheme, "").await;

        assert!(scene.logged(WILL_RETRY).await.contains("certificate"));
        assert_eq!(mail.heard("AUTH"), 0);
    }
}
