//! The flags of `serve`, their variables, and the exit status of wrong usage.

use serde_json::json;

use crate::harness::{OPERATOR_KEY, Process, Receiver, Server, Setup, hookstep};

#[tokio::test]
async fn a_wrong_flag_exits_with_2_and_is_named() {
    for (flag, value) in [
        ("--retension", "30d"),
        ("--listen", "nowhere"),
        ("--operator-key", "only-23-characters-long"),
        ("--encryption-key", "dG9vIHNob3J0"),
        ("--allow-network", "127.0.0.0/33"),
        ("--retry-schedule", "1m,soon"),
        ("--retry-schedule", "5M"),
        ("--delivery-timeout", "10"),
        ("--pause-after", "0"),
        ("--retention", "a month"),
        ("--max-pending-age", "never"),
        ("--max-connections", "0"),
        ("--client-timeout", "0s"),
        ("--max-event-bytes", "16777217"),
        ("--drain-delay", "later"),
    ] {
        let setup = Setup::new().flag(flag, value);

        let (code, stderr) = setup.clone().fail_to_start().await;

        assert!(code == 2 && stderr.contains(flag), "{flag} {value} exited with {code}: {stderr}");
        assert!(!setup.data_dir().exists(), "{flag} {value} left a data folder");
    }
}

#[tokio::test]
async fn an_empty_variable_counts_as_unset_and_a_padded_one_is_trimmed() {
    let setup = Setup::new().variable("HOOKSTEP_CA_FILE", "").variable("HOOKSTEP_MAX_EVENT_BYTES", " 20\r");
    let server = setup.start().await;

    server.api().post("/v1/events", json!({"type": "a"})).await.expect(202);
    server.api().post("/v1/events", json!({"type": "just.too.long"})).await.problem(413, "too_large");
}

#[tokio::test]
async fn a_refused_key_is_not_repeated_in_the_message() {
    for flag in ["--operator-key", "--encryption-key"] {
        let (_, stderr) = Setup::new().flag(flag, "nearly-the-real-key").fail_to_start().await;

        assert!(!stderr.contains("nearly-the-real-key"), "{stderr}");
    }
}

#[tokio::test]
async fn a_setting_in_quotes_is_refused_without_being_repeated() {
    for (flag, variable, value) in [
        ("--data-dir", "HOOKSTEP_DATA_DIR", r#""hush""#),
        ("--data-dir", "HOOKSTEP_DATA_DIR", " 'hush'\r"),
        ("--listen", "HOOKSTEP_LISTEN", r#""hush:0""#),
        ("--api-version", "HOOKSTEP_API_VERSION", "“hush”"),
        ("--operator-key", "HOOKSTEP_OPERATOR_KEY", r#""hush-hush-hush-hush-hush-1,hush-hush-hush-hush-hush-2""#),
        ("--encryption-key", "HOOKSTEP_ENCRYPTION_KEY", r#""hush", "hush""#),
    ] {
        let setup = Setup::on_sqlite().without(flag);
        for (name, setup) in [(variable, setup.clone().variable(variable, value)), (flag, setup.flag(flag, value))] {
            let (code, stderr) = setup.clone().fail_to_start().await;

            assert!(code == 2 && stderr.contains(&format!("{name} is in quotes")), "{value}: {code}: {stderr}");
            assert!(!stderr.contains("hush"), "{stderr}");
            assert_eq!(setup.data_dir().parent().unwrap().read_dir().unwrap().count(), 0);
        }
    }
}

#[tokio::test]
async fn every_command_refuses_settings_in_quotes_but_takes_other_values_in_them() {
    let server = Server::start().await;
    let (url, key) = (format!("http://{}", server.address()), ("HOOKSTEP_KEY", OPERATOR_KEY));
    let quoted = format!("'{OPERATOR_KEY}'");

    let mut list = hookstep(&["webhooks", "list", "--url", &url]);
    Process::run(list.env("HOOKSTEP_KEY", &quoted)).await.failed(2, "HOOKSTEP_KEY is in quotes");
    Process::run(list.args(["--key", OPERATOR_KEY])).await.ok();
    Process::run(hookstep(&["publish", "a", "--url", &url, "--data", r#""text""#]).envs([key])).await.ok();

    assert_eq!(server.api().feed().await[0]["data"], "text");
}

#[tokio::test]
async fn a_path_that_no_shell_has_expanded_is_refused() {
    for path in ["~/hookstep", "${HOME}/hookstep"] {
        let (code, stderr) =
            Setup::on_sqlite().without("--data-dir").variable("HOOKSTEP_DATA_DIR", path).fail_to_start().await;

        assert!(code == 2 && stderr.contains("no shell has expanded"), "{path} exited with {code}: {stderr}");
    }
}

#[tokio::test]
async fn an_empty_database_url_starts_no_sqlite_store() {
    for empty in ["", " "] {
        let setup = Setup::on_sqlite().variable("HOOKSTEP_DATABASE_URL", empty);

        let (code, stderr) = setup.clone().fail_to_start().await;

        assert!(code == 2 && stderr.contains("HOOKSTEP_DATABASE_URL is empty"), "exited with {code}: {stderr}");
        assert!(!setup.data_dir().exists());
    }
}

#[tokio::test]
async fn flags_are_also_variables_with_lists_separated_by_commas() {
    let second_key = "a-second-operator-key-of-the-tests";
    let server = ["--listen", "--operator-key", "--allow-http", "--allow-network"]
        .into_iter()
        .fold(Setup::new(), Setup::without)
        .variable("HOOKSTEP_LISTEN", "127.0.0.1:0")
        .variable("HOOKSTEP_OPERATOR_KEY", format!("{OPERATOR_KEY},{second_key}"))
        .variable("HOOKSTEP_ALLOW_HTTP", "true")
        .variable("HOOKSTEP_ALLOW_NETWORK", "::1/128, 127.0.0.0/8")
        .variable("HOOKSTEP_API_VERSION", "2026-10")
        .start()
        .await;
    let receiver = Receiver::start().await;

    server.api().register(&receiver.url()).await;
    server.api().with_key(second_key).publish("card.verified").await;

    assert_eq!(receiver.request(1).await.json()["api_version"], "2026-10");
}

#[tokio::test]
async fn a_switch_in_a_variable_reads_as_people_write_it() {
    let receiver = Receiver::start().await;
    for (value, status) in [("1", 201), ("yes", 201), ("false", 422), ("0", 422)] {
        let server = Setup::new().without("--allow-http").variable("HOOKSTEP_ALLOW_HTTP", value).start().await;

        server.api().post("/v1/webhooks", json!({"url": receiver.url(), "events": ["*"]})).await.expect(status);
    }
}

#[tokio::test]
async fn the_data_folder_may_be_named_in_a_variable() {
    let setup = Setup::on_sqlite().without("--data-dir");
    let nested = setup.data_dir().join("not yet/there");

    let _server = setup.variable("HOOKSTEP_DATA_DIR", nested.display()).start().await;

    assert!(nested.join("hookstep.db").is_file());
}

#[tokio::test]
async fn a_flag_wins_over_its_variable() {
    let server = Setup::new().variable("HOOKSTEP_API_VERSION", "1.1").flag("--api-version", "2.2").start().await;

    assert_eq!(server.api().publish("card.verified").await["api_version"], "2.2");
}

#[tokio::test]
async fn a_pasted_operator_key_is_trimmed() {
    let server = Setup::new().flag("--operator-key", format!(" {OPERATOR_KEY}\r\n")).start().await;

    server.api().get("/v1/orgs").await.expect(200);
}
