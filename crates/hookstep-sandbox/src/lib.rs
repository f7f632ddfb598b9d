//! The process in which one organisation's transformations run.
//!
//! It is started with no environment and two pipes. Before it reads a script it gives up every system call that could
//! reach anything else, so a flaw in the JavaScript engine leads no further than that organisation's own events.
//!
//! This crate is internal to Hookstep, and its interface may change in any release.

#[cfg(target_os = "linux")]
mod confinement;
mod engine;
pub mod wire;

#[cfg(not(target_os = "linux"))]
mod confinement {
    pub(crate) enum Confinement {}

    impl Confinement {
        pub(crate) fn enter() -> Result<Self, Box<dyn std::error::Error>> {
            Err("it needs Linux".into())
        }

        pub(crate) fn allow(&mut self, _: std::time::Duration) -> std::io::Result<()> {
            match *self {}
        }

        pub(crate) fn is_bloated(&self) -> bool {
            match *self {}
        }
    }
}

use confinement::Confinement;
use engine::Engine;
use std::io::{self, Write};
use std::time::Duration;
use wire::{Answer, Job, Verdict};

/// The one argument with which the binary is this process.
pub const ARGUMENT: &str = "sandbox";

/// Past this, the kernel ends the process with `SIGPROF`.
pub const MAX_CPU: Duration = Duration::from_millis(100);
pub const MAX_MEMORY_BYTES: usize = 32 << 20;
pub const MAX_BODY_BYTES: usize = 2 << 20;

/// Far fewer than the engine manages.
const BYTES_READ_IN_MAX_CPU: f64 = 131_072.0;

/// Answers jobs from standard input until that ends, or until the process had better be replaced.
pub fn serve() -> io::Result<()> {
    let (mut input, mut output, mut engine) = (io::stdin().lock(), wire::unbuffered_output()?, Engine::default());
    let mut confinement = Confinement::enter();
    loop {
        let (head, body) = wire::read(&mut input)?;
        let (verdict, body) = match &mut confinement {
            Ok(confinement) => {
                let job = Job::read(&head, &body)?;
                // Reading the event is not the script's doing, so it has an allowance of its own.
                confinement.allow(MAX_CPU + MAX_CPU.mul_f64(job.event.len() as f64 / BYTES_READ_IN_MAX_CPU))?;
                let result = engine.run(&job, &mut || confinement.allow(MAX_CPU));
                confinement.allow(Duration::ZERO).map(|()| result)?
            }
            Err(cause) => (Verdict::Unconfined(cause.to_string()), String::new()),
        };
        let is_last = confinement.as_ref().is_ok_and(Confinement::is_bloated);
        output.write_all(&wire::frame(&serde_json::to_vec(&Answer { verdict, is_last })?, body.as_bytes())?)?;
        if is_last {
            return Ok(());
        }
    }
}
