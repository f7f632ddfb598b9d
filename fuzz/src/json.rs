//! JSON that Hookstep looks into as text, compared with what `serde_json` makes of it as values.

use hookstep_core::event::{Data, EventType, Object};
use hookstep_core::filter::{Filter, Subject};
use serde_json::{Value, json};

/// `None` also for what `Value` cannot hold, or takes for a token of its own.
fn value(json: &str) -> Option<Value> {
    serde_json::from_str(json).ok().filter(|_| !json.contains("$serde_json"))
}

pub(crate) fn filters(input: &str) -> Option<()> {
    let [rules, data] = crate::parts(input);
    let filter: Filter = serde_json::from_str(rules?).ok()?;
    let data: Data = serde_json::from_str(data?).ok()?;
    let (r#type, object) = (EventType::test(), Object { r#type: "card".into(), id: "c1".into() });
    let mut subject = Subject::new(&r#type, Some(&object), "1.0.0", &data);
    let passes = filter.passes(&mut subject);

    let stored: Filter = serde_json::from_str(&serde_json::to_string(&filter).unwrap()).unwrap();
    assert_eq!(stored.passes(&mut subject), passes);

    let event = json!({"type": r#type, "object": object, "api_version": "1.0.0", "data": value(data.as_str())?});
    let mut expected = true;
    for (pointer, listed) in value(rules?)?.as_object().unwrap() {
        let (found, listed) =
            (event.pointer(pointer), listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice));
        // `Value` rounds, and tells 1.0 from 1, so it is no judge of floats.
        if found.is_some_and(Value::is_number) && listed.iter().chain(found).any(Value::is_f64) {
            return Some(());
        }
        expected &= found.is_some_and(|found| listed.contains(found));
    }
    assert_eq!(passes, expected);
    Some(())
}

/// The two parts of a published event that have parsers of their own.
pub(crate) fn published(json: &str) -> Option<()> {
    if let Ok(object) = serde_json::from_str::<Object>(json) {
        assert!([&object.r#type, &object.id].iter().all(|text| !text.is_empty() && !text.contains('\0')));
        assert_eq!(serde_json::from_str::<Object>(&serde_json::to_string(&object).unwrap()).unwrap(), object);
    }

    let data: Data = serde_json::from_str(json).ok()?;
    assert_eq!(data.as_str(), json.trim());
    assert_eq!(Data::stored(data.as_str().into()).unwrap().as_str(), data.as_str());

    // Wrapped in lists, it must be accepted exactly up to the limit, whatever brackets its strings hold.
    let depth = depth(json);
    let fits = |levels| serde_json::from_str::<Data>(&["[".repeat(levels), "]".repeat(levels)].join(json)).is_ok();
    assert!(fits(Data::MAX_DEPTH - depth) && !fits(Data::MAX_DEPTH - depth + 1));
    Some(())
}

/// Goes by the text, since a `Value` forgets a member whose name is repeated.
fn depth(json: &str) -> usize {
    let unescaped = json.replace(r"\\", "").replace(r#"\""#, "");
    let outside_strings = unescaped.split('"').step_by(2).flat_map(str::chars);
    let levels = outside_strings.scan(0, |level, c| {
        *level = *level + usize::from("[{".contains(c)) - usize::from("]}".contains(c));
        Some(*level)
    });
    levels.max().unwrap_or(0)
}

/// A delivery's body, as a receiver reads it.
pub(crate) fn delivered(json: &str) -> Option<()> {
    let event: hookstep_protocol::Event = serde_json::from_str(json).ok()?;
    let body = value(json)?;
    assert!(body["id"] == event.id && body["type"] == event.r#type && body["org_id"] == event.org_id);
    assert_eq!((body["sequence"].as_u64(), body["test"] == true), (event.sequence, event.test));
    assert_eq!(body["data"], event.data_as::<Value>().unwrap());
    assert!(event.data.is_none_or(|data| json.contains(data.get())));
    assert!(event.unknown.iter().all(|(name, member)| body.get(name) == value(member.get()).as_ref()));
    Some(())
}
