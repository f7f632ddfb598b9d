//! The way to standard error: a bounded queue and one thread, so that a reader who stalls holds up nothing.
//!
//! `tracing-appender` does not fit: when its queue is full at the exit it prints to standard output, which carries
//! events and may be stalled too.

use hookstep_server::DROPPED_LOG_LINES;
use std::io::{self, Write, stderr};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{thread, time::Duration};

const MAX_LINES: usize = 4096;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) static QUEUE: LazyLock<Queue> = LazyLock::new(Queue::start);

pub(super) struct Queue {
    lines: SyncSender<Vec<u8>>,
    /// Those in the queue, and the one being written.
    unwritten: Mutex<usize>,
    emptied: Condvar,
}

impl Queue {
    fn start() -> Self {
        let (lines, queued) = sync_channel(MAX_LINES);
        thread::spawn(|| QUEUE.write_out(queued));
        Self { lines, unwritten: Mutex::new(0), emptied: Condvar::new() }
    }

    pub(super) fn push(&self, line: Vec<u8>) {
        let mut unwritten = self.unwritten();
        match self.lines.try_send(line) {
            Ok(()) => *unwritten += 1,
            Err(_) => _ = DROPPED_LOG_LINES.inc(),
        }
    }

    /// Waits until every line is written, but not for long.
    pub(super) fn wait_until_empty(&self) {
        drop(self.emptied.wait_timeout_while(self.unwritten(), FLUSH_TIMEOUT, |unwritten| *unwritten > 0));
    }

    fn write_out(&self, queued: Receiver<Vec<u8>>) {
        let mut reported = 0;
        for line in queued {
            let (is_written, dropped) = (stderr().write_all(&line).is_ok(), DROPPED_LOG_LINES.get());
            if !is_written {
                DROPPED_LOG_LINES.inc();
            } else if dropped > reported && *self.unwritten() == 1 {
                tracing::warn!("dropped {} lines of the log, which standard error did not take", dropped - reported);
                reported = dropped;
            }
            let mut unwritten = self.unwritten();
            *unwritten -= 1;
            if *unwritten == 0 {
                self.emptied.notify_all();
            }
        }
    }

    fn unwritten(&self) -> MutexGuard<'_, usize> {
        self.unwritten.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Each write is one line of the log.
impl Write for &Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.push(line.to_vec());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
