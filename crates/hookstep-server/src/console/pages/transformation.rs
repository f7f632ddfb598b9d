//! Editing a webhook's transformation, beside what it makes of an event.

use crate::console::form::{Faults, Form, filled, send_back};
use crate::console::frame::Frame;
use crate::console::opened::{Editable, Opened, Part, ask_again, text_part};
use crate::console::words::{AboutWebhook, Excerpt};
use crate::console::{Result, Routes, done::Done, indent::indented, on_webhook::OnWebhook, show};
use crate::ops::{Caller, Error, Reshaped, Update, Webhooks};
use askama::Template;
use axum::routing::get;
use hookstep_core::options::{OptionsPatch, Transformation};
use hookstep_core::outgoing::Event;
use hookstep_store::{FeedQuery, Paging, Settings, Webhook};
use serde::Deserialize;
use std::collections::BTreeMap;

const RECENT_EVENTS: Paging = Paging { limit: 10, cursor: None };
/// Before the name of a type, where an event's id may stand.
const EXAMPLE: &str = "example:";

const STARTERS: [(&str, &str); 4] = [
    ("Plain", include_str!("../../../assets/transformations/plain.js")),
    ("Slack", include_str!("../../../assets/transformations/slack.js")),
    ("Teams", include_str!("../../../assets/transformations/teams.js")),
    ("Discord", include_str!("../../../assets/transformations/discord.js")),
];

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/orgs/{org}/webhooks/{webhook}/transformation", get(open).post(act))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    transformation: String,
    sample: String,
    /// The name of one whose button was pressed.
    starter: Option<String>,
    save: bool,
}

impl Editable for Fields {
    const PARTS: &'static [Part<Self>] = &[text_part!("Script", transformation)];
}

impl Fields {
    fn of(webhook: &Webhook) -> Self {
        Self {
            transformation: webhook.options.transformation.iter().map(Transformation::as_str).collect(),
            ..Self::default()
        }
    }

    /// Its first lines are kept, blank or not, so that an error's line is the editor's.
    fn script(&self, faults: &mut Faults) -> Option<Option<Transformation>> {
        let text = filled(&self.transformation).map(|_| self.transformation.replace("\r\n", "\n"));
        faults.check("transformation", text.map(Transformation::try_from).transpose())
    }
}

enum Preview {
    NoScript,
    Skipped,
    Sent {
        headers: BTreeMap<String, String>,
        body: Excerpt,
    },
    /// With the number and the text of its line.
    Failed {
        cause: String,
        at: Option<(u32, String)>,
    },
}

#[derive(Template)]
#[template(path = "transformation.html")]
struct Page {
    frame: Frame,
    webhook: Webhook,
    fields: Fields,
    faults: Faults,
    opened: Opened,
    /// Each with its value and its label.
    samples: Vec<(String, String)>,
    input: Excerpt,
    preview: Preview,
}

impl Page {
    async fn new(
        OnWebhook { caller, frame, webhooks, webhook }: OnWebhook,
        mut fields: Fields,
        opened: Opened,
        mut faults: Faults,
    ) -> Result<Self> {
        let samples = samples(&caller, &webhook).await?;
        if fields.sample.is_empty() {
            fields.sample = samples.first().map(|(value, _)| value.clone()).unwrap_or_default();
        }
        let input = webhooks.input_for(sample(&caller, &webhooks, &fields.sample).await?)?;
        let preview = match fields.script(&mut faults).flatten() {
            None => Preview::NoScript,
            Some(script) => match webhooks.try_on(&script, webhook.options.signing.as_ref(), &input).await? {
                Ok(None) => Preview::Skipped,
                Ok(Some(Reshaped { body, headers })) => Preview::Sent { headers, body: Excerpt::of(&body) },
                Err(fault) => {
                    let text_of = |line: u32| {
                        Some((line, script.as_str().lines().nth(line.checked_sub(1)? as usize)?.to_owned()))
                    };
                    Preview::Failed { cause: fault.to_string(), at: fault.line.and_then(text_of) }
                }
            },
        };
        Ok(Self { frame, webhook, fields, faults, opened, samples, input: Excerpt::of(&indented(&input)), preview })
    }
}

/// Recent events of its types, and then examples of them.
async fn samples(caller: &Caller, webhook: &Webhook) -> Result<Vec<(String, String)>> {
    let query = FeedQuery { types: Some(webhook.events.clone()), ..FeedQuery::all(RECENT_EVENTS) };
    let (recent, catalog) = (caller.clone().feed().await?.recent(query).await?.data, caller.catalog().await?);
    let recent = recent.iter().map(|event| (event.id.to_string(), format!("{}, {}", event.r#type, event.id)));
    let types = catalog.iter().map(|entry| &entry.r#type).filter(|name| webhook.events.matches(name));
    let examples = types.map(|name| (format!("{EXAMPLE}{name}"), format!("{name}, the catalog’s example")));
    Ok(recent.chain(examples).chain([(EXAMPLE.into(), "webhook.test".into())]).collect())
}

/// One that has gone meanwhile gives way to the test event.
async fn sample(caller: &Caller, webhooks: &Webhooks, value: &str) -> Result<Event> {
    let found = match value.parse() {
        Ok(id) => caller.clone().feed().await?.event(id).await,
        Err(_) => webhooks.example_event(value.strip_prefix(EXAMPLE).and_then(|name| name.parse().ok())).await,
    };
    match found {
        Err(Error::Invalid { .. } | Error::Store(hookstep_store::Error::NotFound(_))) => {
            Ok(webhooks.example_event(None).await?)
        }
        found => Ok(found?),
    }
}

async fn open(on: OnWebhook) -> Result {
    let fields = Fields::of(&on.webhook);
    let opened = Opened::editing(&fields);
    show(Page::new(on, fields, opened, Faults::default()).await?)
}

async fn act(on: OnWebhook, Form(mut fields, stamp): Form<Fields>) -> Result {
    let (stored, mut faults) = (Fields::of(&on.webhook), Faults::default());
    let mut opened = Opened::editing(&stored);
    opened.merge(&stamp, &mut fields, &stored);
    if let Some((_, script)) = STARTERS.iter().find(|(name, _)| fields.starter.as_deref() == Some(name)) {
        fields.transformation = (*script).into();
    }
    if !fields.save {
        return show(Page::new(on, fields, opened, faults).await?);
    }
    if opened.has_changed() {
        return ask_again(Page::new(on, fields, opened, faults).await?);
    }
    if let Some(script) = fields.script(&mut faults) {
        let settings = Settings {
            options: OptionsPatch { transformation: Some(script), ..OptionsPatch::default() },
            ..Settings::default()
        };
        match on.webhooks.update(on.webhook.id, Update { url: None, events: None, settings }).await {
            Ok(_) => return Ok(Done::Saved.at(&format!("{}/transformation", on.webhook.path()))),
            Err(error) => faults.note(error)?,
        }
    }
    send_back(Page::new(on, fields, opened, faults).await?)
}
