//! Mail gets through a mail server's troubles, and those troubles reach nothing else.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::mail_server::MailServer;
use super::scene::{ADA, BEN, Scene, WILL_RETRY, mailing, news};
use crate::harness::eventually;

#[tokio::test]
async fn notices_wait_in_order_for_a_mail_server_that_is_down() {
    let mut mail = MailServer::down();
    let scene = Scene::start(&mail).await;
    scene.publish_answered([500; 4]).await;
    scene.logged(WILL_RETRY).await;

    mail.bring_up();

    assert_eq!(news(&mail.letters(ADA, 2).await), ["Webhook failing", "Webhook paused"]);
}

#[tokio::test]
async fn a_451_is_tried_again_for_that_address_alone() {
    let mail = MailServer::start();
    mail.refuse("RCPT TO:<ben@", "451 Try later");
    let scene = Scene::start(&mail).await;
    scene.publish_answered([410]).await;
    assert!(scene.logged(WILL_RETRY).await.contains("Try later"));

    mail.mend();

    mail.letters(BEN, 1).await;
    assert_eq!(mail.letters_so_far(ADA).len(), 1);
}

#[tokio::test]
async fn queued_mail_survives_a_kill_and_goes_to_nobody_twice() {
    let mail = MailServer::start();
    mail.refuse("RCPT TO:<ben@", "451 Try later");
    let mut scene = Scene::start(&mail).await;
    scene.publish_answered([410]).await;
    scene.logged(WILL_RETRY).await;

    scene.server.kill().await;
    mail.mend();
    scene.server.restart().await;

    assert_eq!(news(&mail.letters(BEN, 1).await), ["Webhook disabled"]);
    assert_eq!(mail.letters_so_far(ADA).len(), 1);
}

#[tokio::test]
async fn a_refused_address_stops_neither_the_others_nor_later_notices() {
    for refusal in ["550 No such user", "554 No such user", "501 No such user"] {
        let mail = MailServer::start();
        mail.refuse("RCPT TO:<ada@", refusal);
        let scene = Scene::start(&mail).await;

        scene.publish_answered([500; 4]).await;

        assert_eq!(news(&mail.letters(BEN, 2).await), ["Webhook failing", "Webhook paused"]);
        assert_eq!(mail.heard("RCPT TO:<ada@"), 2);
        assert!(scene.logged("No such user").await.contains("WARN"));
    }
}

#[tokio::test]
async fn a_refused_address_is_not_tried_again_with_one_that_was_put_off() {
    let mail = MailServer::start();
    mail.refuse("RCPT TO:<ada@", "554 Never");
    mail.refuse("RCPT TO:<ben@", "451 Try later");
    let scene = Scene::start(&mail).await;
    scene.publish_answered([410]).await;
    scene.logged(WILL_RETRY).await;

    mail.mend();

    mail.letters(BEN, 1).await;
    assert_eq!(mail.heard("RCPT TO:<ada@"), 1);
}

#[tokio::test]
async fn an_ipv6_address_is_reached() {
    let mut mail = MailServer::down_at("[::1]:0".parse().unwrap());
    mail.bring_up();
    let scene = Scene::start(&mail).await;

    scene.publish_answered([410]).await;

    assert_eq!(news(&mail.letters(ADA, 1).await), ["Webhook disabled"]);
}

#[tokio::test]
async fn mail_is_kept_while_the_sender_is_refused() {
    let mail = MailServer::start();
    mail.refuse("MAIL FROM", "550 Sender not allowed");
    let scene = Scene::start(&mail).await;
    scene.publish_answered([410]).await;
    assert!(scene.logged("Sender not allowed").await.contains(WILL_RETRY));

    mail.mend();

    for admin in [ADA, BEN] {
        assert_eq!(news(&mail.letters(admin, 1).await), ["Webhook disabled"]);
    }
}

/// A server that is in the middle of a try which the mail server does not answer.
async fn kept_waiting(mail: &MailServer) -> Scene {
    mail.fall_silent();
    let scene = Scene::start(mail).await;
    scene.disable_another().await;
    eventually("a call on the mail server", async || (mail.connections() > 0).then_some(())).await;
    scene
}

#[tokio::test]
async fn a_silent_mail_server_holds_up_no_delivery() {
    let mail = MailServer::start();
    let scene = kept_waiting(&mail).await;

    scene.publish_answered([500, 500, 500, 200]).await;
    scene.api.publish_batch(&["card.verified"; 20]).await;

    scene.webhook.until_delivery(21, "succeeded").await;
    assert!(!scene.server.stderr().contains(WILL_RETRY), "the deliveries waited for the try to end");
}

#[tokio::test]
async fn a_stop_does_not_wait_out_a_silent_mail_server_and_loses_no_mail() {
    let mail = MailServer::start();
    let mut scene = kept_waiting(&mail).await;

    assert!(scene.server.terminate().await.success());
    assert!(scene.logged(WILL_RETRY).await.contains("stopping"));

    mail.mend();
    scene.server.restart().await;
    assert_eq!(news(&mail.letters(ADA, 1).await), ["Webhook disabled"]);
}

#[tokio::test]
async fn the_password_reaches_the_mail_server_and_no_log() {
    let mail = MailServer::start();
    mail.refuse("AUTH", "535 Wrong password");
    let url = format!("smtp://hookstep:sw0rdfish%40sea@{}?tls=none", mail.address());
    let scene = Scene::with(mailing(&mail).flag("--smtp-url", url)).await;
    scene.publish_answered([410]).await;
    assert!(scene.logged(WILL_RETRY).await.contains("Wrong password"));

    mail.mend();
    mail.letters(BEN, 1).await;

    let credentials = BASE64_STANDARD.encode("\0hookstep\0sw0rdfish@sea");
    assert!(mail.heard(&format!("AUTH PLAIN {credentials}")) > 0);
    let output = scene.server.stdout() + &scene.server.stderr();
    assert!(!output.contains("sw0rdfish") && !output.contains(&credentials), "{output}");
}

#[tokio::test]
async fn a_malformed_url_is_refused_without_repeating_its_password() {
    let mail = MailServer::down();
    let host = mail.address();

    for (url, words) in [
        (format!("smpt://hookstep:sw0rdfish@{host}"), "write it like"),
        (format!("smtp://localhost:1?sw0rdfish@{host}"), "percent-encode"),
        (format!("smtp://hookstep:sw0rdfish@{host}?starttls=required"), "unknown parameter `starttls`"),
        (format!("smtp://hookstep:sw0rdfish@{host}?tls=true"), "required, opportunistic or none"),
        (format!("smtp://hookstep:sw0rdfish@{host}?tls=none&tls=required"), "twice"),
        (format!("smtps://hookstep:sw0rdfish@{host}?tls=none"), "always uses TLS"),
        (format!("smtp://sw0rdfish@{host}"), "no password"),
    ] {
        let (code, stderr) = mailing(&mail).flag("--smtp-url", url).fail_to_start().await;

        assert_eq!(code, 2);
        assert!(stderr.contains("--smtp-url") && stderr.contains(words) && !stderr.contains("sw0rdfish"), "{stderr}");
    }
}
