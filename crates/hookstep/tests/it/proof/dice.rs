//! The size and the chances of one run. The seed fixes what the test chooses, though not how processes are scheduled.

use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::StdRng};

pub struct Dice {
    pub kills: usize,
    pub random: StdRng,
}

impl Dice {
    /// A short run, unless this variable and `PROOF_SEED` ask for another.
    pub fn new(variable: &str, kills: u64) -> Self {
        let number = |name: &str, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
        Self { kills: number(variable, kills) as usize, random: StdRng::seed_from_u64(number("PROOF_SEED", 0)) }
    }

    /// Long enough to span several commits, or a start.
    pub fn moment(&mut self) -> Duration {
        Duration::from_millis(self.random.random_range(0..40))
    }
}
