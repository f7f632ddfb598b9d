//! A store as a whole: opening it, checking it, and copying or moving it.

pub(crate) mod backup;
pub(crate) mod migrate;
pub(crate) mod open;
pub(crate) mod readiness;
pub(crate) mod upgrade;
