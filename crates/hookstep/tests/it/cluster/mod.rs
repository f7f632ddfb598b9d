//! Several servers on one PostgreSQL, and the commands that work with PostgreSQL. Each test starts its own.

mod connections;
mod failover;
mod failures;
mod leases;
mod migrating;
mod outbox;
mod scene;
mod sharing;
mod takeover;
mod tls;
