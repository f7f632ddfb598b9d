//! `hookstep sign` and `hookstep verify`.

use tempfile::NamedTempFile;

use crate::harness::{Ended, Process, SECRET, hookstep};

const BODY: &str = r#"{"id":"evt_1","type":"card.verified"}"#;
const OTHER_SECRET: &str = "whsec_YW5vdGhlciBzZWNyZXQgb2YgdGhlIHRlc3RzLi4u";

async fn signed_headers() -> String {
    let mut sign = hookstep(&["sign", "--secret", SECRET, "--body", "-", "--timestamp", "1000"]);
    Process::run_with_input(&mut sign, BODY.as_bytes()).await.ok().to_owned()
}

async fn verify(headers: impl AsRef<[u8]>, body: impl AsRef<[u8]>, secret: &str, now: &str) -> Ended {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, headers).unwrap();
    let mut verify = hookstep(&["verify", "--secret", secret, "--body", "-", "--now", now, "--headers"]);
    Process::run_with_input(verify.arg(file.path()), body.as_ref()).await
}

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[tokio::test]
async fn sign_prints_the_four_headers_and_either_signature_verifies() {
    let headers = signed_headers().await;
    let lines: Vec<_> = headers.lines().collect();
    assert_eq!(lines[..2], ["webhook-id: evt_1", "webhook-timestamp: 1000"]);
    assert!(lines[2].starts_with("webhook-signature: v1,") && lines[3].starts_with("X-KB-Signature: t=1000,v1="));

    for given in [&lines[..3], &lines[3..]] {
        let mut verify =
            hookstep(&["verify", "--secret", OTHER_SECRET, "--secret", SECRET, "--body", "-", "--now", "1300"]);
        verify.args(given.iter().flat_map(|line| ["-H", line]));
        assert_eq!(Process::run_with_input(&mut verify, BODY.as_bytes()).await.ok(), "The signature is valid.\n");
    }
}

#[tokio::test]
async fn headers_are_read_as_people_save_them() {
    let headers = signed_headers().await;
    let each_line = |change: fn(&str, &str) -> String| {
        String::from_iter(headers.lines().map(|line| line.split_once(": ").map(|(n, v)| change(n, v)).unwrap()))
    };
    let members = each_line(|name, value| format!(r#""{name}":"{}","#, value.replace('=', r"\u003d")));
    let files = [
        format!(r#"{{"headers":{{{members}"host":"localhost"}}}}"#).into_bytes(),
        format!("POST http://localhost:3000/ HTTP/1.1\r\n{}\r\n{BODY}", headers.replace('\n', "\r\n")).into_bytes(),
        each_line(|name, value| format!("* note\n> {}:{value} \n", name.to_uppercase())).into_bytes(),
        each_line(|name, value| format!("< {name}: {value}\r")).into_bytes(),
        each_line(|name, value| format!("  '{name}': '{value}',\n")).into_bytes(),
        format!("\u{feff}{headers}").into_bytes(),
        utf16(&headers),
        format!(r#"{{{}"host":["localhost"]}}"#, each_line(|name, value| format!(r#""{name}":["{value}"],"#))).into(),
        format!(r#"[{}["host","a"]]"#, each_line(|name, value| format!(r#"["{name}","{value}"],"#))).into(),
        format!("[{}{{}}]", each_line(|name, value| format!(r#"{{"name":"{name}","value":"{value}"}},"#))).into(),
        each_line(|name, value| format!("  '{name}': [ '{value}' ],\n")).into_bytes(),
    ];
    for file in files {
        verify(file, BODY, &format!(" {SECRET}\n"), "1000").await.ok();
    }
}

#[tokio::test]
async fn a_failure_is_explained() {
    let headers = signed_headers().await;
    verify(&headers, BODY, SECRET, "1301").await.failed(1, "is 301 seconds old");
    verify(&headers, BODY, SECRET, "600").await.failed(1, "is 400 seconds ahead");
    verify(&headers, BODY, OTHER_SECRET, "1000").await.failed(1, "no signature in webhook-signature matches");
    verify(headers.replace("webhook-id", "id"), BODY, SECRET, "1000").await.failed(1, "webhook-id header is missing");
    verify(format!("{headers}webhook-id: evt_2"), BODY, SECRET, "1000").await.failed(1, "webhook-id is given twice");
    for form in [r#"{"webhook-timestamp":{"is":1000}}"#, "webhook-timestamp = 1000", "{'webhook-id': 'a', 'b': 'c'}"] {
        verify(form, BODY, SECRET, "1000").await.failed(1, "is in a form that cannot be read");
    }
    for secret in ["whsec_", "whsec_ab!", &format!("v1,{SECRET}")] {
        verify(&headers, BODY, secret, "1000").await.failed(1, "the secret is malformed");
    }
}

#[tokio::test]
async fn what_an_editor_added_to_the_body_is_named() {
    let headers = signed_headers().await;
    let edits = [
        (format!("{BODY}\n").into_bytes(), "the body's final line end,"),
        (format!("\u{feff}{BODY}").into_bytes(), "the body's byte-order mark,"),
        (utf16(&format!("{BODY}\r\n")), "byte-order mark and final line end,"),
    ];
    for (body, addition) in edits {
        verify(&headers, body, SECRET, "9000").await.failed(1, addition);
    }
}
