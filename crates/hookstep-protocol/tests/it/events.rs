//! The typed event.

use hookstep_protocol::Event;

const START: &str = r#"{"id":"evt_1","type":"a.b","created_at":"2026-10-05T10:00:00Z","org_id":1,"api_version":"1""#;

fn event(rest: &str) -> serde_json::Result<Event> {
    serde_json::from_str(&format!("{START}{rest}}}"))
}

#[test]
fn data_and_unknown_members_keep_their_text() {
    let data = r#"{"z":1, "a":1.10,"n":9007199254740993,"e":1e400,"b":"\ud83d"}"#;
    let event = event(&format!(r#","sequence":7,"object":null,"data":{data},"later":[ 1.0 ],"test":true"#)).unwrap();
    assert_eq!((event.sequence, event.object, event.test), (Some(7), None, true));
    assert_eq!(event.data.unwrap().get(), data);
    assert_eq!(Vec::from_iter(event.unknown.iter().map(|(name, json)| (&**name, json.get()))), [("later", "[ 1.0 ]")]);
}

#[test]
fn data_that_is_null_differs_from_a_thin_delivery() {
    assert_eq!(event(r#","data":null"#).unwrap().data.unwrap().get(), "null");
    let thin = event(r#","payload":"thin""#).unwrap();
    assert!(thin.data.is_none());
    assert_eq!(thin.data_as::<Option<u8>>().unwrap(), None);
}

#[test]
fn an_error_names_the_member_and_quotes_no_payload() {
    assert_eq!(event(r#","sequence":"private""#).unwrap_err().to_string(), "`sequence` has the wrong type");
    assert_eq!(serde_json::from_str::<Event>("{}").unwrap_err().to_string(), "missing field `id`");
}
