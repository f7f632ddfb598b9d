//! Work that no request waits for.

pub(crate) mod mail;
pub(crate) mod notices;
pub(crate) mod periods;
pub(crate) mod replay;
pub(crate) mod retention;
pub(crate) mod upgrade;
pub(crate) mod watch;
