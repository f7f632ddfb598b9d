//! What happened, as publishers, admins, the receiver and an operator could see it.

use hookstep_core::line::{Notice, Outcome, Revival, Status};
use hookstep_core::time::Timestamp;
use std::time::Duration;

/// Each entry with the true time since the start.
pub(crate) type History = Vec<(Duration, Entry)>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Entry {
    Published {
        position: i64,
        object: Option<u8>,
    },
    Admin {
        action: Action,
        is_accepted: bool,
    },
    Sent(Request),
    /// The sender has the answer, or has given up on it.
    Answered {
        request: usize,
        outcome: Outcome,
    },
    /// A success is written down where it survives a crash.
    Noted {
        request: usize,
    },
    /// With the webhook's count of failures afterwards.
    Recorded {
        request: usize,
        clock: Timestamp,
        failures: u32,
        notices: Vec<Notice>,
    },
    Fenced {
        request: usize,
    },
    /// The webhook after a commit.
    Shown {
        status: Status,
        pending: i64,
        head: i64,
    },
    Trouble {
        server: usize,
        trouble: Trouble,
    },
    /// All has long been well.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Action {
    Pause,
    Resume(Revival),
    Skip(i64),
    SkipThrough(i64),
    ExpireThrough(i64),
    Redeliver(i64),
    ChangeUrl,
    SetMaxInFlight(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Request {
    pub id: usize,
    pub server: usize,
    pub position: i64,
    pub object: Option<u8>,
    pub attempt: u32,
    pub is_redelivery: bool,
    /// URLs are numbered.
    pub url: u32,
}

/// Each duration is how long the trouble lasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Trouble {
    Crash(Duration),
    Freeze(Duration),
    /// The server cannot reach the store.
    CutOff(Duration),
    /// A commit failed, or seemed to.
    FailedCommit,
    /// The server gives up its lease, as when another joins.
    Handover,
    /// The wall clock is now so many seconds ahead of true time.
    ClockStep(i64),
}

/// How many different results [`Entry::topic`] has.
pub(crate) const TOPICS: usize = 15;

impl Entry {
    /// What the entry counts as in the totals.
    pub(crate) fn topic(&self) -> Option<&'static str> {
        Some(match self {
            Self::Published { .. } => "deliveries",
            Self::Admin { .. } => "admins' actions",
            Self::Sent(_) => "attempts",
            Self::Answered { outcome: Outcome::Failed(_), .. } => "failed attempts",
            Self::Recorded { notices, .. } if notices.contains(&Notice::Paused) => "pauses for failures",
            Self::Recorded { notices, .. } if notices.contains(&Notice::Disabled) => "disablings",
            Self::Recorded { notices, .. } if notices.contains(&Notice::Recovered) => "recoveries",
            Self::Noted { .. } => "successes noted",
            Self::Fenced { .. } => "outcomes fenced",
            Self::Trouble { trouble, .. } => match trouble {
                Trouble::Crash(_) => "crashes",
                Trouble::Freeze(_) => "freezes",
                Trouble::CutOff(_) => "outages of the store",
                Trouble::FailedCommit => "failed commits",
                Trouble::Handover => "handovers",
                Trouble::ClockStep(_) => "clock steps",
            },
            _ => return None,
        })
    }
}

pub(crate) fn trace(entries: &[(Duration, Entry)]) -> String {
    let describe = |entry: &Entry| match entry {
        Entry::Sent(Request { id, server, position, object, attempt, is_redelivery, url }) => {
            let verb = if *is_redelivery { "redelivers" } else { "sends" };
            let about = object.map(|object| format!(" about object {object}")).unwrap_or_default();
            format!("#{id} server {server} {verb} {position}{about} to URL {url}, attempt {attempt}")
        }
        Entry::Answered { request, outcome } => format!("#{request} {outcome:?}"),
        Entry::Recorded { request, clock, failures, notices } => {
            format!("#{request} is recorded at {clock}: {failures} failures in a row, notices {notices:?}")
        }
        Entry::Fenced { request } => format!("#{request} is fenced"),
        other => format!("{other:?}"),
    };
    entries.iter().map(|(at, entry)| format!("{:>12.3} s  {}\n", at.as_secs_f64(), describe(entry))).collect()
}
