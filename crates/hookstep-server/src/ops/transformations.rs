//! Trying a transformation, with nothing stored or sent.

use super::{Error, Result, Webhooks};
use crate::egress::shape;
use crate::egress::transform::{Run, Transformed};
use hookstep_core::event::{Data, EventType};
use hookstep_core::id::{DeliveryId, EventId};
use hookstep_core::options::{Signing, Transformation};
use hookstep_core::outgoing::{Event, Outgoing};
use hookstep_store::{Draft, now};
use std::{sync::Arc, time::Duration};

/// For the organisation's other runs.
const PATIENCE: Duration = Duration::from_secs(10);

impl Webhooks {
    /// Refuses a script that cannot be loaded.
    pub(super) async fn compile(&self, script: &Transformation) -> Result<()> {
        self.try_on(script, None, "").await?.map(drop).map_err(|fault| Error::invalid("transformation", fault))
    }

    pub(crate) async fn try_on_draft(&self, script: &Transformation, draft: Draft) -> Result<Transformed> {
        let Draft { r#type, object, api_version, data, extras, .. } = draft;
        self.try_on(script, None, &self.input_for(Event { id: new_id(), r#type, api_version, object, data, extras })?)
            .await
    }

    /// `input` is what [`Self::input_for`] gave. With none, the script is only compiled.
    pub(crate) async fn try_on(
        &self,
        script: &Transformation,
        signing: Option<&Signing>,
        input: &str,
    ) -> Result<Transformed> {
        let _permit = self.app.tests.take(self.org.key).ok_or(Error::Busy("trials of transformations"))?;
        let run = Run { org: self.org.key, webhook: None, script, signing, event: input.as_bytes() };
        self.app.egress.transformer.run(run, PATIENCE).await.map_err(Error::local)
    }

    /// What a script gets for an event that is a webhook's first.
    pub(crate) fn input_for(&self, event: Event) -> Result<String> {
        let delivery = Outgoing { id: DeliveryId(1), position: 1, sequence: 1, attempts: 0, event: Arc::new(event) };
        String::from_utf8(shape::full_body(&delivery, &self.org).map_err(Error::local)?).map_err(Error::local)
    }

    /// Made of the catalog's example of a type, or else `webhook.test`.
    pub(crate) async fn example_event(&self, name: Option<EventType>) -> Result<Event> {
        Ok(self.event_of(self.example(name).await?))
    }

    pub(super) fn event_of(&self, (r#type, data): (EventType, Data)) -> Event {
        let api_version = self.app.api_version.to_string();
        Event { id: new_id(), r#type, api_version, object: None, data, extras: None }
    }
}

fn new_id() -> EventId {
    EventId::new(now(), rand::random())
}
