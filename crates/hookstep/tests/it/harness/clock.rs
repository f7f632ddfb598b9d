//! A wall clock that a test sets, for the processes that have `clock.c` preloaded.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::{Preload, Setup};

pub struct Clock {
    preload: Preload,
    shift: File,
}

impl Clock {
    pub const HOUR: i64 = 60 * 60;
    pub const DAY: i64 = 24 * Self::HOUR;

    /// One that is right.
    pub fn new() -> Self {
        let preload = Preload::build("harness/clock.c");
        let clock = Self { shift: File::create(preload.file("shift")).unwrap(), preload };
        clock.shift(0);
        clock
    }

    /// Sets it so many seconds ahead of the true time, at once also for processes that are running.
    pub fn shift(&self, seconds: i64) {
        self.shift.write_all_at(&seconds.to_ne_bytes(), 0).unwrap();
    }

    pub fn variables(&self) -> [(&'static str, String); 3] {
        self.preload.variables()
    }
}

impl Setup {
    pub fn on_clock(self, clock: &Clock) -> Self {
        clock.variables().into_iter().fold(self, |setup, (name, value)| setup.variable(name, value))
    }
}
