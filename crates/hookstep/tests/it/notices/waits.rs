//! No wait of the mail queue is stretched by a clock that is set back.

use super::mail_server::MailServer;
use super::scene::{ADA, BEN, Scene, WILL_RETRY, mailing, news};
use crate::harness::Clock;

/// A server whose mail the mail server has put off.
async fn put_off(mail: &MailServer, clock: &Clock) -> Scene {
    mail.refuse("RCPT", "451 Try later");
    let scene = Scene::with(mailing(mail).on_clock(clock)).await;
    scene.publish_answered([410]).await;
    scene.logged(WILL_RETRY).await;
    scene
}

#[tokio::test]
async fn a_retry_comes_although_the_clock_is_set_back() {
    let (mail, clock) = (MailServer::start(), Clock::new());
    let _scene = put_off(&mail, &clock).await;

    clock.shift(-2 * Clock::HOUR);
    mail.mend();

    assert_eq!(news(&mail.letters(ADA, 1).await), ["Webhook disabled"]);
}

#[tokio::test]
async fn a_retry_comes_although_the_clock_is_set_back_across_a_restart() {
    let (mail, clock) = (MailServer::start(), Clock::new());
    let mut scene = put_off(&mail, &clock).await;

    scene.server.kill().await;
    clock.shift(-2 * Clock::HOUR);
    mail.mend();
    scene.server.restart().await;

    assert_eq!(news(&mail.letters(ADA, 1).await), ["Webhook disabled"]);
}

#[tokio::test]
async fn a_quiet_hour_is_not_stretched_by_a_step_back_that_stays_within_it() {
    let (mail, clock) = (MailServer::start(), Clock::new());
    let scene = Scene::with(mailing(&mail).on_clock(&clock)).await;
    let flap = async |sequence| {
        scene.publish_answered([500, 500, 500, 200]).await;
        scene.webhook.until_delivery(sequence, "succeeded").await;
    };
    flap(1).await;
    mail.letters(BEN, 2).await;
    flap(2).await;
    // Other mail shows that the sender has looked at the clock, and that the second recovery is held back.
    scene.disable_another().await;
    mail.letters(BEN, 3).await;
    clock.shift(Clock::HOUR / 2);
    scene.disable_another().await;
    assert_eq!(mail.letters(BEN, 4).await.iter().filter(|letter| letter.body.contains(&scene.webhook.id)).count(), 2);

    clock.shift(Clock::HOUR / 4);

    assert!(mail.letters(BEN, 5).await[4].body.contains(&scene.webhook.id));
}
