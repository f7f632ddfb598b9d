//! What happened, as publishers, admins, the receiver and an operator could see it.

use hookstep_core::line::{Notice, Outcome, Revival, Status};
use hookstep_core::options::Ordering;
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
        /// `None` if it was refused.
        revived: Option<Vec<i64>>,
    },
    /// A server has read or done a chore on its way to the next request, which may take many such steps.
    Worked,
    /// The webhook is paused, since no probe has succeeded.
    GaveUp,
    /// A paused webhook is to try a delivery.
    TryAsked {
        position: i64,
    },
    /// By itself.
    Resumed {
        revived: Vec<i64>,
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
        oldest: i64,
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
    Configure(Settings),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Settings {
    pub ordering: Ordering,
    pub max_in_flight: usize,
    /// Its events and its wait, at most.
    pub batch: Option<(usize, Duration)>,
    pub auto_resume: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Request {
    pub id: usize,
    pub server: usize,
    /// The object and the attempt are the first one's.
    pub positions: Vec<i64>,
    pub is_probe: bool,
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
pub(crate) const TOPICS: usize = 21;

impl Entry {
    /// What the entry counts as in the totals.
    pub(crate) fn topic(&self) -> Option<&'static str> {
        Some(match self {
            Self::Published { .. } => "deliveries",
            Self::Admin { action: Action::Configure(_), .. } => "changes of ordering or batches",
            Self::Admin { .. } => "admins' actions",
            Self::GaveUp => "pauses after probing",
            Self::TryAsked { .. } => "tries while paused",
            Self::Resumed { .. } => "resumes by themselves",
            Self::Sent(Request { is_probe: true, .. }) => "probes",
            Self::Sent(Request { positions, .. }) if positions.len() > 1 => "batches",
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
        Entry::Sent(Request { id, server, positions, object, attempt, is_redelivery, is_probe, url }) => {
            let verb = if *is_redelivery {
                "redelivers"
            } else if *is_probe {
                "probes with"
            } else {
                "sends"
            };
            let about = object.map(|object| format!(" about object {object}")).unwrap_or_default();
            format!("#{id} server {server} {verb} {positions:?}{about} to URL {url}, attempt {attempt}")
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
