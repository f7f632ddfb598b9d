//! The scenarios: what each is called, where it runs, and what it is compared with.

use crate::target::Target;
use clap::ValueEnum;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Scenario {
    /// 100 organisations with a webhook each, and events of 1 KiB from 64 connections
    Many,
    /// `many`, with receivers that speak HTTPS
    Https,
    /// `many`, with an Idempotency-Key on every request
    Idempotent,
    /// `many`, while the feed is followed and the console is used
    Readers,
    /// `many`, in batches of 100 events
    Batch,
    /// `many`, through two servers on one PostgreSQL database
    TwoServers,
    /// `many`, while retention deletes as fast as events come
    Retention,
    /// `many`, over 9,000 organisations, so that each line gets an event only now and then
    Sparse,
    /// `many`, as signed requests from GitHub to a source of each organisation
    Sources,
    /// `many`, with a small transformation on every webhook
    Scripts,
    /// `latency`, with a small transformation on every webhook
    ScriptsLatency,
    /// `scripts-latency`, while the scripts of ten more organisations loop
    Loops,
    /// 10 organisations with 10 webhooks each
    Fanout,
    /// One webhook
    Single,
    /// One webhook with 64 requests in flight, and a receiver that takes 300 ms
    Parallel,
    /// One webhook in strict order with batches, and a receiver that takes 100 ms
    Batches,
    /// One webhook in order by object, with a million deliveries stuck behind one object
    Stuck,
    /// `many`, with events of 100 KiB
    Large,
    /// `many`, paced at 200 events a second
    Latency,
    /// `latency`, while a fifth of the receivers never answer
    Hang,
    /// `latency`, while 2,000 receivers of other organisations never answer
    #[value(name = "hang-2000")]
    Hang2000,
    /// `latency`, while another organisation publishes to 10 webhooks as fast as it can
    Flood,
    /// `latency`, while 64 connections flood another organisation's source with wrong signatures
    Forgeries,
    /// `latency`, while an organisation with 1,000 webhooks sends ten batches of 100 events at once
    Wide,
    /// `latency`, while an organisation has its events held against 1,000 filters
    Filters,
    /// `latency`, while an organisation's receivers hang on to every request that it can get
    Slots,
    /// `latency`, while an organisation sends events of 1 MiB to 1,000 receivers that never read them
    Bytes,
    /// `latency`, while an organisation has its events checked against a costly schema
    Schemas,
    /// With PostgreSQL 5 ms away: the round trips of a publish, of its delivery, and of a backlog beside publishers
    RoundTrips,
    /// With syncs that take 5 ms: the same, in syncs
    SlowDisk,
    /// The rate of `many` and the time of pages, with 500,000 and with 5 million events stored
    Data,
    /// 100,000 webhooks, half idle and half waiting to retry: the start, and the cost of resting
    Idle,
    /// Memory while a million deliveries pile up on a paused webhook, and while they drain
    Backlog,
    /// `latency`, while another organisation's million events are replayed, and then deleted with it
    Chores,
    /// `latency`, while one organisation recovers a million events
    Recovery,
    /// Bytes stored for an event of 1 KiB with its delivery
    Disk,
    /// `hookstep outbox` on the rows of one organisation, and on those of 100 in turn
    Outbox,
    /// `hookstep receive`, taking deliveries from 64 connections and printing them
    Inbox,
    /// The same, handing on to an HTTP application in order per object
    InboxHttp,
    /// The same, with 64 in flight to an application that takes 100 ms
    InboxSlow,
    /// `inbox status` and `inbox replay` on a million events
    InboxReplay,
}

impl Scenario {
    pub(crate) const BASIC: [Self; 5] = [Self::Many, Self::Fanout, Self::Single, Self::Latency, Self::Hang];

    /// The scenario that this one adds a difficulty to.
    pub(crate) fn plain_form(self) -> Option<Self> {
        match self {
            Self::Https | Self::Idempotent | Self::Readers | Self::Batch => Some(Self::Many),
            Self::TwoServers | Self::Retention | Self::Sparse | Self::Sources | Self::Scripts => Some(Self::Many),
            Self::Hang | Self::Hang2000 | Self::Flood | Self::Forgeries | Self::ScriptsLatency | Self::Loops => {
                Some(Self::Latency)
            }
            _ => None,
        }
    }

    pub(crate) fn runs_on(self, target: Target) -> bool {
        match target {
            Target::Relay => Self::BASIC.contains(&self) || matches!(self, Self::Batch | Self::Large),
            Target::Sqlite => !matches!(self, Self::TwoServers | Self::RoundTrips),
            Target::Postgres => {
                !matches!(self, Self::Inbox | Self::InboxHttp | Self::InboxSlow | Self::InboxReplay | Self::SlowDisk)
            }
            Target::Svix => Self::BASIC.contains(&self) || matches!(self, Self::Idempotent | Self::Large),
        }
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
