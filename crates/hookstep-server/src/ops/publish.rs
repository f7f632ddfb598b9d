//! Publishing events.

use super::{App, Caller, Error, Result};
use crate::spans::Span;
use hookstep_core::access::Permission;
use hookstep_core::id::OrgKey;
use hookstep_core::trace::Trace;
use hookstep_store::{Draft, Error as StoreError, IdempotencyKey, Org, Published, Receipt};
use std::{slice, sync::Arc};

pub(crate) struct Publisher {
    app: Arc<App>,
    org: Arc<Org>,
    trace: Option<Arc<Trace>>,
}

impl Caller {
    pub(crate) async fn publisher(self) -> Result<Publisher> {
        Ok(Publisher { org: self.org_made_for(Permission::Publish).await?, app: self.app, trace: self.trace })
    }
}

impl Publisher {
    pub(crate) fn org(&self) -> OrgKey {
        self.org.key
    }

    pub(crate) async fn publish(&self, mut draft: Draft, once: Option<IdempotencyKey<Published>>) -> Result<Published> {
        self.counted(self.span(slice::from_mut(&mut draft)), 1, once, async move || {
            self.check(slice::from_ref(&draft), once, |_| "data".into()).await?;
            Ok(self.app.commits.publish(&self.org, draft, once).await?)
        })
        .await
    }

    /// As [`Self::publish`], but an idempotency key that is in use is a conflict.
    pub(crate) async fn publish_new(
        &self,
        mut draft: Draft,
        once: Option<IdempotencyKey<Published>>,
    ) -> Result<Published> {
        self.counted(self.span(slice::from_mut(&mut draft)), 1, once, async move || {
            self.check(slice::from_ref(&draft), once, |_| "data".into()).await?;
            Ok(self.app.commits.publish_new(&self.org, draft, once).await?)
        })
        .await
    }

    pub(crate) async fn publish_batch(
        &self,
        mut drafts: Vec<Draft>,
        once: Option<IdempotencyKey<Published>>,
    ) -> Result<Published> {
        self.counted(self.span(&mut drafts), drafts.len(), once, async move || {
            self.check(&drafts, once, |index| format!("events[{index}].data")).await?;
            Ok(self.app.commits.publish_batch(&self.org, drafts, once).await?)
        })
        .await
    }

    /// For events that have passed [`Self::check`].
    pub(super) async fn commit(&self, mut drafts: Vec<Draft>) -> Result<Vec<Receipt>> {
        let (commits, count, span) = (&self.app.commits, drafts.len(), self.span(&mut drafts));
        // Alone, an event is refused in words that name no place in a batch.
        let commit = async move || match drafts.pop_if(|_| count == 1) {
            Some(draft) => Ok(commits.publish(&self.org, draft, None).await?),
            None => Ok(commits.publish_batch(&self.org, drafts, None).await?),
        };
        Ok(match self.counted(span, count, None, commit).await? {
            Published::One(receipt) => vec![receipt],
            Published::Batch { data } => data,
        })
    }

    fn span(&self, drafts: &mut [Draft]) -> Span<'_> {
        self.app.spans.publish(self.trace.as_deref(), &self.org, drafts)
    }

    /// Events count against the organisation's limit unless their request fails, or is a repeat.
    async fn counted(
        &self,
        span: Span<'_>,
        events: usize,
        once: Option<IdempotencyKey<Published>>,
        publish: impl AsyncFnOnce() -> Result<Published>,
    ) -> Result<Published> {
        let (rates, limit) = (&self.app.publish_rates, self.org.publish_rate_limit.as_ref());
        if let Some(limit) = limit
            && let Err(wait) = rates.take(self.org.key, events, limit)
        {
            Box::pin(self.app.store.check_first_publish(self.org.key, once)).await?;
            let cause = match limit.burst() {
                burst if events > burst => format!(
                    "events: the organisation may publish {limit} a second and {burst} at once; send smaller batches"
                ),
                _ => format!("the organisation may publish {limit} events a second, and has used that up"),
            };
            span.failed("rate_limited");
            return Err(Error::RateLimited { cause, wait });
        }
        let published = publish().await;
        match (&published, limit) {
            (Ok(_), _) => _ = self.app.metrics.events.inc_by(events as u64),
            (Err(_), Some(_)) => rates.give_back(self.org.key, events),
            (Err(_), None) => {}
        }
        match &published {
            Ok(published) => span.stored(published.receipts()),
            Err(Error::Store(StoreError::Repeated(_))) => {}
            Err(Error::Local(_) | Error::Store(StoreError::Unavailable(_))) => span.failed("unavailable"),
            Err(_) => span.failed("refused"),
        }
        published
    }

    /// Checks each event against its type's schema, if the catalog has one.
    pub(super) async fn check(
        &self,
        drafts: &[Draft],
        once: Option<IdempotencyKey<Published>>,
        field: fn(usize) -> String,
    ) -> Result<()> {
        let (store, org) = (&self.app.store, self.org.key);
        let schemas = self.app.schemas.get(store).await?;
        for (index, draft) in drafts.iter().enumerate() {
            let Some(schema) = schemas.get(&draft.r#type) else { continue };
            let Err(cause) = self.app.offload.run(org, || schema.check(&draft.data)).await else { continue };
            // A repeat gets its first answer, even if the schema has changed since.
            store.check_first_publish(org, once).await?;
            if !store.has_event_key(org, draft.idempotency_key.clone()).await? {
                return Err(Error::invalid(field(index), cause));
            }
        }
        Ok(())
    }
}
