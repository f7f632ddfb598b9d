//! Looking names up with the system's resolver, so that all that an operator has set up for it holds.
//!
//! It blocks, and no timeout gets its thread back. So each lookup has a thread of its own and none waits for another,
//! requests for one name share a lookup, and no organisation gets the last of them.

use crate::egress::failure::Failure;
use hookstep_core::destination::Destination;
use hookstep_core::fairness::SharedPool;
use hookstep_core::id::OrgKey;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::{io, thread};
use tokio::sync::SetOnce;

const LEAST_LOOKUPS: usize = 64;
const STACK_BYTES: usize = 512 << 10;

type Lookup = SetOnce<io::Result<Vec<SocketAddr>>>;
type Name = (OrgKey, String, u16);

pub(super) struct Resolver {
    threads: SharedPool,
    under_way: Arc<Mutex<HashMap<Name, Arc<Lookup>>>>,
}

impl Resolver {
    pub(super) fn new(max_lookups: usize) -> Self {
        Self { threads: SharedPool::new(max_lookups.max(LEAST_LOOKUPS)), under_way: Arc::default() }
    }

    pub(super) async fn look_up(&self, org: OrgKey, url: &Destination) -> Result<Vec<SocketAddr>, Failure> {
        if let Ok(address) = url.host().parse::<IpAddr>() {
            return Ok(vec![(address, url.port()).into()]);
        }
        let lookup = self.join((org, url.host().to_owned(), url.port()))?;
        lookup.wait().await.as_ref().cloned().map_err(|error| Failure::dns(url, error))
    }

    fn join(&self, name: Name) -> Result<Arc<Lookup>, Failure> {
        let mut under_way = self.under_way.lock();
        if let Some(lookup) = under_way.get(&name) {
            return Ok(lookup.clone());
        }
        let share = self.threads.take(name.0, 1).ok_or_else(|| Failure::local("too many name lookups hang"))?;
        let lookup = Arc::<Lookup>::default();
        let (result, all, key) = (lookup.clone(), self.under_way.clone(), name.clone());
        let work = move || {
            let found = (key.1.as_str(), key.2).to_socket_addrs().map(Vec::from_iter);
            all.lock().remove(&key);
            drop((result.set(found), share));
        };
        thread::Builder::new().name("lookup".into()).stack_size(STACK_BYTES).spawn(work).map_err(Failure::local)?;
        under_way.insert(name, lookup.clone());
        Ok(lookup)
    }
}
