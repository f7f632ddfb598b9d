//! Which header decides, what a verdict vouches for, and what its errors say.

use std::collections::HashMap;
use std::time::UNIX_EPOCH;

use hookstep_protocol::{Secret, Verified, Verifier, VerifyError, header, sign};

const NOW: i64 = 1_791_194_400;
const BODY: &[u8] = b"{}";

struct Delivery {
    verifier: Verifier,
    headers: HashMap<&'static str, Vec<u8>>,
}

impl Delivery {
    fn sent_at(timestamp: i64) -> Self {
        let secret = Secret::generate().unwrap();
        let signatures = sign([&secret], "evt_1", timestamp, BODY);
        let headers = HashMap::from([
            (header::ID, "evt_1".into()),
            (header::TIMESTAMP, timestamp.to_string().into()),
            (header::SIGNATURE, signatures.standard.into()),
            (header::KB_SIGNATURE, signatures.kb.into()),
        ]);
        Self { verifier: Verifier::new([secret]), headers }
    }

    fn with(mut self, name: &'static str, value: &[u8]) -> Self {
        self.headers.insert(name, value.into());
        self
    }

    fn without(mut self, name: &str) -> Self {
        self.headers.remove(name);
        self
    }

    fn verdict(&self) -> Result<Verified<'_>, VerifyError> {
        self.verifier.verify_at(|name| self.headers.get(name), BODY, NOW)
    }

    #[track_caller]
    fn assert_refused(&self, words: &str) {
        let message = self.verdict().unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn the_id_is_vouched_for_only_when_it_was_signed() {
    let standard = Delivery::sent_at(NOW - 5);
    let earlier = Delivery::sent_at(NOW - 5).without(header::SIGNATURE);

    assert_eq!(standard.verdict().map(|verified| (verified.id, verified.timestamp)), Ok((Some("evt_1"), NOW - 5)));
    assert_eq!(earlier.verdict().map(|verified| (verified.id, verified.timestamp)), Ok((None, NOW - 5)));
}

#[test]
fn the_standard_header_decides_whatever_the_earlier_one_says() {
    Delivery::sent_at(NOW).with(header::ID, b"evt_2").assert_refused("no signature in webhook-signature matches");
    Delivery::sent_at(NOW).with(header::SIGNATURE, b"").assert_refused("no signature in webhook-signature matches");
    assert!(Delivery::sent_at(NOW).with(header::KB_SIGNATURE, b"\xff").verdict().is_ok());
}

#[test]
fn the_tail_of_an_old_delivery_does_not_pass_for_a_new_one() {
    let (secret, then) = (Secret::generate().unwrap(), NOW - 86_400);
    let signed_as = |id: &str, signature: String| {
        let delivery = Delivery { verifier: Verifier::new([secret.clone()]), ..Delivery::sent_at(NOW) };
        delivery.with(header::ID, id.as_bytes()).with(header::SIGNATURE, signature.as_bytes())
    };
    let old = sign([&secret], "evt_1", then, format!("head.{NOW}.{{}}").as_bytes()).standard;

    signed_as(&format!("evt_1.{then}.head"), old).assert_refused("webhook-id header has a Unix time between dots");
    for id in ["order.paid.17", "1791194400.000200", "evt.1791194400"] {
        assert!(signed_as(id, sign([&secret], id, NOW, BODY).standard).verdict().is_ok(), "{id}");
    }
}

#[test]
fn an_absent_or_unreadable_header_is_named() {
    let delivery = || Delivery::sent_at(NOW);
    let earlier = || delivery().without(header::SIGNATURE);

    delivery().without(header::ID).assert_refused("webhook-id header is missing");
    delivery().without(header::TIMESTAMP).assert_refused("webhook-timestamp header is missing");
    delivery().with(header::SIGNATURE, b"\xff").assert_refused("webhook-signature header is not UTF-8");
    earlier().with(header::KB_SIGNATURE, b"v1=00").assert_refused("x-kb-signature header holds no timestamp");
    earlier().without(header::KB_SIGNATURE).assert_refused("neither a webhook-signature nor an x-kb-signature");
}

#[test]
fn a_wrong_clock_is_reported_in_seconds_however_wrong() {
    Delivery::sent_at(NOW - 3600).assert_refused("webhook-timestamp is 3600 seconds old");
    Delivery::sent_at(NOW + 301).assert_refused("webhook-timestamp is 301 seconds ahead");
    Delivery::sent_at(i64::MIN).assert_refused("9223372038645970208 seconds old");
}

#[test]
fn a_forged_timestamp_is_not_blamed_on_the_clock() {
    Delivery::sent_at(NOW).with(header::TIMESTAMP, b"1").assert_refused("no signature");
}

#[test]
fn a_verifier_with_no_secrets_accepts_nothing() {
    Delivery { verifier: Verifier::new([]), ..Delivery::sent_at(NOW) }.assert_refused("no signature");
}

#[test]
fn the_system_clock_is_used_when_no_time_is_given() {
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs().cast_signed();
    let passes = |delivery: Delivery| delivery.verifier.verify(|name| delivery.headers.get(name), BODY).is_ok();

    assert!(passes(Delivery::sent_at(now)));
    assert!(!passes(Delivery::sent_at(now - 3600)));
}
