//! Queueing many finished events again, a small commit at a time.

use super::listing::{Entry, Selection};
use super::{Admin, Result, Status, events, file, line};
use hookstep_core::line::Line;
use rusqlite::{Connection, params};
use std::time::{Duration, Instant};

const STEP_EVENTS: u32 = 2000;
const NEWEST_FIRST: &str = "status != 'pending' AND position < ?1 ORDER BY position DESC";

/// An event of a replay whose body has been pruned.
pub struct Bodiless {
    position: i64,
    pub id: String,
}

/// How far a walk through a selection has come.
struct Walk<'a> {
    selection: &'a Selection,
    before: Option<i64>,
}

impl Walk<'_> {
    /// The next few, with and without their bodies.
    fn step(&mut self, connection: &Connection) -> Result<Option<(Vec<i64>, Vec<Bodiless>)>> {
        let Some(before) = self.before else { return Ok(None) };
        let page = self.selection.page(connection, NEWEST_FIRST, before, STEP_EVENTS)?;
        self.before = page.get(STEP_EVENTS as usize - 1).map(|last| last.position);
        let (mut whole, mut bodiless) = (Vec::new(), Vec::new());
        let mut has_body = connection.prepare_cached("SELECT 1 FROM bodies WHERE position = ?1")?;
        for Entry { position, id, status, .. } in page.into_iter().filter(|entry| self.selection.has_the_type_of(entry))
        {
            if status == Status::Ignored.as_str() && is_test(connection, position)? {
                continue;
            }
            if has_body.exists([position])? { whole.push(position) } else { bodiless.push(Bodiless { position, id }) }
        }
        Ok(Some((whole, bodiless)))
    }
}

/// An application would act on one that has a real type, so only `retry` hands it on.
fn is_test(connection: &Connection, position: i64) -> Result<bool> {
    Ok(events::opened(connection, position)?.and_then(|(_, envelope)| envelope).is_some_and(|event| event.is_test))
}

impl Admin {
    /// Goes through what a replay would take: so many with their bodies, and these without. It changes nothing.
    pub fn survey<'a>(&'a self, selection: &'a Selection) -> impl Iterator<Item = Result<(usize, Vec<Bodiless>)>> {
        let mut walk = Walk { selection, before: Some(i64::MAX) };
        std::iter::from_fn(move || walk.step(&self.0).transpose())
            .map(|step| step.map(|(whole, bodiless)| (whole.len(), bodiless)))
    }

    pub fn restore_body(&self, event: &Bodiless, body: &[u8]) -> Result<()> {
        let insert =
            "INSERT OR IGNORE INTO bodies SELECT position, ?3, NULL FROM events WHERE position = ?1 AND id = ?2";
        Ok(self.0.prepare_cached(insert)?.execute(params![event.position, event.id, body]).map(drop)?)
    }

    /// Queues the events that have their bodies, and returns how many those were and how many had none.
    ///
    /// Nothing is handed on meanwhile, or an old event would be stale beside a newer one that is yet to be queued. For the
    /// same reason it starts with the newest, in case it is cut short.
    pub fn replay(&mut self, selection: &Selection, mut progress: impl FnMut(usize)) -> Result<(usize, usize)> {
        let (mut walk, mut queued, mut missing) = (Walk { selection, before: Some(i64::MAX) }, 0, 0);
        while let Some((mut positions, bodiless)) = walk.step(&self.0)? {
            let (began, is_last) = (Instant::now(), walk.before.is_none());
            positions.reverse();
            let step = |tx: &Connection| {
                tx.execute("UPDATE line SET replaying_at = ?1", [(!is_last).then(|| crate::now().micros())])?;
                line::change(tx, |line| queue_again(tx, line, &positions))
            };
            queued +=
                if is_last { file::transact_synced(&mut self.0, step) } else { file::transact(&mut self.0, step) }??;
            missing += bodiless.len();
            progress(queued);
            // SQLite has no queue of writers, so `receive` gets a turn only in a pause.
            std::thread::sleep((began.elapsed() / 2).max(Duration::from_millis(1)));
        }
        Ok((queued, missing))
    }
}

/// Returns how many of them were finished, and had not been pruned meanwhile.
pub(super) fn queue_again(tx: &Connection, line: &mut Line, positions: &[i64]) -> Result<usize> {
    const UPDATE: &str =
        "UPDATE events SET status = 'pending', next_attempt_at = NULL, error = NULL, failures = 0, queued_at = ?2
        WHERE position = ?1 AND status != 'pending' AND EXISTS (SELECT 1 FROM bodies WHERE position = ?1)";
    let (mut update, now, mut queued) = (tx.prepare_cached(UPDATE)?, crate::now().micros(), Vec::new());
    for &position in positions {
        queued.extend((update.execute([position, now])? > 0).then_some(position));
    }
    line::rejoin(tx, line, &queued).map(|()| queued.len())
}
