//! Adding a source, editing it, and deleting it.

use super::sources::{InPath, title};
use crate::console::confirm::{Answer, Confirm, Subject};
use crate::console::form::{Faults, Form, filled, send_back};
use crate::console::frame::{Frame, Section};
use crate::console::opened::{Editable, Opened, Part, ask_again, text_part};
use crate::console::params::Path;
use crate::console::{Result, Routes, done::Done, show, visitor::Visitor};
use crate::ops::{SourceChanges, SourceName};
use askama::Template;
use axum::routing::get;
use hookstep_core::provider::{Provider, Recipe};
use hookstep_store::Source;
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/sources/new", get(ask_to_add).post(add))
        .route("/console/orgs/{org}/sources/{source}/edit", get(ask_to_edit).post(edit))
        .route("/console/orgs/{org}/sources/{source}/delete", get(delete).post(delete))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    name: String,
    provider: Provider,
    /// Never filled from the store. Left empty, it keeps what is stored.
    secret: String,
    overlap_hours: String,
    signing: String,
    id_from: String,
    type_from: String,
}

const NAME: Part<Fields> = text_part!("Name", name);
const SIGNING: Part<Fields> = text_part!("Signature scheme", signing);
const ID_FROM: Part<Fields> = text_part!("Id from", id_from);
const TYPE_FROM: Part<Fields> = text_part!("Type from", type_from);

impl Editable for Fields {
    const PARTS: &'static [Part<Self>] = &[NAME, SIGNING, ID_FROM, TYPE_FROM];
}

impl Fields {
    fn of(Source { name, recipe, .. }: &Source) -> Self {
        Self {
            name: name.clone(),
            provider: recipe.provider,
            secret: String::new(),
            overlap_hours: "24".into(),
            signing: recipe.signing.iter().map(ToString::to_string).collect(),
            id_from: recipe.id_from.iter().map(ToString::to_string).collect(),
            type_from: recipe.type_from.iter().map(ToString::to_string).collect(),
        }
    }

    fn check(&self, faults: &mut Faults) -> Option<(SourceName, Recipe, Option<String>)> {
        let name = faults.check("name", SourceName::try_from(self.name.trim().to_owned()));
        let signing = faults.optional("signing", &self.signing, |text| text.parse());
        let id_from = faults.optional("id_from", &self.id_from, |text| text.parse());
        let type_from = faults.optional("type_from", &self.type_from, |text| text.parse());
        let recipe = Recipe { provider: self.provider, signing: signing?, id_from: id_from?, type_from: type_from? };
        Some((name?, recipe, filled(&self.secret).map(Into::into)))
    }

    /// Holds only what differs from `stored`.
    fn to_changes(&self, stored: &Self, faults: &mut Faults) -> Option<SourceChanges> {
        let hours = |text: String| text.parse().map_err(|_| "write a number of hours, such as 24 or 0.5");
        let (overlap_hours, checked) =
            (faults.optional("overlap_hours", &self.overlap_hours, hours), self.check(faults));
        let (name, recipe, secret) = checked?;
        let signing = if SIGNING.differs(self, stored) {
            Some(faults.check("signing", recipe.signing.ok_or("must not be empty"))?)
        } else {
            None
        };
        Some(SourceChanges {
            name: NAME.differs(self, stored).then_some(name),
            overlap_hours: overlap_hours?.filter(|_| secret.is_some()),
            secret,
            signing,
            id_from: ID_FROM.differs(self, stored).then_some(recipe.id_from),
            type_from: TYPE_FROM.differs(self, stored).then_some(recipe.type_from),
        })
    }
}

#[derive(Template)]
#[template(path = "source_settings.html")]
struct Settings {
    frame: Frame,
    /// `None` for a new one.
    source: Option<Source>,
    fields: Fields,
    faults: Faults,
    opened: Opened,
}

impl Settings {
    fn has_secret(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.secrets.present().is_some())
    }

    async fn new(visitor: &Visitor, source: Option<Source>, fields: Fields) -> Result<Self> {
        let opened = source.as_ref().map(|source| Opened::editing(&Fields::of(source))).unwrap_or_default();
        Ok(Self { frame: visitor.frame(Section::Sources).await?, source, fields, faults: Faults::default(), opened })
    }
}

async fn ask_to_add(visitor: Visitor) -> Result {
    visitor.caller.clone().sources().await?;
    show(Settings::new(&visitor, None, Fields { provider: Provider::Github, ..Fields::default() }).await?)
}

async fn add(visitor: Visitor, Form(fields, _): Form<Fields>) -> Result {
    let (sources, mut page) = (visitor.caller.clone().sources().await?, Settings::new(&visitor, None, fields).await?);
    if let Some((name, recipe, secret)) = page.fields.check(&mut page.faults) {
        match sources.create(name, recipe, secret, None).await {
            Ok(made) => return Ok(Done::SourceAdded.at(&format!("{}/sources/{}", page.frame.org_path, made.source.id))),
            Err(error) => page.faults.note(error)?,
        }
    }
    send_back(page)
}

async fn ask_to_edit(visitor: Visitor, Path(path): Path<InPath>) -> Result {
    let source = visitor.caller.clone().sources().await?.get(path.source).await?.source;
    let fields = Fields::of(&source);
    show(Settings::new(&visitor, Some(source), fields).await?)
}

async fn edit(visitor: Visitor, Path(path): Path<InPath>, Form(fields, stamp): Form<Fields>) -> Result {
    let sources = visitor.caller.clone().sources().await?;
    let source = sources.get(path.source).await?.source;
    let stored = Fields::of(&source);
    let mut page = Settings::new(&visitor, Some(source), Fields { provider: stored.provider, ..fields }).await?;
    page.opened.merge(&stamp, &mut page.fields, &stored);
    if page.opened.has_changed() {
        return ask_again(page);
    }
    if let Some(changes) = page.fields.to_changes(&stored, &mut page.faults) {
        match sources.update(path.source, changes).await {
            Ok(_) => return Ok(Done::Saved.at(&format!("{}/sources/{}", page.frame.org_path, path.source))),
            Err(error) => page.faults.note(error)?,
        }
    }
    send_back(page)
}

async fn delete(visitor: Visitor, Path(path): Path<InPath>, answer: Answer) -> Result {
    let (frame, sources) = (visitor.frame(Section::Sources).await?, visitor.caller.sources().await?);
    let (shown, list) = (sources.get(path.source).await?, format!("{}/sources", frame.org_path));
    let (subject, back) =
        (Subject { name: shown.source.name, detail: Some(shown.url) }, format!("{list}/{}", path.source));
    if let Some(confirm) = Confirm::new(frame, "Delete this source?", subject, "Delete source", &back).unless(&answer) {
        return confirm
            .ask("The events that it has taken stay.".into(), "Its URL stops working, and cannot be had again.");
    }
    sources.delete(path.source).await?;
    Ok(Done::SourceDeleted.at(&list))
}
