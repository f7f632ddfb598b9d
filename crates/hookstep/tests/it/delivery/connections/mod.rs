//! Connections that are refused, silent, dropped or used again.

mod out_of_step;

use serde_json::json;
use tokio::net::{TcpListener, TcpSocket};

use super::scene::{Scene, assert_unanswered, attempts, patient};
use crate::harness::{Answer, Process, hookstep};

impl Scene {
    async fn assert_times_out_after(&self, limit_ms: u64, error: &str) {
        self.publish(1).await;

        let delivery = self.webhook.until_attempts(1, 1).await;
        assert_eq!(delivery["status"], "pending");
        assert_eq!(assert_unanswered(&delivery["attempts"][0], "timeout"), error);
        let duration_ms = delivery["attempts"][0]["duration_ms"].as_u64().unwrap();
        assert!(duration_ms >= limit_ms, "{delivery}");
    }

    async fn assert_each_succeeds_at_the_first_attempt(&self, count: usize) {
        self.publish(count).await;

        self.webhook.until("pending", 0).await;
        for delivery in self.webhook.deliveries().await {
            assert_eq!(attempts(&delivery, "status_code"), [200], "{delivery}");
        }
    }
}

#[tokio::test]
async fn a_port_where_nothing_listens_fails_to_connect() {
    let scene = Scene::start().await;
    // Bound, so that nobody else gets the port, but never listening.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    scene.webhook.patch(json!({"url": format!("http://{}/", socket.local_addr().unwrap())})).await.expect(200);

    scene.publish(1).await;

    let delivery = scene.webhook.until_attempts(1, 1).await;
    let error = assert_unanswered(&delivery["attempts"][0], "connect");
    assert!(error.contains("refused"), "{error}");
}

#[tokio::test]
async fn a_silent_receiver_is_given_the_time_limit() {
    let scene = Scene::with(patient().flag("--delivery-timeout", "300ms")).await;
    scene.receiver.always(Answer::never());

    scene.assert_times_out_after(300, "no answer within 300ms").await;
}

#[tokio::test]
async fn the_time_limit_is_ten_seconds_by_default() {
    let help = Process::run(&mut hookstep(&["serve", "-h"])).await;

    let (_, about_it) = help.ok().split_once("--delivery-timeout <").unwrap();
    let (_, default) = about_it.split_once("[default:").unwrap();
    assert!(default.trim_start().starts_with("10s]"), "{about_it}");
}

#[tokio::test]
async fn the_time_limit_covers_the_tls_handshake() {
    let scene = Scene::with(patient().flag("--delivery-timeout", "300ms")).await;
    let mute = TcpListener::bind("127.0.0.1:0").await.unwrap();
    scene.webhook.patch(json!({"url": format!("https://{}/", mute.local_addr().unwrap())})).await.expect(200);

    scene.assert_times_out_after(300, "no TLS handshake within 300ms").await;
}

#[tokio::test]
async fn a_new_connection_that_closes_is_a_failure_and_is_not_tried_again() {
    let scene = Scene::start().await;

    let delivery = scene.attempt_answered(Answer::close()).await;

    assert_unanswered(&delivery["attempts"][0], "connection_closed");
    assert_eq!(scene.sequences(), [1]);
}

#[tokio::test]
async fn an_answer_that_is_not_http_is_a_failure() {
    let scene = Scene::start().await;

    let delivery = scene.attempt_answered(Answer::raw("SSH-2.0-OpenSSH\r\n")).await;

    assert_eq!(delivery["status"], "pending");
    assert_unanswered(&delivery["attempts"][0], "connection_closed");
}

#[tokio::test]
async fn a_busy_line_keeps_its_connection() {
    let scene = Scene::start().await;
    scene.receiver.always(Answer::status(200).body("thanks"));

    scene.assert_each_succeeds_at_the_first_attempt(10).await;

    assert_eq!(scene.receiver.connections(), 1);
}

#[tokio::test]
async fn a_request_dropped_on_a_reused_connection_is_sent_again_within_the_attempt() {
    let scene = Scene::start().await;
    scene.receiver.drop_second_requests();

    scene.assert_each_succeeds_at_the_first_attempt(3).await;

    assert_eq!(scene.sequences(), [1, 2, 2, 3, 3]);
    let seen: Vec<_> =
        scene.receiver.requests().iter().map(|request| (request.connection, request.attempt())).collect();
    assert_eq!(seen, [(1, 1), (1, 1), (2, 1), (2, 1), (3, 1)]);
}

#[tokio::test]
async fn a_receiver_that_closes_after_each_answer_without_saying_so_sees_no_failure() {
    let scene = Scene::start().await;
    scene.receiver.always(Answer::raw("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"));

    scene.assert_each_succeeds_at_the_first_attempt(20).await;

    assert_eq!(scene.sequences(), Vec::from_iter(1..=20));
}

#[tokio::test]
async fn a_dropped_request_is_sent_again_only_once() {
    let scene = Scene::start().await;
    scene.receiver.script([200]);
    scene.receiver.always(Answer::close());

    scene.publish(2).await;

    assert_unanswered(&scene.webhook.until_attempts(2, 1).await["attempts"][0], "connection_closed");
    assert_eq!(scene.sequences(), [1, 2, 2]);
}

#[tokio::test]
async fn a_request_is_not_sent_again_once_a_byte_of_its_answer_has_come() {
    let scene = Scene::start().await;
    scene.receiver.script([Answer::status(200), Answer::raw("HTTP/1.1 2")]);

    scene.publish(2).await;

    let delivery = scene.webhook.until_attempts(2, 1).await;
    assert_eq!(delivery["status"], "pending");
    assert_unanswered(&delivery["attempts"][0], "connection_closed");
    assert_eq!(scene.sequences(), [1, 2]);
}
