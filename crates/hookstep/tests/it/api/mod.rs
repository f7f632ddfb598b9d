//! The HTTP API and `hookstep serve`, one topic a file.

mod batches;
mod bodies;
mod catalog;
mod console_forms;
mod console_links;
mod encryption;
mod feed;
mod feed_following;
mod first_start;
mod flags;
mod idempotency;
mod keys;
mod limits;
mod openapi;
mod orgs;
mod paging;
mod permissions;
mod problems;
mod publishing;
mod retention;
mod schema_dialects;
mod schemas;
mod shutdown;
mod tenants;
mod tour;
mod webhooks;
