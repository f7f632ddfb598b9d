//! Where deliveries wait without holding up the rest, on a line that has no strict order.
//!
//! Every pending delivery before the line's head has a [`Spot`] in a sparse [`Table`], and no other has. A delivery is
//! parked when it fails, or when the head must move past it. A line that flows has no spots, and a million cost it
//! nothing: of each object's, only the first is ever looked at.
//!
//! A line that changes to strict order sends its parked deliveries by their positions, and ignores their turns.

mod chores;
mod table;

pub use chores::{hasten, park, reorder, ripen};
pub use table::{Arrival, End, ObjectKey, Spot, Table, Turn};

use super::{DeliveryStatus, Line, Progress, Wait};
use crate::id::WebhookKey;
use crate::options::Ordering;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// What a line knows of its spots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Lot {
    /// How many are [`Turn::Ready`].
    pub ready: i64,
    /// The first retry to end, of those that are [`Turn::Waiting`].
    pub due: Option<Wait>,
    /// Rises when deliveries are parked or become ready.
    version: i64,
    /// In strict order, the lowest position.
    first: i64,
    pub cleanup: Option<Cleanup>,
}

/// What an admin's change has left to do, a step at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Cleanup {
    /// Of every retry, whether it is due or not.
    Ripen,
    /// Of the spots after this position.
    Reorder { after: i64 },
}

impl Lot {
    pub(super) fn awaiting(self, cleanup: Cleanup) -> Self {
        Self { cleanup: Some(cleanup), ..self }
    }

    pub(super) fn end_waits(&mut self) {
        self.cleanup = self.cleanup.or(self.due.map(|_| Cleanup::Ripen));
    }

    fn turn(&mut self, spot: &mut Spot, turn: Turn) {
        self.ready += i64::from(turn == Turn::Ready) - i64::from(spot.turn == Turn::Ready);
        self.version += 1;
        spot.turn = turn;
    }
}

impl Line {
    /// While this stays the same, a delivery that was found free stays so unless one before it fails, and no older one
    /// becomes free.
    pub fn outlook(&self) -> (i64, i64) {
        (self.revision, self.extras.lot.version)
    }

    /// In strict order, the lowest pending position.
    pub fn first(&self) -> i64 {
        if self.parked > 0 { self.extras.lot.first } else { self.head }
    }

    /// Whether the line is in strict order, and this position is known to go next.
    pub(super) fn is_first(&self, position: i64) -> bool {
        self.ordering().is_strict()
            && position == self.first()
            && (self.parked == 0 || self.extras.lot.cleanup.is_none())
    }

    /// How many parked deliveries are free to go.
    pub fn ready(&self) -> i64 {
        self.extras.lot.ready
    }

    /// Whether its transitions must be [settled](settle).
    pub fn parks(&self) -> bool {
        !self.ordering().is_strict() || self.has_spots()
    }

    /// Whether the table has any of its spots, whatever has left the line since they were [settled](settle).
    fn has_spots(&self) -> bool {
        self.extras.lot.ready > 0 || self.extras.lot.due.is_some()
    }

    /// Moves the head past the first of the queued deliveries.
    fn pass(&mut self, first: &[Arrival]) {
        let Some(last) = first.last() else { return };
        (self.queued, self.parked) = (self.queued - first.len() as i64, self.parked + first.len() as i64);
        self.head = if self.queued > 0 { last.position + 1 } else { self.next_position };
    }
}

/// The lines that a transaction has open.
pub type Lines<'a> = BTreeMap<WebhookKey, &'a mut Line>;

/// A delivery that a transition of its line has touched.
#[derive(Clone, Copy, Debug)]
pub struct Touched {
    pub webhook: WebhookKey,
    pub progress: Progress,
    /// See [`Consequences`](super::Consequences).
    pub own_retry: Option<Wait>,
}

/// Brings the table in line with transitions whose deliveries have been saved: parks those that failed, and lets the
/// next about an object take the turn of one that has left. It asks nothing of the table for lines that flow.
pub fn settle<T: Table>(table: &mut T, lines: &mut Lines<'_>, touched: &[Touched]) -> Result<(), T::Error> {
    let (mut parked, mut failed_through, mut retries) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
    for &Touched { webhook, progress: Progress { position, status, .. }, own_retry } in touched {
        let Some(line) = lines.get(&webhook) else { continue };
        let retry = own_retry.filter(|_| status == DeliveryStatus::Pending);
        retries.extend(retry.map(|retry| ((webhook, position), retry)));
        if position >= line.head && retry.is_some() {
            failed_through.entry(webhook).and_modify(|last| *last = position.max(*last)).or_insert(position);
        } else if position < line.head && line.has_spots() && (retry.is_some() || status != DeliveryStatus::Pending) {
            parked.push((webhook, position));
        }
    }
    if parked.is_empty() && failed_through.is_empty() {
        return Ok(());
    }
    parked.sort_unstable();
    parked.dedup();

    let (mut failed, left): (Vec<_>, Vec<_>) =
        table.get(&parked)?.into_iter().partition(|spot| retries.contains_key(&spot.key()));
    // Only these can change which retry is the first to end.
    let timed = left.iter().filter(|spot| spot.turn == Turn::Waiting).chain(&failed).map(|spot| spot.webhook);
    let timed = BTreeSet::from_iter(timed.chain(failed_through.keys().copied()));
    for spot in &mut failed {
        spot.retry = retries.get(&spot.key()).copied();
        if let Some(line) = lines.get_mut(&spot.webhook).filter(|_| spot.turn != Turn::Blocked) {
            line.extras.lot.turn(spot, Turn::Waiting);
        }
    }
    table.put(&failed)?;
    vacate(table, lines, &left)?;

    let stretches = failed_through.iter().filter_map(|(key, &last)| Some((*key, lines.get(key)?.head..=last)));
    let arrivals = table.queued(&Vec::from_iter(stretches), usize::MAX)?;
    for of_one in arrivals.chunk_by(|a, b| a.webhook == b.webhook) {
        lines.entry(of_one[0].webhook).and_modify(|line| line.pass(of_one));
    }
    let firsts = firsts_about(table, &arrivals)?;
    place(table, lines, &arrivals, firsts, &retries)?;
    find_due(table, lines, &Vec::from_iter(timed))?;
    let shortened = BTreeSet::from_iter(left.iter().map(|spot| spot.webhook));
    let mut shortened = lines.iter_mut().filter(|(webhook, _)| shortened.contains(webhook));
    shortened.try_for_each(|(&webhook, line)| find_first(table, webhook, line))
}

/// Parks the deliveries that were [revived](Line::revive) before the head.
pub fn admit<T: Table>(table: &mut T, line: &mut Line, revived: &[Arrival]) -> Result<(), T::Error> {
    let revived = Vec::from_iter(revived.iter().filter(|arrival| arrival.position < line.head).copied());
    let Some(&Arrival { webhook, .. }) = revived.first() else { return Ok(()) };
    let (firsts, mut lines) = (firsts_about(table, &revived)?, Lines::from([(webhook, line)]));
    place(table, &mut lines, &revived, firsts, &BTreeMap::new())?;
    find_due(table, &mut lines, &[webhook])?;
    lines.into_values().try_for_each(|line| find_first(table, webhook, line))
}

/// Whether a pending delivery is known to wait for no other.
pub fn is_free<T: Table>(table: &mut T, line: &Line, delivery: Arrival) -> Result<bool, T::Error> {
    let Arrival { webhook, position, object, .. } = delivery;
    Ok(match (line.ordering(), object) {
        (Ordering::None, _) | (Ordering::Object, None) => true,
        (Ordering::Strict, _) if line.parked > 0 => {
            table.after(webhook, 0, 1)?.iter().all(|first| first.position == position)
        }
        (Ordering::Strict, _) => position == line.head,
        (Ordering::Object, Some(object)) => match table.firsts(&[(webhook, object)])?.pop() {
            Some(first) => first.position == position,
            None => position == line.head,
        },
    })
}

/// Those of the objects that a parked delivery is about, so that no queued one about them may go.
pub fn blocked<T: Table>(
    table: &mut T,
    objects: impl IntoIterator<Item = (WebhookKey, ObjectKey)>,
) -> Result<BTreeSet<(WebhookKey, ObjectKey)>, T::Error> {
    let firsts = table.firsts(&Vec::from_iter(BTreeSet::from_iter(objects)))?;
    Ok(firsts.iter().filter_map(Spot::about).collect())
}

type Firsts = BTreeMap<(WebhookKey, ObjectKey), Spot>;

fn firsts_about<T: Table>(table: &mut T, arrivals: &[Arrival]) -> Result<Firsts, T::Error> {
    let objects = BTreeSet::from_iter(arrivals.iter().filter_map(Arrival::about));
    Ok(table.firsts(&Vec::from_iter(objects))?.into_iter().filter_map(|first| Some((first.about()?, first))).collect())
}

/// Gives spots to deliveries, which come in the order of their lines and are counted as parked already.
fn place<T: Table>(
    table: &mut T,
    lines: &mut Lines<'_>,
    arrivals: &[Arrival],
    mut firsts: Firsts,
    retries: &BTreeMap<(WebhookKey, i64), Wait>,
) -> Result<(), T::Error> {
    let mut spots = Vec::with_capacity(arrivals.len());
    for &Arrival { webhook, position, delivery, object, tried_since } in arrivals {
        let Some(line) = lines.get_mut(&webhook) else { continue };
        let (keeps_order, lot) = (line.ordering() == Ordering::Object, &mut line.extras.lot);
        let own_retry = retries.get(&(webhook, position)).copied();
        let retry = own_retry.or(tried_since.map(|at| Wait::new(at, Duration::ZERO)));
        let mut spot = Spot { webhook, position, delivery, object, turn: Turn::Blocked, retry };
        match spot.about().and_then(|about| firsts.get(&about)).copied().filter(|_| keeps_order) {
            Some(first) if first.position < position => lot.turn(&mut spot, Turn::Blocked),
            later => {
                if let Some(mut later) = later {
                    lot.turn(&mut later, Turn::Blocked);
                    spots.push(later);
                }
                lot.turn(&mut spot, if own_retry.is_some() { Turn::Waiting } else { Turn::Ready });
                firsts.extend(spot.about().map(|about| (about, spot)));
            }
        }
        spots.push(spot);
    }
    table.put(&spots)
}

/// Removes spots, and passes their turns on.
fn vacate<T: Table>(table: &mut T, lines: &mut Lines<'_>, left: &[Spot]) -> Result<(), T::Error> {
    table.remove(left)?;
    for spot in left.iter().filter(|spot| spot.turn == Turn::Ready) {
        lines.entry(spot.webhook).and_modify(|line| line.extras.lot.ready -= 1);
    }
    let freed = BTreeSet::from_iter(left.iter().filter(|spot| spot.turn != Turn::Blocked).filter_map(Spot::about));
    let mut successors = table.firsts(&Vec::from_iter(freed))?;
    successors.retain(|spot| spot.turn == Turn::Blocked);
    for spot in &mut successors {
        lines.entry(spot.webhook).and_modify(|line| line.extras.lot.turn(spot, Turn::Ready));
    }
    table.put(&successors)
}

fn find_due<T: Table>(table: &mut T, lines: &mut Lines<'_>, webhooks: &[WebhookKey]) -> Result<(), T::Error> {
    let soonest = table.waiting(webhooks, End::First, 1)?;
    let soonest = BTreeMap::from_iter(soonest.into_iter().map(|spot| (spot.webhook, spot.retry)));
    for webhook in webhooks {
        lines.entry(*webhook).and_modify(|line| line.extras.lot.due = soonest.get(webhook).copied().flatten());
    }
    Ok(())
}

/// Once a line in strict order has no spot left, it is a plain one again.
fn find_first<T: Table>(table: &mut T, webhook: WebhookKey, line: &mut Line) -> Result<(), T::Error> {
    if line.ordering().is_strict() {
        match table.after(webhook, 0, 1)?.pop() {
            Some(first) => line.extras.lot.first = first.position,
            None => (line.parked, line.extras.lot) = (0, Lot::default()),
        }
    }
    Ok(())
}
