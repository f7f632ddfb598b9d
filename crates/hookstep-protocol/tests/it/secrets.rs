//! Secrets as they are generated, pasted and compared.

use std::collections::HashSet;

use hookstep_protocol::{Secret, SecretError, sign};

fn secret(text: &str) -> Secret {
    text.parse().unwrap()
}

#[test]
fn generated_secrets_differ_and_hold_only_letters_and_digits() {
    let texts: HashSet<String> = (0..200).map(|_| Secret::generate().unwrap().expose().to_owned()).collect();

    assert_eq!(texts.len(), 200);
    for text in texts {
        let key = text.strip_prefix("whsec_").unwrap();
        assert_eq!(key.len(), 44);
        assert!(key.chars().all(|c| c.is_ascii_alphanumeric()), "{key}");
    }
}

#[test]
fn a_badly_pasted_secret_is_called_malformed_and_not_echoed() {
    let cases = [
        ("", "must start with"),
        ("whsec_", "holds 0 bytes"),
        ("whsec_Qq!", "not base64"),
        ("v1,whsec_QqQqQqQqQqQqQqQqQqQqQqQqQqQqQqQq", "must start with"),
        ("whsec_QqQqQqQqQqQqQqQq QqQqQqQqQqQqQqQq", "not base64"),
        ("whsec_QqQqQqQqQqQqQqQqQqQqQqQqQqQqQqQż", "not base64"),
    ];
    for (text, cause) in cases {
        let error = text.parse::<Secret>().unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(shown.starts_with("the secret is malformed") && shown.contains(cause), "{text}: {shown}");
        assert!(!shown.contains("Qq"), "{shown}");
    }
}

#[test]
fn a_key_holds_16_to_75_bytes() {
    let of_characters = |count| format!("whsec_{}", "A".repeat(count)).parse::<Secret>();

    assert!(matches!(of_characters(20), Err(SecretError::WrongLength { bytes: 15, .. })));
    assert!(of_characters(22).is_ok());
    assert!(of_characters(100).is_ok());
    assert!(matches!(of_characters(102), Err(SecretError::WrongLength { bytes: 76, .. })));
}

#[test]
fn spellings_of_one_key_share_the_standard_signature_but_are_different_secrets() {
    let padded = secret("whsec_SPp2Y2O6B1DoIjN/D+zZZINVIX600AR1zlOAIF5XSqc=");
    let url_safe = "whsec_SPp2Y2O6B1DoIjN_D-zZZINVIX600AR1zlOAIF5XSqc";
    let spare_bits_set = "whsec_SPp2Y2O6B1DoIjN/D+zZZINVIX600AR1zlOAIF5XSqd";
    let signed = |secret| sign([&secret], "evt_1", 1, b"{}");

    for text in [url_safe, spare_bits_set] {
        assert_eq!(secret(text).expose(), text);
        assert_ne!(secret(text), padded);
        assert_eq!(signed(secret(text)).standard, signed(padded.clone()).standard);
        assert_ne!(signed(secret(text)).kb, signed(padded.clone()).kb);
    }
}

#[test]
fn white_space_around_a_pasted_secret_is_no_part_of_it() {
    let original = Secret::generate().unwrap();

    assert_eq!(secret(&format!(" \t{}\r\n", original.expose())), original);
}
