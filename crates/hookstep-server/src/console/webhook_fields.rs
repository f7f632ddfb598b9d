//! The form that registers or edits a webhook.

use super::credential_fields::CredentialFields;
use super::form::{Faults, filled, items, json, patterns};
use super::opened::{Editable, Part, text_part};
use super::secret_fields::new_secret;
use crate::ops::{Registration, SecretType, Update, WebhookDefaults};
use hookstep_core::Invalid;
use hookstep_core::line::Status;
use hookstep_core::options::{Batch, CredentialsPatch, Headers, MaxInFlight, Options, OptionsPatch, Ordering, Payload};
use hookstep_core::pattern::Patterns;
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
    pub secret_text: String,
    pub ed25519: bool,
    pub signing: String,
    pub channels: String,
    pub uid: String,
    pub metadata: String,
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
    /// A part of the same form, which is read by itself.
    #[serde(skip)]
    pub credentials: CredentialFields,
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
const DESCRIPTION: Part<Fields> = text_part!("Description", description);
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
const RETRY_SCHEDULE: Part<Fields> = text_part!("Retry schedule", retry_schedule);
const TIMEOUT: Part<Fields> = text_part!("Timeout", timeout_seconds);
const AUTO_RESUME: Part<Fields> = Part {
    label: "End a pause for failures automatically",
    read: |form| if form.auto_resume { "Yes" } else { "No" }.into(),
    copy: |form, from| form.auto_resume = from.auto_resume,
};
const RATE_LIMIT: Part<Fields> = text_part!("Rate limit", rate_limit);
const FILTER: Part<Fields> = text_part!("Filter", filter);
const CHANNELS: Part<Fields> = text_part!("Channels", channels);
const SIGNING: Part<Fields> = text_part!("Signature schemes", signing);
const UID: Part<Fields> = text_part!("Your own id", uid);
const METADATA: Part<Fields> = text_part!("Metadata", metadata);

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
        CHANNELS,
        FILTER,
        SIGNING,
        UID,
        METADATA,
    ];
}

impl Fields {
    /// Shows the operator's defaults, so that whoever registers sees what the webhook gets.
    pub(super) fn blank(
        WebhookDefaults { events, secret_type, settings }: &WebhookDefaults,
        catalog: &[CatalogEntry],
    ) -> Self {
        let Settings { description, filter, channels, metadata, options, .. } = Settings::clone(settings);
        let events = events.clone().or_else(|| catalog.is_empty().then(|| "*".parse().ok()).flatten());
        let options = options.for_a_new_webhook().apply_checked(Options::default()).unwrap_or_default();
        Self {
            description: shown(description.flatten()),
            filter: shown(filter.flatten()),
            channels: shown(channels),
            metadata: shown(metadata),
            ed25519: *secret_type == SecretType::Ed25519,
            ..Self::with(events.as_ref(), &options, catalog)
        }
    }

    pub(super) fn of(webhook: &Webhook, catalog: &[CatalogEntry]) -> Self {
        Self {
            url: webhook.url.clone(),
            description: shown(webhook.description.as_ref()),
            filter: shown(webhook.filter.as_ref()),
            channels: webhook.channels.to_string(),
            metadata: webhook.metadata.to_string(),
            uid: shown(webhook.uid.as_ref()),
            ..Self::with(Some(&webhook.events), &webhook.options, catalog)
        }
    }

    fn with(events: Option<&Patterns>, options: &Options, catalog: &[CatalogEntry]) -> Self {
        let is_offered = |pattern: &String| catalog.iter().any(|entry| entry.r#type.as_str() == pattern);
        let (types, others): (_, Vec<_>) =
            events.into_iter().flat_map(Patterns::iter).map(ToString::to_string).partition(is_offered);
        Self {
            types,
            events: others.join(", "),
            signing: shown(options.signing.as_ref()),
            payload: options.payload,
            ordering: options.ordering,
            max_in_flight: shown(Some(options.max_in_flight).filter(|&it| it != MaxInFlight::usual(options.ordering))),
            batch: shown(options.batch.map(|batch| batch.max_events)),
            batch_wait: shown(options.batch.map(|batch| batch.max_wait_ms).filter(|wait| wait.get() > 0)),
            retry_schedule: shown(options.retry_schedule.as_ref()),
            timeout_seconds: shown(options.timeout_seconds),
            auto_resume: options.auto_resume,
            rate_limit: shown(options.rate_limit.as_ref()),
            ..Self::default()
        }
    }

    pub(super) fn ticks(&self, entry: &CatalogEntry) -> bool {
        self.types.iter().any(|name| name == entry.r#type.as_str())
    }

    pub(super) fn has_advanced(&self) -> bool {
        let texts = [&self.secret, &self.max_in_flight, &self.rate_limit, &self.filter, &self.headers];
        let more = [&self.batch, &self.batch_wait, &self.retry_schedule, &self.timeout_seconds];
        let names = [&self.secret_text, &self.signing, &self.channels, &self.uid, &self.metadata];
        self.auto_resume
            || self.ed25519
            || !self.ordering.is_strict()
            || texts.iter().chain(&more).chain(&names).any(|text| filled(text).is_some())
    }

    fn patterns(&self) -> impl Iterator<Item = &str> {
        let typed = items(&self.events).filter(|item| !self.types.iter().any(|ticked| ticked == item));
        self.types.iter().map(String::as_str).chain(typed)
    }

    pub(super) fn to_create(&self, faults: &mut Faults) -> Option<Registration> {
        let events = faults.check("events", patterns(&Vec::from_iter(self.patterns()).join(",")));
        let secret = faults.optional("secret", &self.secret, |text| text.parse::<Secret>());
        let secret_text = faults.optional("secret_text", &self.secret_text, |text| Secret::from_text(&text));
        let mut settings = self.settings(faults, |_| true)?;
        // Strict order is ticked to begin with, and more than one in flight overrides it.
        if self.ordering.is_strict() && settings.options.max_in_flight.is_some_and(|most| most.get() > 1) {
            settings.options.ordering = self.batch.trim().is_empty().then_some(Ordering::Object);
        }
        let secret = secret.and(secret_text).map(|_| new_secret(&self.secret, &self.secret_text, self.ed25519))?;
        Some(Registration {
            url: self.url.trim().into(),
            events: Some(events?),
            secret,
            svix_id: None,
            status: Status::Active,
            settings,
        })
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
        let oauth2 = self.credentials.oauth2(faults);
        let signing = faults.optional("signing", &self.signing, |text| text.parse());
        let channels = faults.optional("channels", &self.channels, |text| text.parse());
        let uid = faults.optional("uid", &self.uid, |text| text.parse());
        let metadata = faults.optional("metadata", &self.metadata, json);
        Some(Settings {
            uid: is_given(UID).then_some(uid?),
            channels: is_given(CHANNELS).then_some(channels?.unwrap_or_default()),
            metadata: is_given(METADATA).then_some(metadata?.unwrap_or_default()),
            description: is_given(DESCRIPTION).then_some(description?.map(Into::into)),
            filter: is_given(FILTER).then_some(filter?),
            options: OptionsPatch {
                payload: is_given(PAYLOAD).then_some(self.payload),
                signing: is_given(SIGNING).then_some(signing?),
                ordering: is_given(ORDERING).then_some(self.ordering),
                max_in_flight: is_given(IN_FLIGHT)
                    .then_some(max_in_flight?.unwrap_or(MaxInFlight::usual(self.ordering))),
                batch: is_given(BATCH).then_some(batch?),
                retry_schedule: is_given(RETRY_SCHEDULE).then_some(retry_schedule?),
                timeout_seconds: is_given(TIMEOUT).then_some(timeout_seconds?),
                auto_resume: is_given(AUTO_RESUME).then_some(self.auto_resume),
                rate_limit: is_given(RATE_LIMIT).then_some(rate_limit?),
                transformation: None,
            },
            credentials: CredentialsPatch {
                headers: headers?.or(self.remove_headers.then(Headers::default)),
                oauth2: oauth2?,
                tls: self.credentials.tls(),
            },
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
