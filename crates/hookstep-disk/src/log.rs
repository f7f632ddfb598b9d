//! Writing a write-ahead log to disk again. Its format is at <https://sqlite.org/fileformat2.html#the_write_ahead_log>.

use crate::Error;
use rusqlite::Connection;
use std::{collections::BTreeMap, fs::File, os::unix::fs::FileExt, path::Path};

const HEADER_BYTES: u64 = 32;
const FRAME_HEADER_BYTES: usize = 24;

/// How much of the log is in use.
#[derive(Clone, Copy)]
pub(crate) struct Log {
    /// Those that are committed.
    pub frames: u64,
    /// Those that a checkpoint has copied to the database. It syncs only if that is all of them.
    copied: u64,
}

impl Log {
    pub(crate) fn of(connection: &Connection) -> rusqlite::Result<Self> {
        connection.prepare_cached("PRAGMA wal_checkpoint(NOOP)")?.query_row([], |row| {
            let count = |at| row.get::<_, i64>(at).map(|count| count.try_into().unwrap_or(0));
            Ok(Self { frames: count(1)?, copied: count(2)? })
        })
    }

    /// Writes each frame over itself, and what was copied to the database likewise, and syncs both. Unlike a
    /// checkpoint, that needs no room and waits for no reader.
    pub(crate) fn rewrite(self, path: &Path, database: &File, page_bytes: u64) -> Result<(), Error> {
        if self.frames == 0 {
            return Ok(());
        }
        let log = File::options().read(true).write(true).open(path)?;
        let mut header = [0; HEADER_BYTES as usize];
        log.read_exact_at(&mut header, 0)?;
        let mut checksum = Checksum { is_big_endian: header[3] & 1 == 1, sums: [0; 2] };
        checksum.add(&header[..24]).verify(&header[24..])?;
        log.write_all_at(&header, 0)?;

        let (mut frame, mut copies) = (vec![0; FRAME_HEADER_BYTES + page_bytes as usize], BTreeMap::new());
        for number in 0..self.frames {
            let offset = HEADER_BYTES + number * frame.len() as u64;
            log.read_exact_at(&mut frame, offset)?;
            checksum.add(&frame[..8]).add(&frame[FRAME_HEADER_BYTES..]).verify(&frame[16..FRAME_HEADER_BYTES])?;
            log.write_all_at(&frame, offset)?;
            if number < self.copied && self.copied < self.frames {
                copies.insert(u32::from_be_bytes([frame[0], frame[1], frame[2], frame[3]]), offset);
            }
        }
        log.sync_all()?;

        for (page, offset) in copies {
            log.read_exact_at(&mut frame, offset)?;
            database.write_all_at(&frame[FRAME_HEADER_BYTES..], u64::from(page.saturating_sub(1)) * page_bytes)?;
        }
        Ok(database.sync_all()?)
    }
}

/// Runs through the whole log. It fails if the system has put what is on disk in place of pages that it dropped.
struct Checksum {
    is_big_endian: bool,
    sums: [u32; 2],
}

impl Checksum {
    fn add(&mut self, bytes: &[u8]) -> &mut Self {
        let word = if self.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let [first, second] = &mut self.sums;
        for &[a, b] in bytes.as_chunks::<4>().0.as_chunks::<2>().0 {
            *first = first.wrapping_add(word(a)).wrapping_add(*second);
            *second = second.wrapping_add(word(b)).wrapping_add(*first);
        }
        self
    }

    fn verify(&self, stored: &[u8]) -> Result<(), Error> {
        if stored == self.sums.map(u32::to_be_bytes).as_flattened() { Ok(()) } else { Err(Error::LogLost) }
    }
}
