//! A process for each organisation whose scripts are at work. None serves a second organisation.

use super::ScriptFault;
use super::process::Process;
use crate::egress::failure::LocalFault;
use hookstep_core::id::OrgKey;
use hookstep_sandbox::MAX_CPU;
use hookstep_sandbox::wire::{Job, Verdict};
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use std::os::unix::process::ExitStatusExt;
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout};

const MAX_PROCESSES: usize = 256;
const LONGEST_IDLE: Duration = Duration::from_secs(30);
const LOOK_FOR_ROOM_EVERY: Duration = Duration::from_millis(5);
/// The kernel limits a run's CPU time, so only a machine that is starved takes this long.
const LONGEST_RUN: Duration = Duration::from_secs(10);

/// An organisation's runs take turns at it.
type Slot = tokio::sync::Mutex<Option<Process>>;

pub(super) struct Pool {
    slots: Mutex<HashMap<OrgKey, Arc<Slot>>>,
    room: Arc<Semaphore>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { slots: Mutex::default(), room: Arc::new(Semaphore::new(MAX_PROCESSES)) }
    }
}

impl Pool {
    /// Waits for its turn no longer than `patience`.
    pub(super) async fn run(
        &self,
        org: OrgKey,
        job: Job<'_>,
        patience: Duration,
    ) -> Result<Result<(Verdict, String), ScriptFault>, LocalFault> {
        let slot = self.slots.lock().entry(org).or_default().clone();
        let mut turn = timeout(patience, slot.lock())
            .await
            .map_err(|_| LocalFault::new("an organisation's transformations wait for each other"))?;
        let job = job.frame().map_err(LocalFault::new)?;
        timeout(LONGEST_RUN, self.ask(&mut turn, &job))
            .await
            .map_err(|_| LocalFault::new("a transformation got no time to run"))?
    }

    /// The process is out of its slot meanwhile, so it ends if the run is given up.
    async fn ask(
        &self,
        slot: &mut Option<Process>,
        job: &[u8],
    ) -> Result<Result<(Verdict, String), ScriptFault>, LocalFault> {
        loop {
            let is_fresh = slot.is_none();
            let mut process = match slot.take() {
                Some(process) => process,
                None => Process::start(self.make_room().await)
                    .map_err(|cause| LocalFault::new(format_args!("no sandbox starts: {cause}")))?,
            };
            if let Ok((answer, body)) = process.ask(job).await {
                *slot = Some(process).filter(|_| !answer.is_last);
                return Ok(Ok((answer.verdict, body)));
            }
            let status = process.end().await.map_err(LocalFault::new)?;
            if status.signal() == Some(Signal::SIGPROF as i32) {
                return Ok(Err(ScriptFault::new(format_args!("it needs more than {MAX_CPU:?} of CPU time"))));
            }
            // One that had run before may have died of something else, so only a fresh one convicts the script.
            if is_fresh {
                return Ok(Err(ScriptFault::new(format_args!("its process ended with {status}"))));
            }
        }
    }

    /// Ends the process that has been idle longest, if there is no other way.
    async fn make_room(&self) -> OwnedSemaphorePermit {
        loop {
            if let Ok(room) = self.room.clone().try_acquire_owned() {
                return room;
            }
            if self.take_the_idlest().is_none() {
                sleep(LOOK_FOR_ROOM_EVERY).await;
            }
        }
    }

    fn take_the_idlest(&self) -> Option<Process> {
        let slots = self.slots.lock();
        let idle = slots.values().filter_map(|slot| slot.try_lock().ok().filter(|process| process.is_some()));
        idle.min_by_key(|slot| slot.as_ref().map(|process| process.used_at))?.take()
    }

    /// Ends those that nobody has needed for long.
    pub(super) fn sweep(&self, now: Instant) {
        let is_wanted =
            |process: &Option<Process>| process.as_ref().is_some_and(|process| now < process.used_at + LONGEST_IDLE);
        self.slots.lock().retain(|_, slot| Arc::get_mut(slot).is_none_or(|unused| is_wanted(unused.get_mut())));
    }
}
