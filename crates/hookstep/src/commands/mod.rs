//! The commands.

pub(crate) mod backup;
pub(crate) mod completions;
pub(crate) mod inbox;
pub(crate) mod listen;
pub(crate) mod migrate;
pub(crate) mod operator_key;
pub(crate) mod outbox;
pub(crate) mod publish;
pub(crate) mod receive;
pub(crate) mod restore;
pub(crate) mod serve;
pub(crate) mod sign;
pub(crate) mod verify;
pub(crate) mod webhooks;
