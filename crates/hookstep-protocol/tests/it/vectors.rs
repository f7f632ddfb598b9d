//! The cases of `signature-vectors.json`, which receivers in any language can test against too.

use std::collections::HashMap;

use hookstep_protocol::{Secret, Verifier, VerifyError, header, sign};
use serde::Deserialize;

#[derive(Deserialize)]
struct Case {
    name: String,
    secrets: Vec<String>,
    id: String,
    timestamp: String,
    body: String,
    now: i64,
    webhook_signature: String,
    x_kb_signature: String,
    valid: bool,
    reason: Option<String>,
}

impl Case {
    fn all() -> Vec<Self> {
        #[derive(Deserialize)]
        struct File {
            vectors: Vec<Case>,
        }
        let file: File = serde_json::from_str(include_str!("../signature-vectors.json")).unwrap();
        assert_eq!(file.vectors.len(), 23);
        file.vectors
    }

    fn secrets(&self) -> Vec<Secret> {
        self.secrets.iter().map(|text| text.parse().unwrap()).collect()
    }

    #[track_caller]
    fn assert_verdict_without(&self, left_out: &[&str]) {
        let mut headers = HashMap::from([
            (header::ID, &self.id),
            (header::TIMESTAMP, &self.timestamp),
            (header::SIGNATURE, &self.webhook_signature),
            (header::KB_SIGNATURE, &self.x_kb_signature),
        ]);
        headers.retain(|name, _| !left_out.contains(name));

        let verdict = Verifier::new(self.secrets()).verify_at(|name| headers.get(name), self.body.as_bytes(), self.now);

        assert_eq!(verdict.is_ok(), self.valid, "{}", self.name);
        assert_eq!(verdict.err().map(reason), self.reason.as_deref(), "{}", self.name);
    }
}

fn reason(error: VerifyError) -> &'static str {
    match error {
        VerifyError::NoMatchingSignature { .. } => "no_matching_signature",
        VerifyError::TooOld { .. } => "timestamp_too_old",
        VerifyError::TooNew { .. } => "timestamp_too_new",
        VerifyError::MalformedTimestamp { .. } => "malformed_timestamp",
        other => panic!("no case fails with {other:?}"),
    }
}

#[test]
fn every_verdict_holds_with_both_headers() {
    Case::all().iter().for_each(|case| case.assert_verdict_without(&[]));
}

#[test]
fn every_verdict_holds_with_the_standard_header_alone() {
    Case::all().iter().for_each(|case| case.assert_verdict_without(&[header::KB_SIGNATURE]));
}

#[test]
fn every_verdict_holds_with_the_earlier_header_alone() {
    Case::all()
        .iter()
        .for_each(|case| case.assert_verdict_without(&[header::SIGNATURE, header::ID, header::TIMESTAMP]));
}

#[test]
fn signing_gives_the_headers_of_every_valid_case_with_one_secret_and_one_signature() {
    let mut cases = Case::all();
    cases.retain(|case| case.valid && case.secrets.len() == 1 && !case.webhook_signature.contains(' '));
    assert_eq!(cases.len(), 11);

    for case in cases {
        let signed = sign(&case.secrets(), &case.id, case.timestamp.parse().unwrap(), case.body.as_bytes());
        assert_eq!((signed.standard, signed.kb), (case.webhook_signature, case.x_kb_signature), "{}", case.name);
    }
}

#[test]
fn signing_in_mid_rotation_lists_the_secrets_in_the_order_given() {
    let cases = Case::all();
    let named = |name| cases.iter().find(|case| case.name == name).unwrap();
    let (new, old) = (named("rotation_receiver_has_new"), named("rotation_receiver_has_old"));

    let signed = sign(&[new.secrets(), old.secrets()].concat(), &new.id, new.now, new.body.as_bytes());

    assert_eq!(signed.standard, new.webhook_signature);
    assert_eq!(signed.kb, new.x_kb_signature);
}
