//! A group of publishes as one call of `append_events`.
//!
//! All is worked out here but two numbers, which another server may be moving: how much later than proposed a feed's
//! events must be stamped, and where each line ends. The function takes or refuses each feed's part as a whole.

use super::{receipts, shared};
use crate::engine::now;
use crate::engine::sql::{Column, list};
use crate::error::{Error, Result};
use crate::events::extras_json;
use crate::lines::{COLUMNS, read_line};
use crate::tx::change::{Change, Summary};
use crate::tx::damage::{isolate, pass_over};
use crate::tx::idempotency::KEPT_FOR;
use crate::tx::session::Session;
use crate::tx::to_json;
use crate::write::repeats;
use crate::write::request::{Offer, Publish, Refusal, Request};
use hookstep_core::id::{DeliveryId, EventId, OrgKey, WebhookKey};
use hookstep_core::line::LineState;
use hookstep_core::outgoing::Outgoing;
use hookstep_core::time::Timestamp;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

const ARRAYS: usize = 29;

pub(in crate::write) fn commit(session: &mut Session, jobs: Vec<Publish>) {
    let clashing = repeats::clashing(&requests(&jobs));
    let (later, jobs) = part(jobs, &clashing);
    let contested = append(session, jobs);
    // A repeat must not keep its organisation's other requests out, or a steady trickle of them would stop it.
    if !contested.is_empty() {
        let mut in_use = Ok(HashSet::new());
        session.read(|tx| repeats::in_use(tx, &requests(&contested)), |found| in_use = found);
        let (repeated, others) = part(contested, &in_use.unwrap_or_default());
        repeated.into_iter().chain(append(session, others)).for_each(|job| job.refuse(Refusal::KeyInUse));
    }
    later.into_iter().for_each(|job| job.refuse(Refusal::KeyInUse));
}

fn requests(jobs: &[Publish]) -> Vec<&Request> {
    jobs.iter().map(|job| &*job.request).collect()
}

/// Those with these indexes, and the others.
fn part(mut jobs: Vec<Publish>, indexes: &HashSet<usize>) -> (Vec<Publish>, Vec<Publish>) {
    let mut index = 0..;
    (jobs.extract_if(.., |_| index.next().is_some_and(|index| indexes.contains(&index))).collect(), jobs)
}

/// Answers all but those of organisations in which a key is in use, which it returns.
fn append(session: &mut Session, mut jobs: Vec<Publish>) -> Vec<Publish> {
    if jobs.is_empty() {
        return jobs;
    }
    jobs.sort_by_key(|job| job.request.org);
    let mut feeds: Vec<Feed> = Vec::new();
    let mut next = now();
    for job in jobs {
        let Request { org, routes_version, .. } = *job.request;
        match feeds.last_mut().filter(|feed| feed.org == org) {
            // It was matched before or after an edit, and the others were not.
            Some(feed) if feed.routes_version != routes_version => job.refuse(Refusal::Busy),
            Some(feed) => feed.add(job, &mut next),
            None => feeds
                .push_mut(Feed { org, routes_version, first: next, last: next, jobs: Vec::new() })
                .add(job, &mut next),
        }
    }
    match call(session, &feeds) {
        Ok(appended) => appended.answer(session, feeds),
        Err(error) => {
            feeds.into_iter().flat_map(|feed| feed.jobs).for_each(|(job, _)| _ = job.done.send(Err(error.clone())));
            Vec::new()
        }
    }
}

/// One organisation's part, with the times that are proposed for it.
struct Feed {
    org: OrgKey,
    routes_version: i64,
    first: Timestamp,
    last: Timestamp,
    /// Each with the time of its first event. The others follow a microsecond apart.
    jobs: Vec<(Publish, Timestamp)>,
}

impl Feed {
    fn add(&mut self, job: Publish, next: &mut Timestamp) {
        let first = std::mem::replace(next, *next + Duration::from_micros(job.request.offers().count() as u64));
        self.last = next.previous().max(self.first);
        self.jobs.push((job, first));
    }
}

fn stamps_from(first: Timestamp) -> impl Iterator<Item = Timestamp> {
    (first.micros()..).map(Timestamp::from_micros)
}

struct Appended {
    /// For each feed.
    shifts: Vec<Result<Duration, Refusal>>,
    /// Those that grew, each with the ids of its new deliveries.
    lines: HashMap<WebhookKey, (LineState, Vec<DeliveryId>)>,
}

/// Places count from one, as PostgreSQL's arrays do.
fn call(session: &mut Session, feeds: &[Feed]) -> Result<Appended> {
    static SELECT: LazyLock<String> = LazyLock::new(|| {
        format!("SELECT shift, {COLUMNS} FROM append_events({}), LATERAL (SELECT (line).*) l", list("?", ARRAYS))
    });
    let (mut events, mut replies, mut alone) = (Vec::<(usize, Timestamp, &Offer)>::new(), Vec::new(), Vec::new());
    let mut lines = BTreeMap::<WebhookKey, (usize, Vec<Timestamp>)>::new();
    for (place, feed) in (1..).zip(feeds) {
        for (Publish { request, .. }, first) in &feed.jobs {
            for (offer, at) in request.offers().zip(stamps_from(*first)) {
                events.push((place, at, offer));
                offer.webhooks.iter().for_each(|&key| lines.entry(key).or_insert((place, Vec::new())).1.push(at));
            }
            if let Some(once) = &request.once {
                let body = receipts::seal(request, stamps_from(*first), &session.cipher)?;
                replies.push((place, once, request.void_through, *first + KEPT_FOR, body));
            }
            alone.extend(request.is_large().then_some(feed.org.0));
        }
    }
    let mut deliveries = Vec::new();
    let lines = Vec::from_iter(lines.into_iter().map(|(webhook, (feed, times))| {
        let own = deliveries.len()..deliveries.len() + times.len();
        deliveries.extend(times);
        (feed, webhook, own)
    }));
    let changes = [to_json(&Summary {
        lines: lines.iter().map(|(_, webhook, _)| webhook.0).collect(),
        feeds: feeds.iter().map(|feed| feed.org.0).collect(),
        ..Summary::default()
    })?];

    let extras = events.iter().map(|(.., offer)| extras_json(&offer.draft.extras)).collect::<Result<Vec<_>>>()?;

    let database = shared(&mut *session.sql)?;
    let ids = database.delivery_ids(deliveries.len())?;
    let arrays: [_; ARRAYS] = [
        Column::Ints(alone),
        Column::bytes(&changes, |json| json.as_bytes()),
        Column::ints(feeds, |feed| feed.org),
        Column::ints(feeds, |feed| feed.routes_version),
        Column::ints(feeds, |feed| feed.first),
        Column::ints(feeds, |feed| feed.last),
        Column::ints(&events, |&(feed, ..)| feed),
        Column::ints(&events, |&(_, at, _)| at),
        Column::ints(&events, |(.., offer)| offer.nonce),
        Column::texts(&events, |(.., offer)| offer.draft.r#type.as_str()),
        Column::texts(&events, |(.., offer)| offer.draft.api_version.as_str()),
        Column::texts(&events, |(.., offer)| offer.draft.object.as_ref().map(|object| object.r#type.as_str())),
        Column::texts(&events, |(.., offer)| offer.draft.object.as_ref().map(|object| object.id.as_str())),
        Column::texts(&events, |(.., offer)| offer.draft.idempotency_key.as_deref()),
        Column::bytes(&events, |(.., offer)| offer.draft.data.as_str().as_bytes()),
        Column::texts(&extras, Option::as_deref),
        Column::ints(&lines, |&(feed, ..)| feed),
        Column::ints(&lines, |&(_, webhook, _)| webhook),
        Column::ints(&lines, |(.., own)| own.start + 1),
        Column::ints(&lines, |(.., own)| own.len()),
        Column::ints(&ids, |&id| id),
        Column::ints(&deliveries, |&at| at),
        Column::ints(&replies, |&(feed, ..)| feed),
        Column::bytes(&replies, |(_, once, ..)| &once.key),
        Column::bytes(&replies, |(_, once, ..)| &once.request),
        Column::ints(&replies, |(_, once, ..)| once.status),
        Column::ints(&replies, |&(_, _, void_through, ..)| void_through),
        Column::ints(&replies, |&(.., expires_at, _)| expires_at),
        Column::bytes(&replies, |(.., body)| body),
    ];
    let (mut shifts, mut grown) = (Vec::with_capacity(feeds.len()), Vec::with_capacity(lines.len()));
    database.call(&SELECT, arrays.into(), &mut |row| {
        match row.get_optional::<i64>()? {
            None => grown.push(isolate(read_line(row))?),
            Some(shift @ 0..) => shifts.push(Ok(Duration::from_micros(shift.unsigned_abs()))),
            Some(-2) => shifts.push(Err(Refusal::Rerouted)),
            Some(-3) => shifts.push(Err(Refusal::KeyInUse)),
            Some(_) => shifts.push(Err(Refusal::Busy)),
        }
        Ok(())
    })?;
    if shifts.len() != feeds.len() {
        return Err(Error::damaged("function"));
    }

    let mut grown: HashMap<_, _> =
        pass_over(grown).into_iter().map(|state| (state.webhook, (state, Vec::new()))).collect();
    for (_, webhook, own) in lines {
        grown.entry(webhook).and_modify(|(_, its_ids)| *its_ids = ids[own].to_vec());
    }
    Ok(Appended { shifts, lines: grown })
}

impl Appended {
    /// Returns the jobs that met a key in use.
    fn answer(self, session: &Session, feeds: Vec<Feed>) -> Vec<Publish> {
        let (mut changes, mut answers, mut contested) = (Vec::new(), Vec::new(), Vec::new());
        let mut events = HashMap::<_, Vec<_>>::with_capacity(self.lines.len());
        for (feed, shift) in feeds.into_iter().zip(self.shifts) {
            changes.extend(shift.is_ok().then_some(Change::Published(feed.org)));
            for (job, first) in feed.jobs {
                match shift {
                    Err(Refusal::KeyInUse) => contested.push(job),
                    Err(refusal) => job.refuse(refusal),
                    Ok(shift) => {
                        answers.push((job.done, job.request.published(stamps_from(first + shift))));
                        for (offer, at) in job.request.into_offers().zip(stamps_from(first + shift)) {
                            let event = Arc::new(offer.draft.into_event(EventId::new(at, offer.nonce)));
                            offer
                                .webhooks
                                .into_iter()
                                .for_each(|key| events.entry(key).or_default().push(event.clone()));
                        }
                    }
                }
            }
        }
        changes.extend(self.lines.into_iter().map(|(webhook, (state, ids))| {
            let positions = state.line.next_position - ids.len() as i64..;
            let joined = positions.zip(ids).zip(events.remove(&webhook).unwrap_or_default());
            let outgoing = |((position, id), event)| Outgoing { id, position, sequence: position, attempts: 0, event };
            Change::Line(state, joined.map(outgoing).collect())
        }));
        session.tell(changes);
        answers.into_iter().for_each(|(done, published)| _ = done.send(Ok(Ok(published))));
        contested
    }
}
