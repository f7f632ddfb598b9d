//! Which rows may go now, so that the events about one object keep their order.

use super::row::{Head, Org, Standing, Text};
use hookstep_core::id::OrgRef;
use std::collections::HashMap;

const MAX_READY_ROWS: usize = 500;

/// An organisation goes by its id, by its slug, or by no name, and only the server knows which belong together.
fn may_be_the_same(one: &Org, other: &Org) -> bool {
    match (one, other) {
        (Some(OrgRef::Id(one) | OrgRef::Digits(one, _)), Some(OrgRef::Id(other) | OrgRef::Digits(other, _))) => {
            one == other
        }
        (Some(OrgRef::Slug(_)), Some(OrgRef::Slug(_))) => one == other,
        _ => true,
    }
}

/// For each object, the id of the first row about it that has stayed behind.
#[derive(Default)]
pub(super) struct Holds(HashMap<(Text, Text), HashMap<Org, i64>>);

impl Holds {
    pub(super) fn add(&mut self, head: &Head) {
        if let (Ok(org), (Some(_), Some(_))) = (&head.org, &head.object) {
            let first = self.0.entry(head.object.clone()).or_default().entry(org.clone()).or_insert(head.id);
            *first = head.id.min(*first);
        }
    }

    /// Whether this row has to wait. Later ones then wait for it in turn.
    pub(super) fn catch(&mut self, head: &Head) -> bool {
        let held = self.0.get(&head.object).zip(head.org.as_ref().ok());
        let is_held =
            held.is_some_and(|(orgs, org)| orgs.iter().any(|(other, id)| *id < head.id && may_be_the_same(org, other)));
        if is_held {
            self.add(head);
        }
        is_held
    }
}

/// The start of the table, sorted by what can be done about each row.
#[derive(Default)]
pub(super) struct Survey {
    pub ready: Vec<i64>,
    /// Refused for their data, and first in line for their objects.
    pub worth_retrying: Vec<i64>,
    /// The rows that were refused for their organisation's sake.
    pub shut_out: HashMap<Org, Vec<i64>>,
    holds: Holds,
}

impl Survey {
    pub(super) fn is_full(&self) -> bool {
        self.ready.len() >= MAX_READY_ROWS
    }

    /// Takes the rows in the order of their ids.
    pub(super) fn add(&mut self, head: &Head, must_wait: bool) {
        let is_held = self.holds.catch(head) || must_wait;
        match (Standing::of(head.error.as_deref()), &head.org) {
            (Standing::Published, _) => return,
            (Standing::Waiting, _) if !is_held => return self.ready.push(head.id),
            (Standing::DataRefused, _) if !is_held => self.worth_retrying.push(head.id),
            (Standing::OrgRefused, Ok(org)) => self.shut_out.entry(org.clone()).or_default().push(head.id),
            _ => {}
        }
        self.holds.add(head);
    }
}
