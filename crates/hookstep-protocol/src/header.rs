//! The names of a delivery's headers, in lower case.
//!
//! Only [`ID`], [`TIMESTAMP`] and the body are signed. Take what must be trusted from those.

/// The event's id: the same on every attempt and for every webhook. A batch has an id of its own.
pub const ID: &str = "webhook-id";

/// When this attempt was sent, in Unix seconds.
pub const TIMESTAMP: &str = "webhook-timestamp";

/// The Standard Webhooks signatures; see [`Signatures::standard`](crate::Signatures::standard).
pub const SIGNATURE: &str = "webhook-signature";

/// How many events a batch holds. Only a batch has it, and then the body is `{"events":[…]}`.
pub const BATCH_SIZE: &str = "webhook-batch-size";

/// `true` on a test whose body has no member that says so.
pub const TEST: &str = "webhook-test";

/// The signatures in Stripe's format; see [`Signatures::kb`](crate::Signatures::kb).
pub const KB_SIGNATURE: &str = "x-kb-signature";

/// The event's id again, for receivers that read the `X-KB-` headers.
pub const KB_EVENT_ID: &str = "x-kb-event-id";

/// The event's type, such as `card.verified`.
pub const KB_EVENT: &str = "x-kb-event";

/// The delivery's id: a number below 2^53 that is the same on every attempt, and 0 for a test.
pub const KB_DELIVERY: &str = "x-kb-delivery";

/// The number of this attempt, from 1.
pub const KB_ATTEMPT: &str = "x-kb-attempt";

/// The body's `sequence`, which needs 64 bits. It is 0 for a test, and may be 0 or repeat for a replayed event.
pub const KB_SEQUENCE: &str = "x-kb-sequence";
