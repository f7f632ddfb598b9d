//! Standard output that nobody reads, and lists that are long.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;

use nix::{libc::O_NONBLOCK, sys::signal::Signal};
use serde_json::{Value, json};

use crate::harness::{Inbox, OPERATOR_KEY, Process, Receiver, SECRET, Server, each, eventually, hookstep};

/// More than a pipe holds.
const LARGE_BYTES: usize = 200_000;

/// Runs the binary with its standard output going into a pipe, whose other end is returned and never blocks.
fn into_a_pipe(folder: &Path, arguments: &[&str]) -> (Process, File) {
    assert!(Command::new("mkfifo").arg("pipe").current_dir(folder).status().unwrap().success());
    let pipe = File::options().read(true).custom_flags(O_NONBLOCK).open(folder.join("pipe")).unwrap();
    (Process::spawn(under_shell(r#"exec "$@" > pipe"#, arguments).current_dir(folder)), pipe)
}

fn under_shell(script: &str, arguments: &[&str]) -> Command {
    let (binary, mut shell) = (hookstep(arguments), Command::new("sh"));
    shell.args(["-c", script, "sh"]).arg(binary.get_program()).args(arguments);
    binary.get_envs().for_each(|(name, _)| _ = shell.env_remove(name));
    shell
}

async fn has_begun(pipe: &mut File) {
    eventually("a byte of output", async || pipe.read_exact(&mut [0]).ok()).await;
}

#[tokio::test]
async fn an_event_stays_pending_until_its_line_is_written_and_holds_up_neither_intake_nor_the_stop() {
    let mut inbox = Inbox::start(&["--exec", "false", "--retry-schedule", "1ms"]).await;
    let large = json!("x".repeat(LARGE_BYTES));
    inbox.deliver("large", &large).await.expect(204);
    inbox.kill().await;

    let flags = ["receive", "--listen", "127.0.0.1:0", "--secret", SECRET, "--handler-timeout", "1h"];
    let (process, mut pipe) = into_a_pipe(inbox.folder.path(), &flags);
    inbox.adopt(process).await;
    has_begun(&mut pipe).await;
    inbox.deliver("behind", "{}").await.expect(204);
    inbox.process.signal(Signal::SIGTERM);
    assert!(inbox.process.exit().await.success());

    assert_eq!(each(&inbox.list().await, "status"), ["pending"; 2]);
    inbox.restart_with_only(&[]).await;
    assert_eq!(inbox.printed(2).await, [large, json!({})]);
}

#[tokio::test]
async fn listen_stops_though_its_line_is_not_read() {
    let (server, folder) = (Server::start().await, tempfile::tempdir().unwrap());
    server.api().publish_with(json!({"type": "a", "data": {"text": "x".repeat(LARGE_BYTES)}})).await;
    let url = format!("http://{}", server.address());
    let flags = ["listen", "--url", &url, "--key", OPERATOR_KEY, "--since", "2020-01-01"];
    let (mut listener, mut pipe) = into_a_pipe(folder.path(), &flags);

    has_begun(&mut pipe).await;
    listener.signal(Signal::SIGTERM);
    assert!(listener.exit().await.success());
}

#[tokio::test]
async fn listen_goes_on_delivering_though_its_lines_are_not_read() {
    const EVENTS: usize = 500;
    let (server, local, folder) = (Server::start().await, Receiver::start().await, tempfile::tempdir().unwrap());
    server.api().publish_batch(&["a".repeat(128).as_str(); EVENTS]).await;
    let url = format!("http://{}", server.address());
    let flags = ["listen", "--url", &url, "--key", OPERATOR_KEY, "--since", "2020-01-01", "--forward-to", &local.url()];
    let (_listener, _pipe) = into_a_pipe(folder.path(), &flags);

    assert_eq!(local.request(EVENTS).await.sequence(), EVENTS as u64);
}

async fn stopped_with(events: usize) -> Inbox {
    let mut inbox = Inbox::start(&[]).await;
    let insert = format!(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {events})
        INSERT INTO events (position, id, type, source, stale, received_at, status)
        SELECT i, i, 'a', 'delivery', 0, 0, iif(i % 2, 'pending', 'handled') FROM n"
    );
    inbox.alter(&insert).await;
    inbox
}

#[tokio::test]
async fn a_list_of_many_pages_has_each_event_once_and_in_order() {
    let inbox = stopped_with(2500).await;
    let (odd, even) = ((1..=2500).step_by(2), (1..=2500).rev().step_by(2));
    let expected = Vec::from_iter(odd.chain(even).map(|number| number.to_string()));

    assert_eq!(each(&inbox.list().await, "id"), expected.iter().map(|id| json!(id)).collect::<Vec<Value>>());
    let table = inbox.command(&["list", "--limit", "2400"]).await;
    let rows = Vec::from_iter(table.ok().lines().skip(1).take_while(|line| !line.is_empty()));
    assert_eq!(Vec::from_iter(rows.iter().filter_map(|row| row.split(' ').next())), expected[..2400]);
    assert!(rows.iter().all(|row| row.find(" a ") == rows[0].find(" a ")), "the columns are not in line");
}

#[tokio::test]
async fn a_long_list_is_printed_as_it_is_read() {
    let inbox = stopped_with(200_000).await;
    for form in [&[][..], &["--json"]] {
        let (list, mut pipe) =
            into_a_pipe(inbox.folder.path(), &[&["inbox", "list", "--limit", "1000000"], form].concat());
        has_begun(&mut pipe).await;

        let status = fs::read_to_string(format!("/proc/{}/status", list.id())).unwrap();
        let heap = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")).unwrap();
        assert!(heap.parse::<u32>().unwrap() < 40_000, "it holds {heap} kB");
        fs::remove_file(inbox.folder.path().join("pipe")).unwrap();
    }
}
