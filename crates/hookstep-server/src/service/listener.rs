//! Passes each committed change to the part that must know of it, whichever server made it.

use crate::dispatch::Dispatcher;
use crate::metrics::Metrics;
use crate::ops::{Arrivals, Directory, Schemas};
use hookstep_core::line::Notice;
use hookstep_store::{Change, Reported};
use std::collections::HashMap;
use std::sync::Arc;

const FEW_LINES: usize = 128;

pub(super) struct Listener {
    pub dispatcher: Arc<Dispatcher>,
    pub directory: Arc<Directory>,
    pub schemas: Arc<Schemas>,
    pub arrivals: Arc<Arrivals>,
    pub metrics: Arc<Metrics>,
}

impl Listener {
    pub(super) fn hear(&self, changes: Vec<Change>) {
        let mut lines = Vec::new();
        for change in changes {
            match change {
                Change::Line(state, joined) => lines.push((state, joined)),
                Change::LineDeleted(webhook) => self.dispatcher.tell(|lines, now| lines.deleted(webhook, now)),
                Change::Published(org) => self.arrivals.announce(org),
                Change::Reported(reported) => self.report(&reported),
                Change::NewOrg => self.directory.forget_implied_org(),
                Change::Access => self.directory.forget(),
                Change::Catalog => self.schemas.forget(),
            }
        }
        // Requests set out in this order, and one for a lone line must not queue behind another organisation's thousand.
        if lines.len() > FEW_LINES {
            let mut counts = HashMap::<_, usize>::new();
            lines.iter().for_each(|(state, _)| *counts.entry(state.org).or_default() += 1);
            lines.sort_by_cached_key(|(state, _)| counts.get(&state.org).copied());
        }
        self.dispatcher.tell(|scheduler, now| {
            lines.into_iter().for_each(|(state, joined)| scheduler.committed(state, joined, now));
        });
    }

    /// Forgets whatever a change that was not heard of might have made untrue.
    pub(super) fn missed_changes(&self) {
        self.directory.forget();
        self.schemas.forget();
        self.arrivals.announce_all();
    }

    fn report(&self, Reported { notice, webhook, org, org_name, last_error, count }: &Reported) {
        self.metrics.notices_of(*notice).inc();
        let (org, event_type) = (org.0, notice.event_type());
        match notice {
            Notice::Recovered => tracing::info!(%webhook, org, org_name, "{event_type}"),
            _ => tracing::warn!(%webhook, org, org_name, last_error, count, "{event_type}"),
        }
    }
}
