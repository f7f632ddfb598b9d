//! The OpenAPI document and every command's help. `scripts/update-snapshots` accepts a change.

use expect_test::expect_file;

use crate::harness::{Process, Setup, hookstep};

#[tokio::test]
async fn the_openapi_document_is_as_reviewed() {
    let server = Setup::new().flag("--public-url", "https://hooks.example.com").start().await;
    let mut document = server.api().get("/openapi.json").await.expect(200);
    document.sort_all_objects();

    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots/openapi.json")]
        .assert_eq(&format!("{document:#}\n"));
}

#[tokio::test]
async fn the_help_of_every_command_is_as_reviewed() {
    let (mut commands, mut all) = (vec![String::from("hookstep")], Vec::new());
    while let Some(command) = commands.pop() {
        let words = Vec::from_iter(command.split(' ').skip(1).chain(["--help"]));
        let help = Process::run(hookstep(&words).env("COLUMNS", "120").env("NO_COLOR", "1")).await;

        let listed = help.ok().lines().skip_while(|line| *line != "Commands:").take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let names = Vec::from_iter(names.filter(|name| !["", "help"].contains(name)));
        commands.extend(names.iter().rev().map(|name| format!("{command} {name}")));
        all.push(format!("$ {command} --help\n{}", help.stdout));
    }

    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots/help.txt")].assert_eq(&all.join("\n"));
}
