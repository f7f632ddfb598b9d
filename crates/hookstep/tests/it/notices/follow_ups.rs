//! The last mail is true of the webhook, and bad news waits minutes at most.

use serde_json::json;

use super::mail_server::MailServer;
use super::scene::{ADA, BEN, Scene, WILL_RETRY, mailing, news};
use crate::harness::{Answer, Clock};

#[tokio::test]
async fn a_success_while_paused_says_that_nothing_moves_until_the_resume() {
    let mail = MailServer::start();
    let scene = Scene::start(&mail).await;
    scene.publish_answered([500; 4]).await;
    scene.webhook.until("status", "paused").await;
    let head = scene.webhook.until_attempts(1, 4).await;

    scene.webhook.post(&format!("deliveries/{}/redeliver", head["id"]), json!({})).await.expect(202);
    assert_eq!(news(&mail.letters(BEN, 3).await)[2], "Webhook still paused");

    scene.webhook.resume().await;
    assert_eq!(news(&mail.letters(BEN, 4).await)[3], "Webhook resumed");
}

#[tokio::test]
async fn a_second_stop_within_the_hour_waits_a_minute_at_most() {
    for (answer, stopped, status, mails) in
        [(500, "Webhook paused", "paused", 2), (410, "Webhook disabled", "disabled", 1)]
    {
        let (mail, clock) = (MailServer::start(), Clock::new());
        let scene = Scene::with(mailing(&mail).on_clock(&clock)).await;
        scene.receiver.always(answer);
        scene.api.publish_batch(&["card.verified"; 3]).await;
        mail.letters(BEN, mails).await;

        scene.webhook.resume().await;
        scene.webhook.until("status", status).await;
        mail.letters(BEN, mails + 1).await;
        clock.shift(Clock::HOUR / 60);

        assert_eq!(news(&mail.letters(BEN, mails + 2).await)[mails - 1..], [stopped, "Webhook resumed", stopped]);
    }
}

#[tokio::test]
async fn an_admins_pause_is_mailed_only_if_the_webhook_was_failing() {
    let mail = MailServer::start();
    let scene = Scene::start(&mail).await;
    scene.webhook.pause().await;
    scene.webhook.resume().await;
    let wait = Answer::status(503).header("retry-after", "600");
    scene.publish_answered([500.into(), 500.into(), wait]).await;
    scene.webhook.until_attempts(1, 3).await;

    scene.webhook.pause().await;
    scene.webhook.resume().await;

    let expected = ["Webhook failing", "Webhook paused", "Webhook resumed", "Webhook recovered"];
    assert_eq!(news(&mail.letters(BEN, 4).await), expected);
}

#[tokio::test]
async fn an_address_that_is_put_off_keeps_no_news_from_the_others() {
    let mail = MailServer::start();
    mail.refuse(&format!("RCPT TO:<{ADA}"), "451 Try later");
    let scene = Scene::start(&mail).await;
    scene.publish_answered([410]).await;
    scene.logged(WILL_RETRY).await;

    scene.webhook.resume().await;

    assert_eq!(news(&mail.letters(BEN, 2).await), ["Webhook disabled", "Webhook resumed"]);
}
