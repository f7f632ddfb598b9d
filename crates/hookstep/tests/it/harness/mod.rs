//! What every test stands on: a [`Server`] process, an [`Api`] client, and a scripted [`Receiver`].

mod answer;
mod api;
mod authority;
mod caller;
mod clock;
mod database;
mod history;
mod inbox;
mod load;
mod postgres;
mod preload;
mod process;
mod proxy;
mod receiver;
mod relay;
mod reply;
mod server;
mod sql;
mod wait;
mod webhook;

pub use answer::{Answer, Gate};
pub use api::Api;
pub use authority::Authority;
pub use caller::Caller;
pub use clock::Clock;
pub use database::{Database, ENCRYPTION_KEY};
pub use history::{Attempt, Counts, History, Repeats};
pub use inbox::{Inbox, SECRET};
pub use load::Load;
pub use postgres::Postgres;
pub use preload::Preload;
pub use process::{Ended, Process, hookstep, hookstep_under};
pub use proxy::Proxy;
pub use receiver::{Received, Receiver};
pub use relay::Relay;
pub use reply::{Json, Reply, each};
pub use server::{OPERATOR_KEY, Server, Setup};
pub use wait::{eventually, in_time};
pub use webhook::Webhook;

/// A URL whose host cannot resolve. Its one label is too long for DNS, so no query leaves the machine.
pub fn unresolvable_url() -> String {
    format!("https://{}/hook", "n".repeat(70))
}
