//! The form that registers or edits a webhook.

use super::form::{Faults, filled, items, json, patterns};
use super::opened::{Editable, Part, as_typed};
use crate::ops::{Registration, Update};
use hookstep_core::Invalid;
use hookstep_core::options::{Batch, CredentialsPatch, Headers, MaxInFlight, OptionsPatch, Ordering, Payload};
use hookstep_core::text::Description;
use hookstep_protocol::Secret;
use hookstep_store::{CatalogEntry, Settings, Webhook};
use serde::Deserialize;
use std::collections::BTreeSet;

/// As they were typed, so that a form that is sent back loses nothing.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    pub url: String,
    /// The catalog's types that are ticked.
    types: Vec<String>,
    /// Every other pattern.
    pub events: String,
    pub description: String,
    pub payload: Payload,
    pub secret: String,
    pub ordering: Ordering,
    pub max_in_flight: String,
    pub batch: String,
    pub batch_wait: String,
    pub retry_schedule: String,
    pub timeout_seconds: String,
    pub auto_resume: bool,
    pub rate_limit: String,
    pub filter: String,
    /// Never filled from the store. Left empty, it keeps what is stored.
    pub headers: String,
    pub remove_headers: bool,
    /// Which button was pressed, if it was not the first.
    pub intent: Option<Intent>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Intent {
    Test,
}

const URL: Part<Fields> =
    Part { label: "URL", read: |form| form.url.trim().into(), copy: |form, from| form.url.clone_from(&from.url) };
const EVENTS: Part<Fields> = Part {
    label: "Event types",
    read: |form| Vec::from_iter(BTreeSet::from_iter(form.patterns())).join(", "),
    copy: |form, from| (form.types, form.events) = (from.types.clone(), from.events.clone()),
};
const DESCRIPTION: Part<Fields> = Part {
    label: "Description",
    read: |form| as_typed(&form.description),
    copy: |form, from| form.description.clone_from(&from.description),
};
const PAYLOAD: Part<Fields> = Part {
    label: "Payload",
    read: |form| format!("{:?}", form.payload),
    copy: |form, from| form.payload = from.payload,
};
const IN_FLIGHT: Part<Fields> = Part {
    label: "Requests in flight",
    read: |form| filled(&form.max_in_flight).map_or_else(|| MaxInFlight::usual(form.ordering).to_string(), Into::into),
    copy: |form, from| form.max_in_flight.clone_from(&from.max_in_flight),
};
const ORDERING: Part<Fields> =
    Part { label: "Order", read: |form| form.ordering.to_string(), copy: |form, from| form.ordering = from.ordering };
const BATCH: Part<Fields> = Part {
    label: "Batches",
    read: |form| match (filled(&form.batch), filled(&form.batch_wait).unwrap_or("0")) {
        (Some(events), wait) => format!("{events} events, {wait} ms"),
        (None, _) => String::new(),
    },
    copy: |form, from| (form.batch, form.batch_wait) = (from.batch.clone(), from.batch_wait.clone()),
};
const RETRY_SCHEDULE: Part<Fields> = Part {
    label: "Retry schedule",
    read: |form| as_typed(&form.retry_schedule),
    copy: |form, from| form.retry_schedule.clone_from(&from.retry_schedule),
};
const TIMEOUT: Part<Fields> = Part {
    label: "Timeout",
    read: |form| as_typed(&form.timeout_seconds),
    copy: |form, from| form.timeout_seconds.clone_from(&from.timeout_seconds),
};
const AUTO_RESUME: Part<Fields> = Part {
    label: "End a pause for failures automatically",
    read: |form| if form.auto_resume { "Yes" } else { "No" }.into(),
    copy: |form, from| form.auto_resume = from.auto_resume,
};
const RATE_LIMIT: Part<Fields> = Part {
    label: "Rate limit",
    read: |form| as_typed(&form.rate_limit),
    copy: |form, from| form.rate_limit.clone_from(&from.rate_limit),
};
const FILTER: Part<Fields> = Part {
    label: "Filter",
    read: |form| as_typed(&form.filter),
    copy: |form, from| form.filter.clone_from(&from.filter),
};

impl Editable for Fields {
    const PARTS: &'static [Part<Self>] = &[
        URL,
        EVENTS,
        DESCRIPTION,
        PAYLOAD,
        ORDERING,
        IN_FLIGHT,
        RATE_LIMIT,
        BATCH,
        RETRY_SCHEDULE,
        TIMEOUT,
        AUTO_RESUME,
        FILTER,
    ];
}

impl Fields {
    pub(super) fn blank(catalog: &[CatalogEntry]) -> Self {
        Self { events: if catalog.is_empty() { "*" } else { "" }.into(), ..Self::default() }
    }

    pub(super) fn of(webhook: &Webhook, catalog: &[CatalogEntry]) -> Self {
        let is_offered = |pattern: &String| catalog.iter().any(|entry| entry.r#type.as_str() == pattern);
        let (types, others): (_, Vec<_>) = webhook.events.iter().map(ToString::to_string).partition(is_offered);
        let options = &webhook.options;
        Self {
            url: webhook.url.clone(),
            types,
            events: others.join(", "),
            description: webhook.description.clone().unwrap_or_default(),
            payload: options.payload,
            ordering: options.ordering,
            max_in_flight: shown(Some(options.max_in_flight).filter(|&it| it != MaxInFlight::usual(options.ordering))),
            batch: shown(options.batch.map(|batch| batch.max_events)),
            batch_wait: shown(options.batch.map(|batch| batch.max_wait_ms).filter(|wait| wait.get() > 0)),
            retry_schedule: shown(options.retry_schedule.as_ref()),
            timeout_seconds: shown(options.timeout_seconds),
            auto_resume: options.auto_resume,
            rate_limit: shown(options.rate_limit.as_ref()),
            filter: shown(webhook.filter.as_ref()),
            ..Self::default()
        }
    }

    pub(super) fn ticks(&self, entry: &CatalogEntry) -> bool {
        self.types.iter().any(|name| name == entry.r#type.as_str())
    }

    pub(super) fn has_advanced(&self) -> bool {
        let texts = [&self.secret, &self.max_in_flight, &self.rate_limit, &self.filter, &self.headers];
        let more = [&self.batch, &self.batch_wait, &self.retry_schedule, &self.timeout_seconds];
        self.auto_resume || !self.ordering.is_strict() || texts.iter().chain(&more).any(|text| filled(text).is_some())
    }

    fn patterns(&self) -> impl Iterator<Item = &str> {
        let typed = items(&self.events).filter(|item| !self.types.iter().any(|ticked| ticked == item));
        self.types.iter().map(String::as_str).chain(typed)
    }

    pub(super) fn to_create(&self, faults: &mut Faults) -> Option<Registration> {
        let events = faults.check("events", patterns(&Vec::from_iter(self.patterns()).join(",")));
        let secret = faults.optional("secret", &self.secret, |text| text.parse::<Secret>().map(|_| text));
        // Strict order is the default, which more than one in flight overrides.
        let settings = self.settings(faults, |part| part.label != ORDERING.label || !self.ordering.is_strict());
        Some(Registration { url: self.url.trim().into(), events: events?, secret: secret?, settings: settings? })
    }

    /// Holds only what differs from `stored`, so that it undoes nothing which is saved in the same moment.
    pub(super) fn to_update(&self, stored: &Self, faults: &mut Faults) -> Option<Update> {
        let events = faults.check("events", patterns(&Vec::from_iter(self.patterns()).join(",")));
        let differs = |part: Part<Self>| part.differs(self, stored);
        let settings = self.settings(faults, differs)?;
        Some(Update {
            url: differs(URL).then(|| self.url.trim().into()),
            events: differs(EVENTS).then_some(events?),
            settings,
        })
    }

    fn settings(&self, faults: &mut Faults, is_given: impl Fn(Part<Self>) -> bool) -> Option<Settings> {
        let description = faults.optional("description", &self.description, Description::try_from);
        let max_in_flight = faults.optional("max_in_flight", &self.max_in_flight, |text| text.parse());
        let rate_limit = faults.optional("rate_limit", &self.rate_limit, |text| text.parse());
        let batch = self.batch(faults);
        let retry_schedule = faults.optional("retry_schedule", &self.retry_schedule, |text| text.parse());
        let timeout_seconds = faults.optional("timeout_seconds", &self.timeout_seconds, |text| text.parse());
        let filter = faults.optional("filter", &self.filter, json);
        let headers = faults.optional("headers", &self.headers, headers);
        Some(Settings {
            description: is_given(DESCRIPTION).then_some(description?.map(Into::into)),
            filter: is_given(FILTER).then_some(filter?),
            options: OptionsPatch {
                payload: is_given(PAYLOAD).then_some(self.payload),
                ordering: is_given(ORDERING).then_some(self.ordering),
                max_in_flight: is_given(IN_FLIGHT)
                    .then_some(max_in_flight?.unwrap_or(MaxInFlight::usual(self.ordering))),
                batch: is_given(BATCH).then_some(batch?),
                retry_schedule: is_given(RETRY_SCHEDULE).then_some(retry_schedule?),
                timeout_seconds: is_given(TIMEOUT).then_some(timeout_seconds?),
                auto_resume: is_given(AUTO_RESUME).then_some(self.auto_resume),
                rate_limit: is_given(RATE_LIMIT).then_some(rate_limit?),
            },
            credentials: CredentialsPatch { headers: headers?.or(self.remove_headers.then(Headers::default)) },
        })
    }

    /// `None` after a fault.
    fn batch(&self, faults: &mut Faults) -> Option<Option<Batch>> {
        let max_events = faults.optional("batch", &self.batch, |text| text.parse());
        let max_wait_ms = faults.optional("batch_wait", &self.batch_wait, |text| text.parse());
        match (max_events?, max_wait_ms?) {
            (None, Some(_)) => faults.check("batch_wait", Err("needs a number of events in a batch")),
            (events, wait) => {
                Some(events.map(|max_events| Batch { max_events, max_wait_ms: wait.unwrap_or_default() }))
            }
        }
    }
}

fn shown(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn headers(text: String) -> Result<Headers, Invalid> {
    let lines = text.lines().zip(1..).filter(|(line, _)| filled(line).is_some());
    let pairs = lines.map(|(line, number)| {
        line.split_once(':').ok_or_else(|| Invalid(format!("line {number} has no colon; write it like Name: value")))
    });
    Headers::new(pairs.collect::<Result<Vec<_>, _>>()?)
}
