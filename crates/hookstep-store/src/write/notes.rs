//! Successes on their way to a commit, in a small file beside the SQLite database.
//!
//! A line may not send again until a crash could not repeat its last delivery. One write to this file sees to that in a
//! few microseconds, so the line waits for no commit, and for nobody's sync. A start commits what it finds here.
//!
//! Like the commit of a success, the file is not synced. It holds nothing of an event or an answer's body.

use crate::engine::folder::{at, open_private};
use crate::engine::sql::Durability;
use crate::error::{OpenError, Result};
use crate::lines::attempts::{self, Attempt};
use crate::lines::deliveries::DeliveryRow;
use crate::tx::Tx;
use crate::tx::damage::isolate;
use crate::tx::session::Session;
use crate::write::record::AttemptResult;
use hookstep_core::id::DeliveryId;
use hookstep_core::line::{Attempted, DeliveryStatus, Kind, Outcome};
use hookstep_core::retry::RetryPolicy;
use hookstep_core::time::Timestamp;
use parking_lot::Mutex;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const SLOTS: u64 = 4096;
/// Five numbers, and room that keeps each slot within one sector.
const SLOT_BYTES: usize = 64;

pub(super) struct Notes {
    file: File,
    free: Mutex<Vec<u64>>,
    /// While commits fail, lines are to wait.
    is_store_well: AtomicBool,
}

/// A place in the file, which is not written over until this is dropped. What is left there does no harm.
pub struct Note(Arc<Notes>, u64);

impl Drop for Note {
    fn drop(&mut self) {
        self.0.free.lock().push(self.1);
    }
}

impl Notes {
    /// What the file holds must have been [recovered](recover).
    pub(super) fn open(path: &Path) -> io::Result<Arc<Self>> {
        let file = open_private(path)?;
        file.set_len(0)?;
        Ok(Arc::new(Self { file, free: Mutex::new((0..SLOTS).rev().collect()), is_store_well: true.into() }))
    }

    pub(super) fn hear_of_commit(&self, has_succeeded: bool) {
        self.is_store_well.store(has_succeeded, Relaxed);
    }

    pub(super) fn write(self: &Arc<Self>, AttemptResult { delivery, attempt, .. }: &AttemptResult) -> Option<Note> {
        let slot = self.is_store_well.load(Relaxed).then(|| self.free.lock().pop())??;
        let (note, mut bytes) = (Note(self.clone(), slot), [0; SLOT_BYTES]);
        let numbers = [
            delivery.id.0,
            delivery.event.id.created_at().micros(),
            attempt.started_at.micros(),
            attempt.duration_ms.into(),
            attempt.status_code?.into(),
        ];
        bytes.as_chunks_mut().0.iter_mut().zip(numbers).for_each(|(bytes, number)| *bytes = number.to_le_bytes());
        self.file.write_all_at(&bytes, slot * SLOT_BYTES as u64).ok().map(|()| note)
    }
}

struct Noted {
    id: DeliveryId,
    event_at: Timestamp,
    attempt: Attempt,
}

impl Noted {
    fn read(slot: &[u8; SLOT_BYTES]) -> Option<Self> {
        let mut numbers = slot.as_chunks().0.iter().copied().map(i64::from_le_bytes);
        let (id, event_at) = (DeliveryId(numbers.next()?), Timestamp::from_micros(numbers.next()?));
        let attempt = Attempt {
            number: 1,
            started_at: Timestamp::from_micros(numbers.next()?),
            duration_ms: numbers.next()?.try_into().ok()?,
            status_code: Some(numbers.next()?.try_into().ok()?),
            response_body: None,
            note: None,
            error_code: None,
            error: None,
        };
        Some(Self { id, event_at, attempt })
    }
}

pub(super) fn recover(session: &mut Session, path: &Path) -> Result<(), OpenError> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        read => read.map_err(at(path))?,
    };
    let mut noted = Vec::from_iter(bytes.as_chunks().0.iter().filter_map(Noted::read));
    // Within a line, ids rise with positions.
    noted.sort_unstable_by_key(|noted| noted.id);
    let commit = |tx: &mut Tx<'_>| noted.iter().try_for_each(|noted| isolate(tx.commit_noted(noted)).map(drop));
    Ok(session.transact(Durability::Synced, commit)?)
}

impl Tx<'_> {
    fn commit_noted(&mut self, Noted { id, event_at, attempt }: &Noted) -> Result<()> {
        let is_it = |row: &DeliveryRow| row.event_at == *event_at && row.progress.status == DeliveryStatus::Pending;
        let Some(mut row) = self.deliveries_by_id([*id])?.pop().filter(is_it).filter(|row| row.progress.attempts == 0)
        else {
            return Ok(());
        };
        // A power cut may have taken the success before it, and the line must then repeat both, in order.
        let first = self.pending(row.webhook, row.progress.position - 1, 1)?.pop();
        if first.is_none_or(|first| first.id != *id) || self.line(row.webhook)?.is_none() {
            return Ok(());
        }
        self.change_line(row.webhook, |tx, line| {
            let attempted = Attempted { outcome: Outcome::Succeeded, kind: Kind::Alone, revision: line.revision };
            let no_retries = RetryPolicy { schedule: [].into(), pause_after: u32::MAX };
            line.record(std::slice::from_mut(&mut row.progress), attempted, &no_retries, tx.now, 0.0);
            tx.save_departures(line, &[row])?;
            attempts::log(tx, [(*id, attempt.number, attempt)].into_iter())
        })
    }
}
