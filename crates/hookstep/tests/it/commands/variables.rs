//! Secrets in files, and misspelt variables.

use std::io::Write;

use tempfile::NamedTempFile;

use crate::harness::{OPERATOR_KEY, Process, Setup, hookstep};

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

#[tokio::test]
async fn a_server_and_a_command_read_their_keys_from_files_as_editors_save_them() {
    let second = "a-second-operator-key-of-the-tests";
    let keys = file(format!("\u{feff}{OPERATOR_KEY}\r\n\r\n{second}\r\n"));
    let key = file(Vec::from_iter(format!("\u{feff}{second}\n").encode_utf16().flat_map(u16::to_le_bytes)));
    let server = Setup::new()
        .without("--operator-key")
        .variable("HOOKSTEP_OPERATOR_KEY_FILE", keys.path().display())
        .start()
        .await;
    let url = format!("http://{}", server.address());
    let run = async |arguments: &[&str]| {
        Process::run(hookstep(arguments).env("HOOKSTEP_URL", &url).env("HOOKSTEP_KEY_FILE", key.path())).await
    };

    run(&["publish", "--", "a"]).await.ok();
    run(&["webhooks", "list"]).await.ok();
    run(&["webhooks", "--key", "hsk_wrong", "list"]).await.failed(1, "401");

    assert_eq!(server.api().feed().await.len(), 1);
    assert!(!server.stderr().contains("no command reads"));
}

#[tokio::test]
async fn a_file_that_is_missing_or_empty_or_has_a_rival_stops_the_start() {
    let (empty, key) = (file("\n"), file(OPERATOR_KEY));

    for (path, rival, words) in [
        ("hush-no-such-file".as_ref(), "", "cannot read"),
        (empty.path(), "", "empty file"),
        (key.path(), "hush", "both set"),
    ] {
        let ended =
            Process::run(hookstep(&["webhooks", "list"]).env("HOOKSTEP_KEY_FILE", path).env("HOOKSTEP_KEY", rival))
                .await;

        assert!(!ended.failed(2, words).failed(2, "HOOKSTEP_KEY_FILE").stderr.contains("hush"), "{ended:?}");
    }
}

#[tokio::test]
async fn only_a_variable_that_no_command_reads_gets_a_warning_with_the_nearest_name() {
    let setup =
        Setup::new().variable("HOOKSTEP_RETENSION", "hush").variable("HOOKSTEP_FORWARD_TO", "of another command");
    let server = setup.start().await;

    server.process.logged("no command reads HOOKSTEP_RETENSION; the nearest name is HOOKSTEP_RETENTION").await;
    assert!(!server.stderr().contains("hush") && !server.stderr().contains("FORWARD_TO"));
}
