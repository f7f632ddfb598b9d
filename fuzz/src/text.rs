//! Short texts: what is read must be written so that it reads the same again, since that is how the store keeps it.

use hookstep_core::id::{ApiKeyId, EventId, OrgRef, Slug, WebhookId};
use hookstep_core::options::{MaxInFlight, RateLimit};
use hookstep_core::{address, event::EventType, pattern::Patterns, retry, time::Timestamp};
use std::{fmt, str::FromStr, time::Duration};

fn round_trip<T: FromStr<Err: fmt::Debug> + fmt::Display + fmt::Debug + PartialEq>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    assert_eq!(value.to_string().parse::<T>().unwrap(), value);
    Some(value)
}

/// Ids, and the other names and numbers that fit on a line.
pub(crate) fn ids(text: &str) -> Option<()> {
    let org = round_trip::<OrgRef>(text);
    if let Some(slug) = round_trip::<Slug>(text) {
        assert_eq!(format!("slug:{slug}").parse(), Ok(OrgRef::Slug(slug)), "a marked slug must not read as an id");
    }
    let accepted = [
        org.map(drop),
        round_trip::<WebhookId>(text).map(|id| assert!(id.to_string().eq_ignore_ascii_case(text))),
        round_trip::<ApiKeyId>(text).map(|id| assert!(id.to_string().eq_ignore_ascii_case(text))),
        round_trip::<EventId>(text).map(|id| assert_eq!(EventId::new(id.created_at(), id.nonce()), id)),
        round_trip::<EventType>(text).map(|name| _ = http::HeaderValue::try_from(name.as_str()).unwrap()),
        text.parse::<MaxInFlight>().ok().map(|limit| assert!((1..=64).contains(&limit.get()))),
        text.parse::<RateLimit>().ok().map(|rate| assert!((10..=100_000_000).contains(&rate.interval().as_micros()))),
        address::network(text).ok().map(|range| assert_eq!(address::network(&range.to_string()), Ok(range))),
    ];
    accepted.into_iter().flatten().next()
}

pub(crate) fn patterns(input: &str) -> Option<()> {
    let [text, name] = crate::parts(input);
    let (patterns, name) = (round_trip::<Patterns>(text?)?, name.unwrap_or_default());
    assert_eq!(serde_json::from_value::<Patterns>(serde_json::to_value(&patterns).unwrap()).unwrap(), patterns);
    let is_wanted = text?.split(',').map(str::trim).any(|pattern| match pattern.strip_suffix('*') {
        Some("") => !name.starts_with("webhook."),
        Some(prefix) => name.starts_with(prefix),
        None => name == pattern,
    });
    assert_eq!(patterns.matches_name(name), is_wanted);
    Some(())
}

pub(crate) fn timestamps(text: &str) -> Option<()> {
    round_trip::<Timestamp>(text).map(drop)
}

pub(crate) fn retry_after(text: &str) -> Option<()> {
    let (now, hour) = (Timestamp::from_micros(1_791_194_400_000_000), Duration::from_secs(3600));
    let (wait, an_hour_on) = (retry::retry_after(text, now)?, retry::retry_after(text, now + hour).unwrap());
    assert!(wait <= 24 * hour);
    match text.trim().parse() {
        Ok(seconds) => assert_eq!([wait, an_hour_on], [Duration::from_secs(seconds).min(24 * hour); 2]),
        Err(_) => assert!(wait == 24 * hour || an_hour_on == wait.saturating_sub(hour)),
    }
    Some(())
}
