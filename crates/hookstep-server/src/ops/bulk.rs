//! Publishing to many organisations at once, with each event judged alone.
//!
//! An organisation's events go in one commit if they can. All organisations go together, and so share a sync.

use super::{Caller, Error, OrgChoice, Publisher, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use hookstep_core::access::Permission;
use hookstep_core::event::Object;
use hookstep_core::id::{OrgKey, OrgRef, Slug};
use hookstep_store::{Draft, Error as StoreError, IdempotencyKey, Receipt};
use std::collections::{HashMap, HashSet};

/// Leaves most of the queue for writes to other callers.
const ORGS_AT_ONCE: usize = 256;
const STATUS_WITH_REFUSALS: u16 = 422;

/// How an event names its organisation.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Addressee {
    /// It leaves that to the request.
    Implied,
    Slug(Slug),
    IdOrSlug(OrgRef),
}

/// An event of the request, with as much as could be read of it.
pub(crate) struct Entry {
    pub org: Result<Addressee>,
    pub object: Option<Object>,
    pub draft: Result<Draft>,
}

/// One for each event.
#[derive(Clone)]
pub(crate) struct Verdicts(pub Vec<Result<Receipt>>);

impl Verdicts {
    pub(crate) fn has_refusals(&self) -> bool {
        self.0.iter().any(Result::is_err)
    }

    /// A commit whose outcome is unknown may have stored its events, and only a repeat under the same key finds out.
    fn is_worth_remembering(&self) -> bool {
        let is_unknown = |verdict: &Result<Receipt>| matches!(verdict, Err(Error::Store(StoreError::Unavailable(_))));
        self.0.iter().any(Result::is_ok) && !self.0.iter().any(is_unknown)
    }
}

pub(crate) struct Bulk(Caller);

impl Caller {
    pub(crate) async fn bulk(self) -> Result<Bulk> {
        self.require(Permission::Publish).map(|()| Bulk(self))
    }
}

impl Bulk {
    pub(crate) fn home(&self) -> OrgKey {
        self.0.home()
    }

    pub(crate) async fn publish(
        &self,
        entries: Vec<Entry>,
        once: Option<IdempotencyKey<Verdicts>>,
    ) -> Result<Verdicts> {
        let store = &self.0.app.store;
        let once = match &self.0.choice {
            OrgChoice::One(Some(org)) if self.0.serves_all_orgs() => once.map(|once| once.within(&org.to_string())),
            _ => once,
        };
        store.check_first(self.home(), once).await?;
        let publishers = self.publishers(&entries).await?;
        let (mut verdicts, mut runs) = (Vec::new(), HashMap::<_, Run<'_>>::new());
        let mut strays = HashMap::new();
        for (place, Entry { org, object, mut draft }) in entries.into_iter().enumerate() {
            // The commits are several, so after a crash between them only its events' own keys can tell a repeat.
            if let (Ok(draft), Some(once)) = (&mut draft, once) {
                draft.idempotency_key.get_or_insert_with(|| format!("bulk:{:032x}:{place}", once.fingerprint()));
            }
            match org.and_then(|name| publishers[&name].as_ref().map_err(Error::clone)) {
                Ok(publisher) => {
                    let run = runs.entry(publisher.org()).or_insert_with(|| Run::new(publisher));
                    run.waiting.push(Waiting { place, object, draft });
                }
                Err(error) => {
                    // It is not clear whose event this is, so no organisation's may pass it.
                    if let Some(object) = object
                        .filter(|_| !matches!(error, Error::Forbidden(_) | Error::Store(StoreError::UnknownOrg(_))))
                    {
                        strays.entry(object).or_insert(place);
                    }
                    verdicts.push((place, Err(error)));
                }
            }
        }
        let runs = Vec::from_iter(runs.into_values().map(|run| run.finish(&strays)));
        verdicts.extend(stream::iter(runs).buffer_unordered(ORGS_AT_ONCE).concat().await);
        verdicts.sort_unstable_by_key(|&(place, _)| place);
        let verdicts = Verdicts(verdicts.into_iter().map(|(_, verdict)| verdict).collect());

        if let Some(once) = once.filter(|_| verdicts.is_worth_remembering()) {
            let once = if verdicts.has_refusals() { once.with_status(STATUS_WITH_REFUSALS) } else { once };
            store.settle(self.home(), once, &verdicts).await?;
        }
        Ok(verdicts)
    }

    /// Fails if a name cannot be looked up. Its events might be those of an organisation that another name finds.
    async fn publishers(&self, entries: &[Entry]) -> Result<HashMap<Addressee, Result<Publisher>>> {
        let names: HashSet<_> = entries.iter().filter_map(|entry| entry.org.clone().ok()).collect();
        let find = async |name: Addressee| match self.publisher(name.clone()).await {
            Err(error) if may_pass(&error) => Err(error),
            found => Ok((name, found)),
        };
        stream::iter(Vec::from_iter(names.into_iter().map(find))).buffer_unordered(ORGS_AT_ONCE).try_collect().await
    }

    async fn publisher(&self, name: Addressee) -> Result<Publisher> {
        let caller = match (self.0.clone(), name) {
            (caller, Addressee::Implied) => caller,
            (caller, Addressee::Slug(slug)) => caller.choose_slug(slug)?,
            (caller, Addressee::IdOrSlug(name)) => caller.choose(OrgChoice::One(Some(name)))?,
        };
        caller.publisher().await
    }
}

/// Whether an error says nothing of the event that met it.
fn may_pass(error: &Error) -> bool {
    use StoreError::{Overloaded, Unavailable};
    matches!(
        error,
        Error::RateLimited { .. } | Error::Busy(_) | Error::Local(_) | Error::Store(Overloaded | Unavailable(_))
    )
}

struct Waiting {
    place: usize,
    object: Option<Object>,
    draft: Result<Draft>,
}

/// One organisation's events on their way.
struct Run<'a> {
    publisher: &'a Publisher,
    waiting: Vec<Waiting>,
    verdicts: Vec<(usize, Result<Receipt>)>,
    /// The place of the first refused event about each object.
    refused: HashMap<Object, usize>,
}

impl<'a> Run<'a> {
    fn new(publisher: &'a Publisher) -> Self {
        Self { publisher, waiting: Vec::new(), verdicts: Vec::new(), refused: HashMap::new() }
    }

    /// `strays` are the places of refused events that may be this organisation's, by their objects.
    async fn finish(mut self, strays: &HashMap<Object, usize>) -> Vec<(usize, Result<Receipt>)> {
        for Waiting { draft, object, .. } in &mut self.waiting {
            if let Some((object, &place)) = object.as_ref().and_then(|object| strays.get_key_value(object)) {
                self.refused.insert(object.clone(), place);
            }
            if let Ok(unchecked) = draft
                && let Err(error) = self.publisher.check(std::slice::from_ref(unchecked), None, |_| "data".into()).await
            {
                *draft = Err(error);
            }
        }
        // A commit takes all of its events or none, so one that fails is tried in halves until it is plain which.
        let mut limit = usize::MAX;
        loop {
            self.drop_the_refused();
            let drafts = Vec::from_iter(self.waiting.iter().take(limit).flat_map(|event| event.draft.clone()));
            let count = drafts.len();
            if count == 0 {
                return self.verdicts;
            }
            match self.publisher.commit(drafts).await {
                Ok(receipts) => {
                    self.verdicts
                        .extend(self.waiting.drain(..count).map(|event| event.place).zip(receipts.into_iter().map(Ok)));
                    limit = limit.saturating_mul(2);
                }
                Err(error) if count > 1 && (!may_pass(&error) || matches!(error, Error::RateLimited { .. })) => {
                    limit = count / 2
                }
                // None may pass an event that only has to be sent again.
                Err(error) if may_pass(&error) => {
                    self.verdicts.extend(self.waiting.drain(..).map(|event| (event.place, Err(error.clone()))));
                }
                Err(error) => self.waiting[0].draft = Err(error),
            }
        }
    }

    /// Gives their verdicts to the events that are refused, and to those after them about the same objects.
    fn drop_the_refused(&mut self) {
        self.waiting.retain(|Waiting { place, object, draft }| {
            let earlier = object.as_ref().and_then(|object| self.refused.get(object)).filter(|&first| first < place);
            let Some(error) = draft.as_ref().err().cloned().or(earlier.copied().map(Error::HeldBack)) else {
                return true;
            };
            if let (Some(object), None) = (object, earlier) {
                self.refused.insert(object.clone(), *place);
            }
            self.verdicts.push((*place, Err(error)));
            false
        });
    }
}
