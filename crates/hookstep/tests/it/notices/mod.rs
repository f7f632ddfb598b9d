//! Mail to admins when a webhook fails, is paused, is disabled or recovers.

mod letters;
mod mail_server;
mod scene;
mod sending;
