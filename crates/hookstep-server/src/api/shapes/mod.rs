//! The JSON of `/v1`: what requests hold, and what replies promise. No stored type is one, so each can change alone.

pub(crate) mod access;
pub(crate) mod catalog;
pub(crate) mod deliveries;
pub(crate) mod events;
pub(crate) mod optional;
pub(crate) mod page;
pub(crate) mod registration;
pub(crate) mod sources;
pub(crate) mod support;
pub(crate) mod webhooks;
