//! The [`Chore`](crate::line::Chore)s of parking. Each does at most `step` deliveries, and is asked for again if need be.

use super::{Cleanup, End, Lines, Spot, Table, Turn, find_due, find_first, firsts_about, place};
use crate::id::WebhookKey;
use crate::line::{Line, Wait};
use crate::options::Ordering;
use crate::time::Timestamp;
use std::collections::{BTreeMap, BTreeSet};

/// The free deliveries that are parked for the sake of blocked ones behind them. They go faster from the queue.
const MAX_FREE_BEYOND: usize = 16;

/// Returns false if the head is not among the pending deliveries, which is damage.
pub fn park<T: Table>(
    table: &mut T,
    (webhook, line): (WebhookKey, &mut Line),
    through: i64,
    step: usize,
) -> Result<bool, T::Error> {
    if line.ordering().is_strict() || line.queued == 0 || line.head > through {
        return Ok(true);
    }
    let mut arrivals = table.queued(&[(webhook, line.head..=line.next_position)], step)?;
    if arrivals.first().is_none_or(|first| first.position != line.head) {
        return Ok(false);
    }
    let firsts = firsts_about(table, &arrivals)?;
    let (mut taken, mut free_beyond, mut count) = (BTreeSet::from_iter(firsts.keys().copied()), 0, 0);
    for (arrival, so_many) in arrivals.iter().zip(1..) {
        let is_blocked = line.ordering() == Ordering::Object && arrival.about().is_some_and(|it| !taken.insert(it));
        if arrival.position <= through || is_blocked {
            count = so_many;
        } else if free_beyond == MAX_FREE_BEYOND {
            break;
        } else {
            free_beyond += 1;
        }
    }
    arrivals.truncate(count);
    line.pass(&arrivals);
    place(table, &mut Lines::from([(webhook, line)]), &arrivals, firsts, &BTreeMap::new()).map(|()| true)
}

/// The scheduler has `seen` one retry run out on its steady clock, whatever the wall clock shows `now`.
pub fn ripen<T: Table>(
    table: &mut T,
    (webhook, line): (WebhookKey, &mut Line),
    (seen, now): (Option<Wait>, Timestamp),
    step: usize,
) -> Result<(), T::Error> {
    let is_for_all = line.extras.lot.cleanup == Some(Cleanup::Ripen);
    let due_by = seen.filter(|&seen| line.extras.lot.due == Some(seen)).map_or(now, |seen| now.max(seen.until));
    let mut ripe = table.waiting(&[webhook], End::First, step)?;
    let is_last_step = ripe.len() < step;
    if !is_last_step && !is_for_all {
        // Waits that began before the clock was set far back would otherwise stay behind all the newer ones.
        let latest = table.waiting(&[webhook], End::Last, step / 16 + 1)?;
        ripe.extend(Vec::from_iter(latest.into_iter().filter(|spot| !ripe.contains(spot))));
    }
    ripe.retain(|spot| is_for_all || spot.retry.is_none_or(|retry| retry.until <= due_by || retry.is_over(now)));
    ripe.iter_mut().for_each(|spot| line.extras.lot.turn(spot, Turn::Ready));
    table.put(&ripe)?;
    line.extras.lot.cleanup.take_if(|_| is_for_all && is_last_step);
    find_due(table, &mut Lines::from([(webhook, line)]), &[webhook])
}

/// Ends one delivery's wait for its retry.
pub fn hasten<T: Table>(
    table: &mut T,
    (webhook, line): (WebhookKey, &mut Line),
    position: i64,
) -> Result<(), T::Error> {
    let mut spots = table.get(&[(webhook, position)])?;
    spots.retain(|spot| spot.turn == Turn::Waiting);
    spots.iter_mut().for_each(|spot| line.extras.lot.turn(spot, Turn::Ready));
    table.put(&spots)?;
    find_due(table, &mut Lines::from([(webhook, line)]), &[webhook])
}

/// It also ends their waits.
pub fn reorder<T: Table>(table: &mut T, (webhook, line): (WebhookKey, &mut Line), step: usize) -> Result<(), T::Error> {
    let Some(Cleanup::Reorder { after }) = line.extras.lot.cleanup else { return Ok(()) };
    if line.ordering().is_strict() {
        line.extras.lot.cleanup = None;
        line.revise();
        return find_first(table, webhook, line);
    }
    let mut spots = table.after(webhook, after, step)?;
    line.extras.lot.cleanup = spots.get(step - 1).map(|last| Cleanup::Reorder { after: last.position });
    let objects = spots.iter().filter_map(Spot::about).filter(|_| line.ordering() == Ordering::Object);
    let firsts = table.firsts(&Vec::from_iter(BTreeSet::from_iter(objects)))?;
    let firsts = BTreeMap::from_iter(firsts.iter().map(|first| (first.object, first.position)));
    spots.retain_mut(|spot| {
        let is_blocked = firsts.get(&spot.object).is_some_and(|&first| first < spot.position);
        let (before, turn) = (spot.turn, if is_blocked { Turn::Blocked } else { Turn::Ready });
        line.extras.lot.turn(spot, turn);
        turn != before
    });
    table.put(&spots)?;
    find_due(table, &mut Lines::from([(webhook, line)]), &[webhook])
}
