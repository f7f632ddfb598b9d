//! Who is told what.

use serde_json::json;

use super::mail_server::MailServer;
use super::scene::{ADA, BEN, SENDER, Scene, mailing, news};
use crate::harness::{Answer, Clock, Setup};

#[tokio::test]
async fn each_admin_is_told_of_each_turn_with_the_last_answer_and_a_link() {
    let mail = MailServer::start();
    let scene = Scene::with(mailing(&mail).flag("--public-url", "https://hooks.example.com/")).await;
    let failures = ["one", "two", "out of memory", "disk full"].map(|body| Answer::status(500).body(body));

    scene.publish_answered(failures).await;
    scene.webhook.until("status", "paused").await;
    scene.webhook.resume().await;
    scene.webhook.until_delivery(1, "succeeded").await;
    scene.publish_answered([Answer::status(410).body("moved away")]).await;

    let expected = [
        ("failing", "Last error: HTTP 500: out of memory"),
        ("paused", "Last error: HTTP 500: disk full"),
        ("resumed", "The webhook has been resumed, so Hookstep is sending to it again."),
        ("recovered", "Last answer: HTTP 200"),
        ("disabled", "Last error: HTTP 410: moved away"),
    ];
    for admin in [ADA, BEN] {
        for (letter, (happened, answer)) in mail.letters(admin, 5).await.iter().zip(expected) {
            assert_eq!(letter.header("Subject"), format!("Webhook {happened}: {}", scene.receiver.address()));
            assert_eq!([letter.header("From"), letter.header("To")], [SENDER, admin]);
            letter.assert_line("Organisation: Acme");
            letter.assert_line(answer);
            letter.assert_line(&format!("https://hooks.example.com/console/orgs/1/webhooks/{}", scene.webhook.id));
        }
    }
}

#[tokio::test]
async fn a_receiver_that_gave_no_answer_is_reported_with_the_attempts_error() {
    let mail = MailServer::start();
    let scene = Scene::start(&mail).await;

    scene.receiver.always(Answer::close());
    scene.api.publish("card.verified").await;

    let delivery = scene.webhook.until_attempts(1, 3).await;
    let error = delivery["attempts"][2]["error"].as_str().unwrap();
    mail.letters(ADA, 1).await[0].assert_line(&format!("Last error: {error}"));
}

#[tokio::test]
async fn markup_and_line_ends_stay_text_and_add_no_header() {
    let mail = MailServer::start();
    let scene = Scene::start(&mail).await;
    scene.api.patch("/v1/orgs/1", json!({"name": "Müller\r\nCc: eve@example.com"})).await.expect(200);
    let page = "<h1>Gone</h1>\r\nBcc: eve@example.com\r\n.\r\nRCPT TO:<eve@example.com>\u{2028}Time: never";

    scene.publish_answered([Answer::status(410).body(page)]).await;

    let letter = &mail.letters(ADA, 1).await[0];
    let mut headers: Vec<_> = letter.headers.iter().map(|(name, _)| name).collect();
    headers.sort();
    let expected =
        ["Auto-Submitted", "Content-Transfer-Encoding", "Content-Type", "Date", "From", "Message-ID", "Subject", "To"];
    assert_eq!(headers, expected);
    assert_eq!(letter.header("Content-Type"), "text/plain; charset=utf-8");
    assert_eq!(letter.recipients, [ADA]);
    letter.assert_line("Organisation: Müller Cc: eve@example.com");
    letter.assert_line(
        "Last error: HTTP 410: <h1>Gone</h1> Bcc: eve@example.com . RCPT TO:<eve@example.com> Time: never",
    );
}

#[tokio::test]
async fn the_urls_path_and_query_are_left_out_even_if_the_receiver_repeats_them() {
    let mail = MailServer::start();
    let scene = Scene::start(&mail).await;
    let url = scene.receiver.url() + "/T0PSECRET?token=opensesame";
    scene.webhook.patch(json!({"url": url, "description": "Billing"})).await.expect(200);

    scene.publish_answered([Answer::status(410).body("Cannot POST /hook/T0PSECRET with opensesame")]).await;

    let (letter, origin) = (&mail.letters(ADA, 1).await[0], format!("http://{}", scene.receiver.address()));
    letter.assert_line(&format!("Webhook: {origin} ({})", scene.webhook.id));
    letter.assert_line("Description: Billing");
    letter.assert_line("Last error: HTTP 410: Cannot POST … with …");
    assert!(!format!("{letter:?}").contains("/hook"), "{letter:?}");
    let event = &scene.api.list("/v1/webhook-events?type=webhook.disabled").await[0];
    assert_eq!(event["data"], json!({"webhook_id": scene.webhook.id, "url": origin, "description": "Billing"}));
}

#[tokio::test]
async fn no_part_of_a_token_is_shown_where_the_answer_is_cut_short() {
    let mail = MailServer::start();
    let (scene, token) = (Scene::start(&mail).await, "7e57".repeat(16));
    scene.webhook.patch(json!({"url": format!("{}/{token}", scene.receiver.url())})).await.expect(200);

    scene.publish_answered([Answer::status(410).body(format!("{} {token}", "x".repeat(170)))]).await;

    mail.letters(ADA, 1).await[0].assert_line(&format!("Last error: HTTP 410: {} …", "x".repeat(170)));
}

#[tokio::test]
async fn the_admins_of_another_organisation_are_not_told() {
    let mail = MailServer::start();
    let scene = Scene::start(&mail).await;
    scene.api.post("/v1/orgs", json!({"name": "Globex", "admin_emails": ["cy@example.com"]})).await.expect(201);

    scene.publish_answered([410]).await;
    scene.disable_another().await;

    mail.letters(BEN, 2).await;
    assert_eq!(mail.heard("RCPT TO:<cy@"), 0);
}

#[tokio::test]
async fn a_flapping_receiver_is_reported_once() {
    let mail = MailServer::start();
    let scene = Scene::start(&mail).await;

    for sequence in 1..=10 {
        scene.publish_answered([500, 500, 500, 200]).await;
        scene.webhook.until_delivery(sequence, "succeeded").await;
        mail.letters(BEN, 2).await;
    }
    scene.disable_another().await;

    assert_eq!(scene.api.list("/v1/webhook-events?type=webhook.failing").await.len(), 10);
    assert_eq!(news(&mail.letters(BEN, 3).await), ["Webhook failing", "Webhook recovered", "Webhook disabled"]);
}

#[tokio::test]
async fn with_no_mail_server_the_log_still_warns() {
    let scene = Scene::with(Setup::new()).await;

    scene.publish_answered([500; 4]).await;
    scene.webhook.until("status", "paused").await;
    scene.receiver.script([410]);
    scene.webhook.resume().await;

    for notice in ["webhook.failing", "webhook.paused", "webhook.disabled"] {
        let line = scene.logged(notice).await;
        assert!(line.contains("WARN") && line.contains(&scene.webhook.id), "{line}");
    }
}

#[tokio::test]
async fn the_warning_names_the_organisation_and_the_last_error_but_not_the_answers_body() {
    let scene = Scene::with(Setup::new()).await;

    scene.publish_answered([500, 500, 500, 502].map(|status| Answer::status(status).body("Zoë's card"))).await;

    let line = scene.logged("webhook.paused").await;
    assert!(line.contains(r#"org=1 org_name="Acme" last_error="HTTP 502""#) && !line.contains("card"), "{line}");
}

#[tokio::test]
async fn expiry_is_mailed_with_its_count_which_adds_up_through_the_quiet_hour() {
    let (mail, clock) = (MailServer::start(), Clock::new());
    let scene = Scene::with(mailing(&mail).on_clock(&clock).flag("--max-pending-age", "100ms")).await;
    scene.webhook.pause().await;
    for count in [3, 2, 5] {
        scene.api.publish_batch(&vec!["card.verified"; count]).await;
        scene.webhook.until("pending", 0).await;
        mail.letters(BEN, 1).await;
    }

    clock.shift(2 * Clock::HOUR);

    let letters = mail.letters(BEN, 2).await;
    assert_eq!(news(&letters), ["Webhook deliveries expired"; 2]);
    letters[0].assert_line("Expired deliveries: 3");
    letters[1].assert_line("Expired deliveries: 7");
}
