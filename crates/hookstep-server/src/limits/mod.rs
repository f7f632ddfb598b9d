//! Bounds on what callers can make the server hold.

pub(crate) mod budget;
pub(crate) mod offload;
pub(crate) mod publish_rate;
pub(crate) mod quota;
