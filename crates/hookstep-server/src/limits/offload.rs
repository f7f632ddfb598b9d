//! Work that keeps a core busy for long. The runtime's threads go on without it, and each organisation gets half the
//! cores for it at most.

use hookstep_core::fairness::PerOrg;
use hookstep_core::id::OrgKey;
use std::thread::available_parallelism;
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

/// Parsing or signing less than this takes no longer than moving to another thread is worth.
const LIGHT_BYTES: usize = 128 << 10;

pub(crate) struct Offload {
    cores: PerOrg<Semaphore>,
    for_each: usize,
}

impl Default for Offload {
    fn default() -> Self {
        Self { cores: PerOrg::default(), for_each: available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)) }
    }
}

impl Offload {
    pub(crate) async fn run<T>(&self, org: OrgKey, work: impl FnOnce() -> T) -> T {
        self.run_on(org, async {}, |()| work()).await
    }

    /// For work on much that must first be loaded. Those who wait for their turn hold none of it.
    pub(crate) async fn run_on<I, T>(
        &self,
        org: OrgKey,
        load: impl Future<Output = I>,
        work: impl FnOnce(I) -> T,
    ) -> T {
        let cores = self.cores.get_or(org, || Semaphore::new(self.for_each));
        let _core = cores.acquire().await;
        let input = load.await;
        block_in_place(|| work(input))
    }

    /// For work that goes through so many bytes a few times.
    pub(crate) async fn run_if_large<T>(&self, org: OrgKey, bytes: usize, work: impl FnOnce() -> T) -> T {
        if bytes <= LIGHT_BYTES { work() } else { self.run(org, work).await }
    }
}
