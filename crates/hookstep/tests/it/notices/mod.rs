//! Mail to admins when a webhook fails, is paused, is disabled or recovers.

mod follow_ups;
mod letters;
mod mail_server;
mod scene;
mod securing;
mod sending;
mod waits;

pub use mail_server::MailServer;
pub use scene::{ADA, SENDER};
