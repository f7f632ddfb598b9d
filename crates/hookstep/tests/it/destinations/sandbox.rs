//! A hostile script fails its own attempt, and nothing else.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::{script, try_script};
use crate::delivery::scene::Scene;
use crate::harness::{Json, Server, eventually};

/// The ids of the server's own children.
fn sandboxes(server: &Server) -> Vec<i32> {
    let parent = format!("PPid:\t{}\n", server.process.id());
    let ids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    ids.filter(|&id| status(id).contains(&parent)).collect()
}

/// Empty for a process that has ended.
fn status(id: i32) -> String {
    fs::read_to_string(format!("/proc/{id}/status"))
        .ok()
        .filter(|status| !status.contains("(zombie)"))
        .unwrap_or_default()
}

#[tokio::test]
async fn each_limit_fails_only_the_attempt_that_passes_it() {
    let scene = Scene::start().await;
    let hostile = script(
        "const kept = [];
        switch (event.data) {
          case 'loop': for (;;) try { for (;;); } catch {}
          case 'recurse': return transform(event);
          case 'allocate': for (;;) kept.push(new ArrayBuffer(2 ** 22));
          case 'backtrack': /(a+)+$/.test('a'.repeat(64) + '!');
          case 'native': new Array(2 ** 32 - 1).reverse();
        }
        return { body: new ArrayBuffer(24 * 2 ** 20).byteLength };",
    );
    scene.set(json!({"transformation": hostile, "retry_schedule": []})).await;
    let causes = [
        ("loop", "CPU time"),
        ("recurse", "stack"),
        ("allocate", "32 MiB"),
        ("backtrack", "CPU time"),
        ("native", "CPU time"),
    ];

    scene
        .api
        .publish_all(
            causes.iter().flat_map(|&(data, _)| [data, "fine"]).map(|data| json!({"type": "card.a", "data": data})),
        )
        .await;

    for (sequence, (data, words)) in (1..).step_by(2).zip(causes) {
        let attempt = scene.webhook.until_delivery(sequence, "exhausted").await["attempts"][0].take();
        assert!(
            attempt["error_code"] == "transformation" && attempt["error"].text().contains(words),
            "{data}: {attempt}"
        );
        scene.webhook.until_delivery(sequence + 1, "succeeded").await;
    }
}

#[tokio::test]
async fn a_process_that_crashes_is_replaced_and_fails_an_attempt_only_if_its_successor_crashes_too() {
    let scene = Scene::start().await;
    scene.set(json!({"transformation": script("while (event.data.loops); return { body: 1 };"), "retry_schedule": vec!["100ms"; 8]})).await;
    let crash = || sandboxes(&scene.server).into_iter().for_each(|id| _ = kill(Pid::from_raw(id), Signal::SIGABRT));

    crash();
    scene.publish(1).await;
    assert_eq!(scene.webhook.until_delivery(1, "succeeded").await["attempts"].items().len(), 1);

    scene.api.publish_with(json!({"type": "card.a", "data": {"loops": true}})).await;
    let has_crashed = async || {
        crash();
        scene.api.get(&format!("{}/deliveries", scene.webhook.path())).await.text().contains("SIGABRT").then_some(())
    };
    eventually("an attempt to fail for a crash", has_crashed).await;
    assert_eq!(try_script(&scene.api, &script("return null;"), "1").await, json!({"skipped": true}));
}

#[tokio::test]
async fn each_organisation_has_a_confined_process_that_holds_nothing_and_ends_with_the_server() {
    let mut scene = Scene::start().await;
    scene.publish(1).await;
    scene.webhook.until("pending", 0).await;
    assert!(sandboxes(&scene.server).is_empty());

    let reach = "Object.prototype.seen = ({}.seen ?? 0) + 1;
        const transform = () => ({ body: [{}.seen, typeof require, typeof fetch, typeof std, typeof os, typeof process].join() });";
    let (first, other) = (scene.api.in_org(1), scene.api.create_org("other").await);
    for api in [&first, &first, &other] {
        let result = try_script(api, reach, "1").await;
        assert_eq!(result["body"], format!("1{}", ",undefined".repeat(5)));
    }

    let processes = sandboxes(&scene.server);
    assert_eq!(processes.len(), 2);
    for &id in &processes {
        assert!(status(id).contains("Seccomp:\t2") && status(id).contains("Threads:\t1\n"), "{}", status(id));
        assert_eq!(fs::read(format!("/proc/{id}/environ")).unwrap(), b"TZ=UTC0\0");
        for file in
            fs::read_dir(format!("/proc/{id}/fd")).unwrap().map(|entry| fs::read_link(entry.unwrap().path()).unwrap())
        {
            assert!(file.to_str().is_some_and(|file| file.starts_with("pipe:") || file == "/dev/null"), "{file:?}");
        }
    }
    scene.server.kill().await;
    eventually("the sandboxes to end", async || processes.iter().all(|&id| status(id).is_empty()).then_some(())).await;
}
