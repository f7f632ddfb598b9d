//! Secrets and signature headers: what was signed verifies, and nothing else does.

use hookstep_protocol::{Secret, Verifier, header, sign};
use std::sync::LazyLock;

const NOW: i64 = 1_791_194_400;

static SECRET: LazyLock<Secret> = LazyLock::new(|| "whsec_sdWGO4jtfxA9cyGo0aLidwpZhSHRsPMY".parse().unwrap());

/// The timestamp, if a request with these values of the four headers is accepted.
fn verify(secret: &Secret, values: [Option<&str>; 4], body: &str) -> Option<i64> {
    let names = [header::SIGNATURE, header::KB_SIGNATURE, header::ID, header::TIMESTAMP];
    let find = |wanted| names.into_iter().zip(values).find(|&(name, _)| name == wanted)?.1;
    Verifier::new([secret.clone()]).verify_at(find, body.as_bytes(), NOW).ok().map(|verified| verified.timestamp)
}

pub(crate) fn secrets(text: &str) -> Option<()> {
    let secret: Secret = text.parse().ok()?;
    assert_eq!(secret.expose(), text.trim());
    assert_eq!(secret == *SECRET, secret.expose() == SECRET.expose());
    let (signed, stored) = (sign([&secret], "evt_1", NOW, b"{}"), secret.expose().parse().unwrap());
    let standard = [Some(signed.standard.as_str()), None, Some("evt_1"), Some(&NOW.to_string())];
    assert_eq!(verify(&stored, standard, "{}"), Some(NOW));
    assert_eq!(verify(&stored, [None, Some(&signed.kb), None, None], "{}"), Some(NOW));
    Some(())
}

/// No fuzzer can guess a digest, so a `$` in a signature header stands for the right one.
pub(crate) fn verifier(input: &str) -> Option<()> {
    let [standard, kb, id, timestamp, body] = crate::parts(input).map(|part| part.filter(|part| !part.is_empty()));
    let (body, sent) = (body.unwrap_or_default(), timestamp.and_then(|text| text.trim().parse().ok()).unwrap_or(NOW));
    let signed = sign([&*SECRET], id.unwrap_or_default().trim(), sent, body.as_bytes());
    let (base64, hex) = (&signed.standard["v1,".len()..], signed.kb.rsplit_once('=').unwrap().1);

    // Whatever else a header holds, a right signature in it is found.
    let is_fresh = sent.abs_diff(NOW) <= 300;
    let (junk, sent_text) = (standard.or(kb).unwrap_or_default(), sent.to_string());
    let among_junk = [format!("{junk} v1,{base64} {junk}"), format!("t={sent},{junk},v1={hex},{junk}")];
    let values = [Some(among_junk[0].as_str()), kb, id.or(Some("")), Some(&sent_text)];
    assert_eq!(verify(&SECRET, values, body).is_some(), is_fresh);
    assert_eq!(verify(&SECRET, [None, Some(&among_junk[1]), id, timestamp], body).is_some(), is_fresh);

    let (standard, kb) = (standard.map(|text| text.replace('$', base64)), kb.map(|text| text.replace('$', hex)));
    let values = [standard.as_deref(), kb.as_deref(), id, timestamp];
    assert_eq!(verify(&SECRET, values, body)?, sent);
    assert!(is_fresh && verify(&SECRET, values, &format!("{body} ")).is_none());
    assert!(match standard {
        Some(deciding) => deciding.contains(base64.trim_end_matches('=')),
        None => kb.unwrap().to_lowercase().contains(hex),
    });
    Some(())
}
