//! One commit for many publishes and outcomes.

use super::Job;
use super::append::Appender;
use super::{Done, publish, record, successes};
use crate::cluster::leases::fenced;
use crate::engine::sql::Durability;
use crate::error::{Error, Result};
use crate::lines::Lines;
use crate::tx::change::Change;
use crate::tx::writer::Session;
use crate::write::record::AttemptResult;
use crate::write::routes::RouteCache;
use hookstep_core::lease::Unrecorded;
use hookstep_core::retry::RetryPolicy;
use std::{collections::HashSet, mem::take, sync::Arc};

const MAX_JOBS: usize = 1024;
const MAX_EVENTS: usize = 1000;
const MAX_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Group {
    publishes: Vec<publish::Request>,
    publishers: Vec<Done<publish::Verdict>>,
    records: Vec<Arc<AttemptResult>>,
    recorders: Vec<Done<()>>,
    events: usize,
    bytes: usize,
}

impl Group {
    pub(super) fn add(&mut self, job: Job) {
        match job {
            Job::Publish(request, done) => {
                self.events += request.drafts.len();
                self.bytes += request.drafts.iter().map(|draft| draft.data.as_str().len()).sum::<usize>();
                self.publishes.push(request);
                self.publishers.push(done);
            }
            Job::Record(record, done) => {
                self.records.push(record);
                self.recorders.push(done);
            }
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.publishes.len() + self.records.len() >= MAX_JOBS || self.events >= MAX_EVENTS || self.bytes >= MAX_BYTES
    }

    /// Takes out the records that the engine could commit by its short cut.
    fn take_short_cut(&mut self, session: &mut Session) -> Result<()> {
        if self.records.is_empty() || !self.publishes.is_empty() || !self.records.iter().all(|r| r.is_first_success()) {
            return Ok(());
        }
        let Some(shared) = session.sql.shared() else { return Ok(()) };
        let lines = successes::record(shared, &self.records)?;
        if lines.is_empty() {
            return Ok(());
        }
        let advanced: HashSet<_> = lines.iter().map(|line| line.webhook).collect();
        (session.listener)(lines.into_iter().map(|line| Change::Line(line, Vec::new())).collect());
        for (record, done) in take(&mut self.records).into_iter().zip(take(&mut self.recorders)) {
            match advanced.contains(&record.webhook) {
                true => _ = done.send(Ok(())),
                false => self.add(Job::Record(record, done)),
            }
        }
        Ok(())
    }

    /// Refuses the publishes if they would eat into the disk's reserve, and all if little is left even of that.
    fn make_fit(&mut self, session: &mut Session) -> Result<()> {
        let room = session.sql.room()?;
        if room.is_exhausted() {
            return Err(Error::unavailable(room));
        }
        if !room.admits(self.bytes) {
            self.publishes.clear();
            fail(take(&mut self.publishers), &Error::unavailable(room));
        }
        Ok(())
    }

    pub(super) fn commit(mut self, session: &mut Session, retry: &RetryPolicy, routes: &mut RouteCache) {
        if let Err(error) = self.make_fit(session).and_then(|()| self.take_short_cut(session)) {
            fail(self.publishers, &error);
            return fail(self.recorders, &error);
        }
        if self.publishes.is_empty() && self.records.is_empty() {
            return;
        }
        // Losing a plain success to a power cut only repeats a delivery. Anything else may write an event.
        let is_plain = self.publishes.is_empty() && self.records.iter().all(|record| record.is_plain_success());
        let durability = if is_plain { Durability::Written } else { Durability::Synced };

        let result = session.transact(durability, |tx| {
            let orgs = self.records.iter().map(|record| record.org).chain(self.publishes.iter().map(|p| p.org));
            tx.sql.lock(&orgs.collect::<Vec<_>>())?;
            let attempts =
                self.records.iter().map(|record| Unrecorded { webhook: record.webhook, epoch: record.epoch });
            let fenced = fenced(tx.sql, &attempts.collect::<Vec<_>>())?;
            let records: Vec<_> =
                self.records.iter().map(Arc::as_ref).filter(|record| !fenced.contains(&record.webhook)).collect();
            tx.is_private = is_plain;

            let (mut lines, mut appender) = (Lines::default(), Appender::new(routes));
            record::apply(tx, &records, retry, &mut lines, &mut appender)?;
            let results = publish::apply(tx, self.publishes, &mut lines, &mut appender)?;
            appender.save(tx)?;
            lines.save(tx)?;
            Ok((results, fenced))
        });
        match result {
            Ok((results, fenced)) => {
                for (done, record) in self.recorders.into_iter().zip(&self.records) {
                    let _ = done.send(if fenced.contains(&record.webhook) { Err(Error::Fenced) } else { Ok(()) });
                }
                self.publishers.into_iter().zip(results).for_each(|(done, result)| _ = done.send(result));
            }
            Err(error) => {
                fail(self.recorders, &error);
                fail(self.publishers, &error);
            }
        }
    }
}

fn fail<T>(waiting: Vec<Done<T>>, error: &Error) {
    waiting.into_iter().for_each(|done| _ = done.send(Result::Err(error.clone())));
}
