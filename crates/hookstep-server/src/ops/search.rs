//! Finding whatever a text names, in every organisation that the caller may see.

use super::{Caller, Error, OrgChoice, Read, Result};
use hookstep_core::access::Permission;
use hookstep_core::id::{EventId, OrgRef, WebhookId, WebhookRef};
use hookstep_core::outgoing::Event;
use hookstep_store::{Error as StoreError, FeedQuery, Org, Paging, Webhook};
use std::sync::Arc;

/// Of each kind.
const MOST: usize = 25;
const PAGE: Paging = Paging { limit: MOST, cursor: None };

#[derive(Default)]
pub(crate) struct Finds {
    /// Newest first.
    pub events: Vec<(Arc<Org>, Event)>,
    pub has_more_events: bool,
    pub webhooks: Vec<Webhook>,
    pub orgs: Vec<Org>,
}

fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Store(StoreError::NotFound(_) | StoreError::UnknownOrg(_))) => Ok(None),
        result => result.map(Some),
    }
}

impl Caller {
    /// An idempotency key or a `uid` is looked for only in the organisation that is chosen.
    pub(crate) async fn search(&self, text: &str) -> Result<Finds> {
        let widest = if self.serves_all_orgs() { self.clone().choose(OrgChoice::All)? } else { self.clone() };
        let (org, store, mut finds) =
            (widest.orgs_for(Permission::ReadWebhooks).await?, &self.app.store, Finds::default());
        if let Ok(id) = text.parse() {
            finds.events.extend(if_found(widest.clone().event_by_id(id).await)?);
        }
        let has_org = self.org_if_clear().await?.is_some();
        if let Some(name) = text.parse().ok().filter(|name| has_org || matches!(name, WebhookRef::Id(_)))
            && let Some(id) = if_found(self.webhook_id(name).await)?
        {
            finds.webhooks.extend(if_found(widest.clone().webhook_by_id(id).await)?);
        }
        let about = FeedQuery { object_id: Some(text.into()), ..FeedQuery::all(PAGE) };
        let mut queries = vec![FeedQuery { idempotency_key: Some(text.into()), ..FeedQuery::all(PAGE) }];
        if org.is_some() {
            queries.push(about);
        } else {
            let page = widest.feeds_about(about, true).await?;
            finds.events.extend(page.data);
            finds.has_more_events = page.has_more;
            finds.orgs = store.orgs(Some(text.into()), PAGE).await?.data;
            if let Ok(OrgRef::Digits(id, _)) = text.parse() {
                let numbered = if_found(store.org(OrgRef::Id(id)).await.map_err(Error::from))?;
                finds.orgs.extend(numbered.filter(|new| finds.orgs.iter().all(|org| org.id != new.id)));
            }
        }
        if has_org {
            let feed = self.clone().feed().await?;
            for query in queries {
                let page = feed.recent(query).await?;
                finds.events.extend(page.data.into_iter().map(|event| (feed.org.clone(), event)));
                finds.has_more_events |= page.has_more;
            }
        }
        finds.events.sort_by_key(|(_, event)| std::cmp::Reverse(event.id.0));
        finds.events.dedup_by_key(|(_, event)| event.id);
        let (named, by_url) = (finds.webhooks.first().map(|it| it.id), store.webhooks_at(org, text, MOST).await?);
        finds.webhooks.extend(by_url.into_iter().filter(|webhook| Some(webhook.id) != named));
        Ok(finds)
    }

    async fn event_by_id(self, id: EventId) -> Result<(Arc<Org>, Event)> {
        let feed = self.at_event(id).await?.feed().await?;
        feed.event(id).await.map(|event| (feed.org, event))
    }

    async fn webhook_by_id(self, id: WebhookId) -> Result<Webhook> {
        self.at_webhook(id).await?.webhooks::<Read>().await?.get(id).await
    }
}
