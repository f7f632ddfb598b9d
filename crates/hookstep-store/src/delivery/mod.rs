//! Getting a webhook's deliveries to it: what is to be sent, what an admin can mend, and what admins are told.

pub(crate) mod extent;
pub(crate) mod history;
pub(crate) mod mail;
pub(crate) mod recovery;
pub(crate) mod repair;
pub(crate) mod replay;
pub(crate) mod stuck;
pub(crate) mod verdicts;
pub(crate) mod work;
