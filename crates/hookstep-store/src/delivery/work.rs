//! What the dispatcher reads in order to send. Lines that ask at the same time share three or four queries.

use crate::engine::sql::{SqlExt, params};
use crate::error::{Error, Result};
use crate::events::damaged_event;
use crate::events::shared::{EventKey, Found, HeldEvents};
use crate::lines::deliveries::DeliveryRow;
use crate::lines::pending::Stretch;
use crate::lines::{self, read_line};
use crate::tx::Tx;
use crate::tx::damage::isolate;
use crate::tx::loader::Loader;
use crate::tx::store::Store;
use crate::webhooks::target::Target;
use hookstep_core::id::WebhookKey;
use hookstep_core::line::LineState;
use hookstep_core::outgoing::Outgoing;
use hookstep_core::scheduler::{Query, Work};
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

/// Deliveries that one line reads ahead.
const MAX_READ_AHEAD: usize = 128;
/// Stands for an event's size until that is known.
const USUAL_BYTES: usize = 1024;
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

/// A line on its way to being [`Work`].
struct Plan {
    query: Query,
    state: LineState,
    target: Target,
    rows: Vec<DeliveryRow>,
    is_postponed: bool,
}

impl Plan {
    fn key(&self, row: &DeliveryRow) -> EventKey {
        (self.state.org, row.event_at)
    }

    fn stretch(&self, most: usize) -> Option<Stretch> {
        let (line, Query { after, max_bytes, cached_at, .. }) = (self.state.line, self.query);
        let first = line.head.max(after + 1);
        let most = (max_bytes / USUAL_BYTES).clamp(1, most).min((line.next_position - first).try_into().ok()?);
        let last = if line.has_gaps() { line.next_position } else { first + most as i64 - 1 };
        let is_wanted = most > 0 && line.redeliveries == 0 && cached_at != Some(self.state.version);
        is_wanted.then(|| Stretch { positions: first..=last, most, found: Vec::new() })
    }

    fn lost_first(&self) -> Error {
        let (from, webhook) = (self.state.line.head.max(self.query.after + 1), self.state.webhook.0);
        Error::Damaged(format!("the delivery at position {from} (`webhook` {webhook} in `deliveries`)"))
    }

    /// Keeps the rows whose events there is room for, and notes those that have yet to be read.
    fn trim(
        &mut self,
        events: &HashMap<EventKey, Found>,
        unread: &mut BTreeSet<EventKey>,
        room: &mut usize,
    ) -> Result<()> {
        let (mut bytes, mut kept) = (0, 0);
        while let Some(row) = self.rows.get(kept).filter(|_| kept == 0 || bytes < self.query.max_bytes) {
            match events.get(&self.key(row)) {
                None if kept == 0 => return Err(damaged_event(row.event_at).into()),
                None => break,
                Some(event) => {
                    if matches!(event, Found::Unread { .. }) && !unread.contains(&self.key(row)) {
                        if *room == 0 {
                            self.is_postponed = kept == 0;
                            break;
                        }
                        unread.insert(self.key(row));
                        *room = room.saturating_sub(event.size_bytes());
                    }
                    (bytes, kept) = (bytes + event.size_bytes(), kept + 1);
                }
            }
        }
        self.rows.truncate(kept);
        Ok(())
    }
}

impl Tx<'_> {
    /// Damage is rightly named only for one line and one delivery.
    fn work(&mut self, queries: &[Query], most: usize, held: &HeldEvents) -> Result<Vec<Loaded>> {
        let mut plans = self.plans(queries)?;
        self.find_rows(&mut plans, most)?;

        let keys: BTreeSet<_> = plans.iter().flat_map(|plan| plan.rows.iter().map(|row| plan.key(row))).collect();
        let name = |error: Error| error.in_row(damaged_event(keys.first().map(|&(_, at)| at).unwrap_or_default()).0);
        let mut events = held.look_up(self, &keys).map_err(name)?;
        let (mut unread, mut room) = (BTreeSet::new(), MAX_UNREAD_BYTES);
        plans.iter_mut().try_for_each(|plan| plan.trim(&events, &mut unread, &mut room))?;
        events.extend(held.read(self, &unread).map_err(name)?);

        let mut sequences = self.sequences(plans.iter().flat_map(|plan| &plan.rows))?.into_iter();
        let mut loaded = HashMap::with_capacity(plans.len());
        for plan in plans {
            let outgoing = |(row, sequence): (&DeliveryRow, i64)| {
                let Some(Found::Whole(event)) = events.get(&plan.key(row)) else {
                    return Err(damaged_event(row.event_at).into());
                };
                let (id, position, attempts) = (row.id, row.progress.position, row.progress.attempts);
                Ok(Outgoing { id, position, sequence, attempts, event: event.clone() })
            };
            let mut deliveries = plan.rows.iter().zip(&mut sequences).map(outgoing).collect::<Result<Vec<_>>>()?;
            let Plan { state, target, is_postponed, .. } = plan;
            let redelivery = deliveries.pop_if(|_| state.line.redeliveries > 0);
            let work = Work { state, target, redelivery, deliveries };
            loaded.insert(state.webhook, if is_postponed { Loaded::Postponed } else { Loaded::Work(work) });
        }
        Ok(queries.iter().map(|query| loaded.remove(&query.webhook).unwrap_or(Loaded::Deleted)).collect())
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
            Ok(Plan { query, state, target, rows: Vec::new(), is_postponed: false })
        })
    }

    fn find_rows(&mut self, plans: &mut [Plan], most: usize) -> Result<()> {
        let mut stretches: HashMap<_, _> =
            plans.iter().filter_map(|plan| Some((plan.state.webhook, plan.stretch(most)?))).collect();
        match (isolate(self.fill_pending(&mut stretches))?, plans.first()) {
            (Err(_), Some(plan)) => return Err(plan.lost_first()),
            (filled, _) => filled?,
        }
        for plan in plans {
            let LineState { webhook, line, version, .. } = plan.state;
            if line.redeliveries > 0 {
                plan.rows = vec![self.next_redelivery(webhook)?];
            } else if plan.query.cached_at != Some(version) {
                plan.rows = stretches.remove(&webhook).map(|stretch| stretch.found).unwrap_or_default();
                let first = line.head.max(plan.query.after + 1);
                if !line.has_gaps() {
                    // What follows a row that is lost must not be sent in its place.
                    let unbroken =
                        plan.rows.iter().zip(first..).take_while(|(row, next)| row.progress.position == *next);
                    plan.rows.truncate(unbroken.count());
                }
                let is_known_to_exist = first < line.next_position && (first == line.head || !line.has_gaps());
                if is_known_to_exist
                    && line.pending > 0
                    && plan.rows.first().is_none_or(|row| row.progress.position != first)
                {
                    return Err(plan.lost_first());
                }
            }
        }
        Ok(())
    }

    fn next_redelivery(&mut self, webhook: WebhookKey) -> Result<DeliveryRow> {
        let select = "SELECT delivery FROM redeliveries WHERE webhook = ?1 ORDER BY key LIMIT 1";
        let id = self.sql.one(select, &params![webhook], |row| row.get())?;
        self.deliveries_by_id(id)?.pop().ok_or_else(|| Error::damaged("redelivery"))
    }
}
