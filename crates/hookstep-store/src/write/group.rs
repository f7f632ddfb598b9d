//! One transaction on the writer for many publishes and outcomes.

use crate::cluster::leases::fenced;
use crate::engine::sql::Durability;
use crate::error::{Error, Result};
use crate::lines::Lines;
use crate::tx::Tx;
use crate::tx::session::Session;
use crate::write::append::Appender;
use crate::write::notes::Notes;
use crate::write::record::{self, AttemptResult, Record, Recorded};
use crate::write::request::{Publish, Refusal, Request, Verdict};
use crate::write::routes::RouteCache;
use crate::write::{fanout, repeats};
use hookstep_core::lease::Unrecorded;
use hookstep_core::retry::RetryPolicy;
use std::sync::Arc;

/// With its entries in the indexes.
const DELIVERY_BYTES: usize = 100;

pub(super) enum Job {
    Publish(Publish),
    Record(Record),
}

pub(super) fn commit(
    session: &mut Session,
    jobs: Vec<Job>,
    retry: &RetryPolicy,
    routes: &RouteCache,
    notes: Option<&Notes>,
) {
    let (mut publishes, mut records) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
    for job in jobs {
        match job {
            Job::Publish(Publish { request, done }) => publishes.extend([(request, done)]),
            Job::Record(Record { result, done }) => records.extend([(result, done)]),
        }
    }
    let ((mut requests, mut publishers), (results, recorders)) = (publishes, records);

    let committed = session.sql.room().and_then(|room| {
        if room.is_exhausted() {
            return Err(Error::unavailable(room));
        }
        // The disk's reserve is for finishing what was taken.
        if !room.admits(requests.iter().map(|request| stored_bytes(request)).sum()) {
            requests.clear();
            publishers.drain(..).for_each(|done| _ = done.send(Err(Error::unavailable(room))));
        }
        if requests.is_empty() && results.is_empty() {
            return Ok(Default::default());
        }
        // Losing a plain success to a power cut only repeats a delivery. Anything else may write an event.
        let is_plain = requests.is_empty() && results.iter().all(|result| result.is_plain_success());
        session.transact(if is_plain { Durability::Written } else { Durability::Synced }, |tx| {
            tx.is_private = is_plain;
            let (mut lines, mut appender) = (Lines::default(), Appender::new(Some(routes)));
            let recorded = record(tx, &results, retry, &mut lines, &mut appender)?;
            let verdicts = publish(tx, requests, &mut lines, &mut appender)?;
            appender.save(tx)?;
            lines.save(tx)?;
            Ok((recorded, verdicts))
        })
    });
    notes.inspect(|notes| notes.hear_of_commit(committed.is_ok()));
    match committed {
        Ok((recorded, verdicts)) => {
            publishers.into_iter().zip(verdicts).for_each(|(done, verdict)| _ = done.send(Ok(verdict)));
            recorders.into_iter().zip(recorded).for_each(|(done, recorded)| done(Ok(recorded)));
        }
        Err(error) => {
            publishers.into_iter().for_each(|done| _ = done.send(Err(error.clone())));
            recorders.into_iter().for_each(|done| done(Err(error.clone())));
        }
    }
}

fn stored_bytes(request: &Request) -> usize {
    request.offers().map(|offer| offer.draft.data.as_str().len() + offer.webhooks.len() * DELIVERY_BYTES).sum()
}

fn record(
    tx: &mut Tx<'_>,
    results: &[Arc<AttemptResult>],
    retry: &RetryPolicy,
    lines: &mut Lines,
    appender: &mut Appender<'_>,
) -> Result<Vec<Recorded>> {
    if results.is_empty() {
        return Ok(Vec::new());
    }
    let busy = tx.sql.lock_unless_busy(&results.iter().map(|result| result.org).collect())?;
    let attempts = results.iter().map(|result| Unrecorded { webhook: result.webhook, epoch: result.epoch });
    let fenced = fenced(tx.sql, &attempts.collect::<Vec<_>>())?;
    let judge = |result: &AttemptResult| match () {
        () if fenced.contains(&result.webhook) => Recorded::Fenced,
        () if busy.contains(&result.org) => Recorded::NotYet,
        () => Recorded::Done,
    };
    let admitted = Vec::from_iter(results.iter().map(Arc::as_ref).filter(|result| judge(result) == Recorded::Done));
    let early = record::apply(tx, &admitted, retry, lines, appender)?;
    Ok(results
        .iter()
        .map(|result| if early.contains(&result.delivery.id) { Recorded::NotYet } else { judge(result) })
        .collect())
}

/// Each request is judged before any of it is appended, so a refused one costs its group nothing.
#[expect(clippy::vec_box, reason = "one that is refused goes back as it came")]
fn publish(
    tx: &mut Tx<'_>,
    requests: Vec<Box<Request>>,
    lines: &mut Lines,
    appender: &mut Appender<'_>,
) -> Result<Vec<Verdict>> {
    let all = Vec::from_iter(requests.iter().map(Box::as_ref));
    let (clashing, in_use) = (repeats::clashing(&all), repeats::in_use(tx, &all)?);
    appender.open(tx, all.iter().map(|request| request.org))?;
    let at_once = all.iter().filter(|request| !fanout::is_wide(request));
    lines.load(tx, at_once.flat_map(|request| request.offers()).flat_map(|offer| &offer.webhooks).copied())?;

    let (mut verdicts, mut replies) = (Vec::with_capacity(requests.len()), Vec::new());
    for (index, mut request) in requests.into_iter().enumerate() {
        let org = request.org;
        if appender.routes_version(org) != Some(request.routes_version) {
            verdicts.push(Err((Refusal::Rerouted, request)));
        } else if clashing.contains(&index) || in_use.contains(&index) {
            verdicts.push(Err((Refusal::KeyInUse, request)));
        } else {
            let stamps = request.offers().map(|_| appender.stamp(tx, org)).collect::<Result<Vec<_>>>()?;
            let published = request.published(stamps.iter().copied());
            if let Some(once) = request.once {
                replies.push((org, once, once.reply(&published)?));
            }
            if fanout::is_wide(&request) {
                fanout::put_off(tx, &mut request, &stamps)?;
            }
            request.into_offers().zip(stamps).try_for_each(|(offer, at)| appender.append(tx, lines, org, at, offer))?;
            verdicts.push(Ok(published));
        }
    }
    tx.remember(replies.iter().map(|(org, once, reply)| (*org, once, reply)))?;
    Ok(verdicts)
}
