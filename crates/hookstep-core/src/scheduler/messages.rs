//! What passes between the scheduler and its driver.

use super::in_flight::Large;
use crate::event::Object;
use crate::id::{OrgKey, WebhookKey};
use crate::line::{Chore, Kind, LineState, Waits};
use crate::options::Options;
use crate::time::Timestamp;
use std::{sync::Arc, time::Duration};

/// Names the driver's own types, which the scheduler holds and hands back.
pub trait Driver {
    type Delivery: Queued;
    /// Where and how a webhook's requests are made.
    type Target: AsRef<Options>;
    /// What is to be recorded of a request.
    type Report;
}

/// All that the scheduler knows of a delivery.
pub trait Queued: Clone {
    fn position(&self) -> i64;
    fn object(&self) -> Option<&Object>;
    /// Of its event, on the wall clock.
    fn created_at(&self) -> Timestamp;
    /// Roughly what it takes in memory.
    fn size_bytes(&self) -> usize;
    /// False if its event is so small that the limit on requests bounds those well enough.
    fn is_large(&self) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub struct Now {
    /// On a clock that nobody can set, and that every wait goes by. Its readings mean nothing outside the process.
    pub steady: Timestamp,
    /// Only tells what is left of a wait that comes from the store.
    pub wall: Timestamp,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// At once. Of this and the next three, no organisation gets the last.
    pub requests: usize,
    pub reads: usize,
    /// Of large events and batches.
    pub bytes_in_flight: usize,
    pub cache_bytes: usize,
    /// What one line may hold of the deliveries that are to go next.
    pub line_cache_bytes: usize,
    /// Lines that are kept ready for a while after their last request.
    pub warm_lines: usize,
}

/// What the driver is to do. Each names the input that must follow it.
#[expect(clippy::large_enum_variant, reason = "the large one is the commonest")]
pub enum Effect<D: Driver> {
    /// Read a line, and then call `read`.
    Read(Query),
    /// Make the request, and then call `answered` or `not_sent`.
    Send(Request<D>),
    /// Commit an outcome, and then call `recorded`.
    Record { ticket: Ticket, report: D::Report, haste: Haste },
    /// Do a chore, and then call `tended`.
    Tend(Errand),
    /// Stop the line at a row that cannot be read, unless it has changed since `revision`, and then call `paused`.
    PauseAtDamage { org: OrgKey, webhook: WebhookKey, revision: i64, row: String },
    /// Let go of whatever was kept for the line's next request. Nothing follows.
    Release(WebhookKey),
}

/// How soon an outcome is to be committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Haste {
    Now,
    /// Or else write it down where it survives a crash of the process, call `noted`, and commit it soon.
    NowOrNote,
    /// Nothing waits for it.
    Soon,
    After(Duration),
}

/// Asks for a line's [`Work`].
#[derive(Clone, Copy, Debug)]
pub struct Query {
    pub org: OrgKey,
    pub webhook: WebhookKey,
    /// The position after which deliveries are wanted.
    pub after: i64,
    /// The first is wanted whatever its size.
    pub max_bytes: usize,
    /// If the line still has this version, no deliveries are wanted.
    pub cached_at: Option<i64>,
    /// Only the delivery to probe with is wanted: the newest that is ready and untried, or else the one due longest.
    pub is_probe: bool,
}

/// A chore, and the line that needs it.
#[derive(Clone, Copy, Debug)]
pub struct Errand {
    pub org: OrgKey,
    pub webhook: WebhookKey,
    pub chore: Chore,
    /// The stored waits that the scheduler went by.
    pub seen: Waits,
}

pub struct Request<D: Driver> {
    pub ticket: Ticket,
    pub delivery: D::Delivery,
    /// The others of a batch.
    pub rest: Vec<D::Delivery>,
    pub target: Arc<D::Target>,
    pub kind: Kind,
    /// As it stood at the start.
    pub state: LineState,
    /// Of the lease under which it starts.
    pub epoch: i64,
    /// The lease was judged at this moment, so the request's timeout must count from here.
    pub at: Now,
}

/// Stands for a request, from its start until its outcome is committed.
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    pub(super) org: OrgKey,
    pub(super) webhook: WebhookKey,
    pub(super) position: i64,
    pub(super) large: Option<Large>,
    /// Whether the line can go on afterwards with what it has read ahead.
    pub(super) keeps_cache: bool,
}

/// One snapshot of a line.
pub struct Work<Delivery, Target> {
    pub state: LineState,
    pub target: Target,
    /// The oldest redelivery that was asked for.
    pub redelivery: Option<Delivery>,
    /// Unless a redelivery goes before them: the first that are pending, or those of the next batch. Without strict
    /// order, the parked ones that are ready and then the queued ones that no parked one blocks.
    pub deliveries: Vec<Delivery>,
    pub reach: Reach,
}

/// What a read has seen beyond its deliveries.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// Without strict order, the last position that it has looked at.
    pub through: i64,
    /// Whether it has left out a queued delivery, because a parked one blocks it.
    pub has_blocked: bool,
    /// How many deliveries would fill the batch, if they are like these.
    pub full_at: usize,
}

/// How an [`Effect::Read`] ended.
#[expect(clippy::large_enum_variant, reason = "nearly every one is the large one")]
pub enum Read<D: Driver> {
    Found(Work<D::Delivery, D::Target>),
    Deleted,
    /// Other lines have just been given large events, and the room for this one's must be judged again.
    Postponed,
    /// The first delivery, or the webhook itself, is in this row and cannot be read.
    Damaged(String),
    Failed,
}

/// How an [`Effect::Tend`] ended.
pub enum Tended {
    Done(Box<LineState>),
    Deleted,
    /// This row cannot be read.
    Damaged(String),
    Failed,
}

/// How an [`Effect::Record`] ended.
pub enum Commit<Report> {
    Done,
    /// Another server has taken the line over.
    Fenced,
    /// The line has stopped at damage instead.
    Dropped,
    /// It may have succeeded unheard.
    Failed(Report),
}
