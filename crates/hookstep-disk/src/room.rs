//! The reserve. Deleting needs room too, so a database that filled its volume could never empty it again.

use std::{fmt, fs::File, io, time::Duration};

const MIB: u64 = 1 << 20;
/// A small volume has a quarter of its size instead.
const RESERVE_BYTES: u64 = 64 * MIB;
/// With this much left, measuring once in a while is enough.
const AMPLE_BYTES: u64 = 2048 * MIB;
const AMPLE_FOR: Duration = Duration::from_secs(1);

/// What is free on a database's volume. The first half of the reserve is for finishing the work on events that were
/// taken, and the second for deleting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    free_bytes: u64,
    reserve_bytes: u64,
}

impl Room {
    /// For a database whose volume cannot be seen from here.
    pub const UNKNOWN: Self = Self { free_bytes: u64::MAX, reserve_bytes: RESERVE_BYTES };

    /// A log of the usual length is used over and over, so it counts as free: emptying it makes no room for events.
    pub(crate) fn measure(file: &File, promised_bytes: u64, log_bytes: u64) -> io::Result<Self> {
        let volume = nix::sys::statvfs::fstatvfs(file)?;
        let bytes = |blocks| (u128::from(blocks) * u128::from(volume.fragment_size())).try_into().unwrap_or(u64::MAX);
        // Some file systems give no figures.
        if volume.blocks() == 0 {
            return Ok(Self::UNKNOWN);
        }
        let reserve_bytes = RESERVE_BYTES.min(bytes(volume.blocks()) / 4);
        let free_bytes = bytes(volume.blocks_available()).saturating_add(log_bytes.min(reserve_bytes / 4));
        Ok(Self { free_bytes: free_bytes.saturating_sub(promised_bytes), reserve_bytes })
    }

    pub(crate) fn holds_for(self, time: Duration) -> bool {
        self.free_bytes >= AMPLE_BYTES && time < AMPLE_FOR
    }

    /// The length at which the log is moved into the database.
    pub(crate) fn log_bytes(self) -> u64 {
        self.reserve_bytes / 4
    }

    /// Whether only the reserve is left.
    pub fn is_short(self) -> bool {
        self.free_bytes < self.reserve_bytes
    }

    /// Whether new events of this size may be stored. For a while they are in both the log and the database.
    pub fn admits(self, bytes: usize) -> bool {
        !self.is_short() && self.free_bytes.saturating_sub(2 * bytes as u64) >= self.reserve_bytes / 2
    }

    /// Whether all but deleting must wait.
    pub fn is_exhausted(self) -> bool {
        self.free_bytes < self.reserve_bytes / 2
    }
}

impl fmt::Display for Room {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [free, reserve] = [self.free_bytes, self.reserve_bytes].map(|bytes| bytes as f64 / MIB as f64);
        write!(f, "the disk is nearly full: {free:.1} MiB are free, and {reserve:.1} MiB are kept in reserve")
    }
}
