//! A limit on requests, or reads, at once. When it is reached, organisations take turns, however many lines each has.

use hookstep_core::id::OrgKey;
use parking_lot::Mutex;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use tokio::sync::oneshot;

pub(super) struct Turns(Mutex<Queue>);

struct Queue {
    free: usize,
    /// Each organisation that has lines waiting, once.
    round: VecDeque<OrgKey>,
    waiting: HashMap<OrgKey, VecDeque<oneshot::Sender<()>>>,
}

/// Leave to have one under way.
pub(super) struct Turn(Arc<Turns>);

impl Turns {
    pub(super) fn new(limit: usize) -> Self {
        Self(Mutex::new(Queue { free: limit, round: VecDeque::new(), waiting: HashMap::new() }))
    }

    /// `None` unless one is free, which none is while any line waits.
    pub(super) fn try_take(self: &Arc<Self>) -> Option<Turn> {
        let mut queue = self.0.lock();
        queue.free = queue.free.checked_sub(1)?;
        Some(Turn(self.clone()))
    }

    /// Must be awaited to its end: a turn that is handed to a dropped future is lost.
    pub(super) async fn take(self: &Arc<Self>, org: OrgKey) -> Turn {
        let wait = self.0.lock().join(org);
        if let Some(wait) = wait {
            let _ = wait.await;
        }
        Turn(self.clone())
    }
}

impl Queue {
    fn join(&mut self, org: OrgKey) -> Option<oneshot::Receiver<()>> {
        if self.free > 0 {
            self.free -= 1;
            return None;
        }
        let (call, wait) = oneshot::channel();
        let lines = self.waiting.entry(org).or_default();
        if lines.is_empty() {
            self.round.push_back(org);
        }
        lines.push_back(call);
        Some(wait)
    }

    fn next(&mut self) -> Option<oneshot::Sender<()>> {
        let org = self.round.pop_front()?;
        let lines = self.waiting.get_mut(&org)?;
        let call = lines.pop_front();
        if lines.is_empty() {
            self.waiting.remove(&org);
        } else {
            self.round.push_back(org);
        }
        call
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut queue = self.0.0.lock();
        match queue.next() {
            Some(call) => _ = call.send(()),
            None => queue.free += 1,
        }
    }
}
