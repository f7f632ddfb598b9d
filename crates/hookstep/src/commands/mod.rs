//! The commands.

pub(crate) mod serve;
