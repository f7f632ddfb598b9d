//! What keeps one organisation from holding up another.

mod per_org;
mod pool;
mod round_robin;

pub use per_org::PerOrg;
pub use pool::{Pool, Share, SharedPool};
pub use round_robin::RoundRobin;
