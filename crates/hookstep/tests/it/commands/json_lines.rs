//! `hookstep publish` with JSON Lines.

use std::io::Write;
use std::process::Stdio;

use nix::sys::signal::Signal;
use serde_json::json;
use tempfile::NamedTempFile;

use super::{command, numbered, publish, published_data, run_for_json};
use crate::harness::{Answer, Process, Receiver, Server, eventually};

#[tokio::test]
async fn a_file_of_several_batches_is_published_in_order() {
    let (server, file) = (Server::start().await, NamedTempFile::new().unwrap());
    std::fs::write(&file, numbered(1..=2500)).unwrap();
    let summary = run_for_json(&server, &["publish", "--file", file.path().to_str().unwrap()]).await;
    assert_eq!(summary, json!({"published": 2500}));
    assert_eq!(published_data(&server).await, Vec::from_iter(1..=2500));
}

#[tokio::test]
async fn large_events_are_published_though_together_they_pass_the_limit_of_a_batch() {
    let server = Server::start().await;
    let line = format!("{}\n", json!({"type": "a", "data": "x".repeat(900_000)}));
    assert_eq!(publish(server.address(), &[], line.repeat(20)).await.ok(), "Published 20 events.\n");
}

#[tokio::test]
async fn text_is_read_as_editors_save_it_and_data_stays_byte_for_byte() {
    let server = Server::start().await;
    let data = r#"{"z": "é", "a":1.50}"#;
    let text = format!("\u{feff}{{\"type\":\"a\",\"data\":{data}}}\r\n\r\n  \r\n{{\"type\":\"b\"}}");
    for input in [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()] {
        let ended = publish(server.address(), &["--file", "-"], input).await;
        assert_eq!((ended.ok(), ended.stderr.as_str()), ("Published 2 events.\n", ""));
    }
    assert_eq!(server.api().get("/v1/webhook-events").await.text().matches(data).count(), 2);
}

#[tokio::test]
async fn files_that_were_joined_may_each_have_a_byte_order_mark() {
    let (server, file) = (Server::start().await, format!("\u{feff}{}", numbered(1..=2)));
    assert_eq!(publish(server.address(), &[], file.repeat(2)).await.ok(), "Published 4 events.\n");
}

#[tokio::test]
async fn a_file_beyond_the_organisations_rate_limit_goes_at_that_rate() {
    let server = Server::start().await;
    server.api().patch("/v1/orgs/1", json!({"publish_rate_limit": 20})).await.expect(200);

    assert_eq!(publish(server.address(), &[], numbered(1..=230)).await.ok(), "Published 230 events.\n");
    assert_eq!(published_data(&server).await, Vec::from_iter(1..=230));
}

#[tokio::test]
async fn a_bad_line_stops_exactly_there_and_the_rest_can_follow() {
    for (bad, cause) in [(r#"{"type":"a","dta":1}"#, "unknown field `dta`"), (r#"{"type":a}"#, "at column 9")] {
        let server = Server::start().await;
        let input = |middle| format!("\n{}{middle}\n{}", numbered(1..=1300), numbered(1301..=1400));

        let ended = publish(server.address(), &[], input(bad)).await;
        ended.failed(1, "line 1302: ").failed(1, cause).failed(1, "lines 1 to 1301").failed(1, "--from-line 1302");
        assert_eq!(published_data(&server).await, Vec::from_iter(1..=1300));

        publish(server.address(), &["--from-line", "1302"], input("")).await.ok();
        assert_eq!(published_data(&server).await, Vec::from_iter(1..=1400));
    }
}

#[tokio::test]
async fn input_that_is_not_json_lines_is_refused_with_its_cause() {
    let server = Server::start().await;
    let over_long = format!("{{\"data\":\"{}", "x".repeat(17 << 20));
    let inputs: [(&[u8], _); 10] = [
        (b"{\n  \"type\": \"a\"\n}\n", "pretty-printed"),
        (br#"[{"type":"a"}]"#, "JSON array"),
        (br#"{"type":"a"},{"type":"b"}"#, "trailing characters"),
        (b"{\"type\":\"a\",\"data\":\"\xe9\"}", "not UTF-8"),
        (b"{\0}\0", "UTF-16"),
        (br#"{"type":"a"},"#, "ends in a comma"),
        (b"{\"type\":\"a\"}\r{\"type\":\"b\"}", "CR alone"),
        (b"type,data\n", "not a JSON object"),
        (br#"{"type":"a","\u001b[2J":1}"#, "unknown field ` [2J`"),
        (over_long.as_bytes(), "over 16 MiB"),
    ];
    for (input, cause) in inputs {
        publish(server.address(), &[], input).await.failed(1, "line 1: ").failed(1, cause).failed(1, "Nothing was");
    }
    publish(server.address(), &["--from-line", "9"], numbered(1..=2)).await.failed(1, "ends with line 2");
    assert!(server.api().feed().await.is_empty());
}

#[tokio::test]
async fn a_line_from_a_slow_pipe_does_not_wait_for_the_next() {
    let server = Server::start().await;
    let mut child =
        command(server.address(), &["publish"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    for number in 1..=2 {
        pipe.write_all(numbered([number]).as_bytes()).unwrap();
        eventually("the event", async || published_data(&server).await.contains(&number.into()).then_some(())).await;
    }
    drop(pipe);
    assert!(eventually("the command to end", async || child.try_wait().unwrap()).await.success());
}

#[tokio::test]
async fn an_interruption_names_the_lines_in_flight() {
    let (silent, file) = (Receiver::start().await, NamedTempFile::new().unwrap());
    silent.always(Answer::never());
    std::fs::write(&file, numbered(1..=3)).unwrap();
    let mut process = Process::spawn(command(silent.address(), &["publish", "--file"]).arg(file.path()));
    silent.wait_for(1).await;
    process.signal(Signal::SIGINT);
    assert_eq!(process.exit().await.code(), Some(1));
    assert!(process.stderr().contains("Unconfirmed: lines 1 to 3"));
}
