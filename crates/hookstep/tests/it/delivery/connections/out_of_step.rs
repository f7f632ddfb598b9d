//! Receivers that answer before they have read the request, or that send more than their answer.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::delivery::scene::{Scene, assert_unanswered, attempts, patient};
use crate::harness::in_time;

/// More than the buffers of two sockets hold.
const LARGE_BYTES: usize = 8 << 20;
const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
const ACCEPTED: &str = "HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n";

/// A scene whose receiver is played by the test, step by step.
struct Stage {
    scene: Scene,
    listener: TcpListener,
}

impl Stage {
    async fn start(time_limit: &str) -> Self {
        let setup = patient().flag("--max-event-bytes", 2 * LARGE_BYTES).flag("--delivery-timeout", time_limit);
        let (scene, socket) = (Scene::with(setup).await, TcpSocket::new_v4().unwrap());
        socket.set_recv_buffer_size(64 << 10).unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        scene.set(json!({"url": format!("http://{}/", socket.local_addr().unwrap())})).await;
        Self { scene, listener: socket.listen(8).unwrap() }
    }

    async fn accept(&self) -> Peer {
        Peer(BufReader::new(in_time("a connection", self.listener.accept()).await.unwrap().0))
    }

    /// Publishes a large event, and answers so as soon as the request's head has come.
    async fn answer_early(&self, answer: &str) -> (Peer, usize) {
        self.scene.api.publish_with(json!({"type": "card.scanned", "data": "x".repeat(LARGE_BYTES)})).await;
        let mut peer = self.accept().await;
        let length = peer.read_head().await;
        peer.write(answer).await;
        (peer, length)
    }

    async fn first_attempt(&self, sequence: u64) -> Value {
        self.scene.webhook.until_attempts(sequence, 1).await["attempts"][0].clone()
    }
}

struct Peer(BufReader<TcpStream>);

impl Peer {
    /// Returns the length of the body.
    async fn read_head(&mut self) -> usize {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(in_time("a request", self.0.read_line(&mut head)).await.unwrap(), 0, "closed after {head:?}");
        }
        head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap()
    }

    async fn read_body(&mut self, length: usize) -> Value {
        let mut body = vec![0; length];
        in_time("a body", self.0.read_exact(&mut body)).await.expect("the body was cut off");
        serde_json::from_slice(&body).unwrap()
    }

    /// Returns its sequence.
    async fn read_request(&mut self) -> Value {
        let length = self.read_head().await;
        self.read_body(length).await["sequence"].clone()
    }

    async fn write(&mut self, text: &str) {
        in_time("room to write", self.0.write_all(text.as_bytes())).await.unwrap();
    }
}

#[tokio::test]
async fn an_early_success_counts_only_once_the_whole_request_is_written() {
    let stage = Stage::start("1m").await;
    let closing = "HTTP/1.1 202 Accepted\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    let talkative =
        format!("HTTP/1.0 202 Accepted\r\nContent-Length: {LARGE_BYTES}\r\n\r\n{}", "y".repeat(LARGE_BYTES));

    for (answer, sequence) in [closing, &talkative, ACCEPTED].into_iter().zip(1..) {
        let (mut peer, length) = stage.answer_early(answer).await;
        stage.scene.settle().await;
        assert_eq!(stage.scene.delivery(sequence).await["status"], "pending");

        assert_eq!(peer.read_body(length).await["sequence"], sequence);
        assert_eq!(attempts(&stage.scene.webhook.until_delivery(sequence, "succeeded").await, "status_code"), [202]);
    }
}

#[tokio::test]
async fn an_early_success_from_a_receiver_that_reads_no_further_times_out() {
    let stage = Stage::start("2s").await;

    let _still_open = stage.answer_early(ACCEPTED).await;

    let error = "the receiver answered 202 Accepted, but did not read the whole request within 2s";
    assert_eq!(assert_unanswered(&stage.first_attempt(1).await, "timeout"), error);
}

#[tokio::test]
async fn an_early_success_from_a_receiver_that_then_hangs_up_is_a_failure() {
    let stage = Stage::start("1m").await;
    let (peer, _) = stage.answer_early(ACCEPTED).await;
    stage.scene.settle().await;

    drop(peer);

    let error = "the receiver answered 202 Accepted, but closed the connection before it had the whole request";
    assert_eq!(assert_unanswered(&stage.first_attempt(1).await, "connection_closed"), error);
}

#[tokio::test]
async fn an_early_refusal_counts_at_once() {
    let stage = Stage::start("1m").await;

    let _still_open = stage.answer_early("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n").await;

    assert_eq!(stage.first_attempt(1).await["status_code"], 413);
}

#[tokio::test]
async fn a_connection_is_not_used_again_after_a_204_that_announces_a_body() {
    for announcement in ["Content-Length: 4", "Transfer-Encoding: chunked"] {
        let stage = Stage::start("1m").await;
        stage.scene.publish(2).await;
        let mut first = stage.accept().await;
        assert_eq!(first.read_request().await, 1);

        first.write(&format!("HTTP/1.1 204 No Content\r\n{announcement}\r\n\r\n")).await;

        assert_eq!(in_time("the connection to close", first.0.fill_buf()).await.unwrap(), b"");
        assert_eq!(stage.accept().await.read_request().await, 2);
    }
}

#[tokio::test]
async fn what_trails_an_answer_does_not_fail_the_next_delivery() {
    for trail in ["null", "\r\n", "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n"] {
        let stage = Stage::start("1m").await;
        stage.scene.publish(2).await;
        let mut first = stage.accept().await;
        first.read_request().await;
        first.write(OK).await;
        assert_eq!(first.read_request().await, 2);

        first.write(trail).await;
        drop(first);

        let mut second = stage.accept().await;
        assert_eq!(second.read_request().await, 2);
        second.write(OK).await;
        assert_eq!(stage.first_attempt(2).await["status_code"], 200, "{trail:?}");
    }
}
