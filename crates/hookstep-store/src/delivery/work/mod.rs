//! What the dispatcher reads in order to send. Lines that ask at the same time share three or four queries.

mod plan;
mod rows;

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::damaged_event;
use crate::events::shared::{Found, HeldEvents, without_data};
use crate::lines::deliveries::DeliveryRow;
use crate::lines::{self, read_line};
use crate::tx::Tx;
use crate::tx::damage::isolate;
use crate::tx::loader::Loader;
use crate::tx::store::Store;
use crate::webhooks::target::Target;
use hookstep_core::id::WebhookKey;
use hookstep_core::line::LineState;
use hookstep_core::line::parking::{self, ObjectKey};
use hookstep_core::options::Ordering;
use hookstep_core::outgoing::Outgoing;
use hookstep_core::scheduler::{Query, Work};
use plan::{Plan, Scope};
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

/// Deliveries that one line reads ahead.
const MAX_READ_AHEAD: usize = 128;
/// Of the events that are not small, for all the lines of one read.
const MAX_UNREAD_BYTES: usize = 4 << 20;

/// What a read has found of one line.
#[expect(clippy::large_enum_variant, reason = "nearly every one is the large one")]
pub enum Loaded {
    Work(Work<Outgoing, Target>),
    Deleted,
    /// Other lines' events have taken the room for its first.
    Postponed,
}

pub struct WorkReader {
    store: Store,
    events: Arc<HeldEvents>,
    together: Loader<Query, Loaded>,
}

impl WorkReader {
    pub fn new(store: Store) -> Self {
        let events = Arc::<HeldEvents>::default();
        let together = Loader::new(&store, {
            let events = events.clone();
            move |tx, queries| tx.work(queries, MAX_READ_AHEAD, &events)
        });
        Self { store, events, together }
    }

    /// Fails with [`Error::Damaged`] only if the first delivery, or the webhook itself, cannot be read.
    pub async fn read(&self, query: Query) -> Result<Loaded> {
        let mut loaded = isolate(self.together.load(query.org, query).await)?;
        for most in [MAX_READ_AHEAD, 1] {
            if loaded.is_err() {
                let events = self.events.clone();
                let alone = self.store.read(move |tx| tx.work(&[query], most, &events)).await;
                loaded = isolate(alone.map(|mut alone| alone.pop().unwrap_or(Loaded::Deleted)))?;
            }
        }
        Ok(loaded?)
    }
}

impl Tx<'_> {
    /// Damage is rightly named only for one line and one delivery.
    fn work(&mut self, queries: &[Query], most: usize, held: &HeldEvents) -> Result<Vec<Loaded>> {
        let mut plans = self.plans(queries)?;
        let mut room = MAX_UNREAD_BYTES;
        plans.iter_mut().for_each(|plan| plan.reserve(&mut room));
        self.find_rows(&mut plans, most)?;
        let loose = plans.first().filter(|plan| plan.state.line.parks()).and_then(|plan| plan.rows.first());
        let at = loose.map(|row| format!(", at position {},", row.progress.position)).unwrap_or_default();
        let mut works = self.load(plans, held).map_err(|error| match error {
            Error::Damaged(row) => Error::Damaged(row + &at),
            error => error,
        })?;
        self.leave_out_blocked(works.values_mut())?;
        Ok(queries.iter().map(|query| works.remove(&query.webhook).unwrap_or(Loaded::Deleted)).collect())
    }

    fn plans(&mut self, queries: &[Query]) -> Result<Vec<Plan>> {
        static SELECT: LazyLock<String> = LazyLock::new(|| {
            format!(
                "SELECT ?2, {}, {} FROM lines l JOIN webhooks w ON w.key = l.webhook JOIN orgs o ON o.key = w.org
                 WHERE l.webhook = ?1",
                lines::COLUMNS,
                Target::COLUMNS
            )
        });
        let cipher = self.cipher;
        self.sql.query_each(&SELECT, queries.iter().enumerate().map(|(at, query)| params![query.webhook, at]), |row| {
            let (query, state) = (queries[row.get::<usize>()?], read_line(row)?);
            let target = Target::read(row, cipher)
                .map_err(|error| error.in_row(format_args!("row {} of `webhooks`", state.webhook.0)))?;
            Ok(Plan::new(query, state, target))
        })
    }

    /// Gives the rows their events.
    fn load(&mut self, mut plans: Vec<Plan>, held: &HeldEvents) -> Result<HashMap<WebhookKey, Loaded>> {
        let keys = |needs_data: bool| {
            let plans = plans.iter().filter(|plan| plan.needs_data() == needs_data);
            BTreeSet::from_iter(plans.flat_map(|plan| plan.rows.iter().map(|row| plan.key(row))))
        };
        let (whole, bare) = (keys(true), keys(false));
        let first = whole.first().or(bare.first()).map(|&(_, at)| at).unwrap_or_default();
        let name = |error: Error| error.in_row(damaged_event(first).0);
        let (mut events, bare) = (held.look_up(self, &whole).map_err(name)?, without_data(self, &bare).map_err(name)?);
        let (mut unread, mut room) = (BTreeSet::new(), MAX_UNREAD_BYTES);
        for plan in &mut plans {
            plan.trim(if plan.needs_data() { &events } else { &bare }, &mut unread, &mut room)?;
        }
        events.extend(held.read(self, &unread).map_err(name)?);

        let mut sequences = self.sequences(plans.iter().flat_map(|plan| &plan.rows))?.into_iter();
        let mut loaded = HashMap::with_capacity(plans.len());
        for plan in plans {
            let outgoing = |(row, sequence): (&DeliveryRow, i64)| {
                let Some(Found::Whole(event)) = if plan.needs_data() { &events } else { &bare }.get(&plan.key(row))
                else {
                    return Err(damaged_event(row.event_at).into());
                };
                let (id, position, attempts) = (row.id, row.progress.position, row.progress.attempts);
                Ok(Outgoing { id, position, sequence, attempts, event: event.clone() })
            };
            let mut deliveries = plan.rows.iter().zip(&mut sequences).map(outgoing).collect::<Result<Vec<_>>>()?;
            let Plan { state, target, scope, reach, .. } = plan;
            let redelivery = deliveries.pop_if(|_| scope == Scope::Redelivery);
            let work = Work { state, target, redelivery, deliveries, reach };
            loaded
                .insert(state.webhook, if scope == Scope::Postponed { Loaded::Postponed } else { Loaded::Work(work) });
        }
        Ok(loaded)
    }

    fn leave_out_blocked<'a>(&mut self, loaded: impl Iterator<Item = &'a mut Loaded>) -> Result<()> {
        let mut works = Vec::from_iter(loaded.filter_map(|loaded| match loaded {
            Loaded::Work(work) if work.state.line.parked > 0 && work.state.line.ordering() == Ordering::Object => {
                Some(work)
            }
            _ => None,
        }));
        let about = |state: &LineState, delivery: &Outgoing| {
            let object = delivery.event.object.as_ref().filter(|_| delivery.position >= state.line.head)?;
            Some((state.webhook, ObjectKey::from(object)))
        };
        let objects = works.iter().flat_map(|work| work.deliveries.iter().filter_map(|it| about(&work.state, it)));
        let blocked = parking::blocked(self, objects)?;
        for Work { state, deliveries, reach, .. } in works.iter_mut().map(|work| &mut **work) {
            let found = deliveries.len();
            deliveries.retain(|delivery| about(state, delivery).is_none_or(|about| !blocked.contains(&about)));
            reach.has_blocked = deliveries.len() < found;
        }
        Ok(())
    }
}
