//! Taking a request at a source. Its signature is all the authority that it has.

use super::{App, Error, Result};
use axum::http::{HeaderMap, header::CONTENT_TYPE};
use hookstep_core::event::EventType;
use hookstep_core::extras::{Extras, Verbatim};
use hookstep_core::provider::Reading;
use hookstep_core::time::Timestamp;
use hookstep_protocol::{Verifier, VerifyError};
use hookstep_store::{Draft, Error as StoreError, Org, Source, now};
use sha2::{Digest, Sha256};

/// With the source's id before it, it fits an event's idempotency key.
const MAX_PLAIN_ID_BYTES: usize = 200;
const MAX_CONTENT_TYPE_BYTES: usize = 256;
/// Of a body that is not JSON, which may take six times its size as a JSON string.
const MAX_TEXT_BYTES: usize = 4 << 20;

pub(crate) struct Intake {
    pub org: Org,
    pub source: Source,
    /// For each secret, with when it ends.
    verifiers: Vec<(Verifier, Timestamp)>,
}

pub(crate) enum Taken<Event = ()> {
    Event(Event),
    /// The provider is trying the URL, and wants this back.
    Challenge(String),
}

impl Intake {
    pub(super) fn new(org: Org, source: Source) -> Self {
        let verifiers =
            source.secrets.with_ends().filter_map(|(secret, ends)| Some((source.recipe.verifier(secret).ok()?, ends)));
        Self { org, verifiers: verifiers.collect(), source }
    }

    /// Refuses what can be refused before the body is read.
    pub(crate) fn admit(&self, headers: &HeaderMap) -> Result<()> {
        if self.verifiers.is_empty() || !self.source.recipe.is_signed(headers) {
            self.verify(headers, &[]).map(drop)
        } else {
            Ok(())
        }
    }

    /// Returns once the event is on disk, or is known to be. No schema or limit on publishing applies.
    pub(crate) async fn take(&self, app: &App, headers: &HeaderMap, body: &[u8]) -> Result<Taken> {
        let mut draft = match app
            .offload
            .run_if_large(self.org.key, body.len(), || self.read(headers, body, &app.api_version))
            .await?
        {
            Taken::Event(draft) => draft,
            Taken::Challenge(challenge) => return Ok(Taken::Challenge(challenge)),
        };
        // A provider's own trace is neither signed nor ours, so this starts one.
        let span = app.spans.publish(None, &self.org, std::slice::from_mut(&mut draft));
        match app.commits.publish(&self.org, draft, None).await {
            Ok(published) => {
                app.metrics.events.inc();
                span.stored(published.receipts());
            }
            // A provider's repeat may differ from the first, which stands.
            Err(StoreError::IdempotencyMismatch(_)) => {}
            Err(error) => {
                span.failed("unavailable");
                return Err(error.into());
            }
        }
        app.traffic.accepted(self.source.key);
        Ok(Taken::Event(()))
    }

    fn verify(&self, headers: &HeaderMap, body: &[u8]) -> Result<Option<String>> {
        let (now, mut verdict) = (now(), Err(Error::NoSecretYet));
        for (verifier, _) in self.verifiers.iter().filter(|&&(_, ends)| ends > now) {
            verdict = self.source.recipe.verify(verifier, headers, body, now.seconds()).map_err(Error::from);
            if !matches!(verdict, Err(Error::Unverified(VerifyError::NoMatchingSignature { .. }))) {
                break;
            }
        }
        verdict
    }

    fn read(&self, request: &HeaderMap, body: &[u8], api_version: &str) -> Result<Taken<Draft>> {
        let reading = self.source.recipe.read(self.verify(request, body)?, request, body);
        let Reading { body, id, r#type, object, headers, challenge } =
            reading.map_err(|cause| Error::invalid("the request", cause))?;
        if let Some(challenge) = challenge {
            return Ok(Taken::Challenge(challenge));
        }
        let (data, verbatim) = Verbatim::keep(&body);
        let is_json = verbatim != Some(Verbatim::Text);
        if !is_json && body.len() > MAX_TEXT_BYTES {
            return Err(Error::TooLarge { what: "a body that is not JSON".into(), limit_bytes: MAX_TEXT_BYTES });
        }
        let content_type = request.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.filter(|it| !is_json && it.len() <= MAX_CONTENT_TYPE_BYTES).map(str::to_owned);
        Ok(Taken::Event(Draft {
            r#type: r#type.and_then(|own| self.event_type(&own).ok()).map_or_else(|| self.event_type("unknown"), Ok)?,
            object,
            api_version: api_version.into(),
            data,
            idempotency_key: id.map(|id| self.event_key(&id)),
            extras: Extras { source_headers: headers, verbatim, content_type, ..Extras::default() }.boxed(),
        }))
    }

    fn event_type(&self, own: &str) -> Result<EventType> {
        format!("{}.{own}", self.source.name).parse().map_err(Error::local)
    }

    /// Ids count within one source.
    fn event_key(&self, id: &str) -> String {
        if id.len() <= MAX_PLAIN_ID_BYTES && !id.contains(char::is_control) {
            return format!("{}:{id}", self.source.id);
        }
        format!("{}#{:032x}", self.source.id, Sha256::digest(id).first_chunk().copied().map_or(0, u128::from_be_bytes))
    }
}
