//! The sending end: the HTTP API, the console, and the dispatcher that delivers what the store holds.
//!
//! The modules are layers, and each uses only those before it:
//!
//! `brand`, `limits`, `metrics`, `spans`, `egress`, `dispatch`, `background`, `ops`, `api`, `svix`, `console`, `service`
//!
//! This crate is internal to Hookstep, and its interface may change in any release.

mod api;
mod background;
mod brand;
mod console;
mod dispatch;
mod egress;
mod limits;
mod metrics;
mod ops;
mod service;
mod spans;
mod svix;

pub use background::mail::{Smtp, SmtpUrl};
pub use background::periods::Retention;
pub use brand::{Brand, Color, Logo};
pub use egress::transport::proxy::Proxy;
pub use metrics::DROPPED_LOG_LINES;
pub use ops::{WebhookDefaults, console_link, generate_key};
pub use service::{Service, StartError, config::Config};
pub use svix::starting_values as svix_starting_values;
