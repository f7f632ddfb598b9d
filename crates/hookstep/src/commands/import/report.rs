//! What an import made, changed and could not take.

use super::client::{Failure, Result};
use crate::output;
use crate::remote::reply::text;
use serde_json::{Map, Value};
use std::cell::RefCell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    EventType,
    Application,
    Endpoint,
}

const KINDS: [(Kind, &str); 3] =
    [(Kind::EventType, "event type"), (Kind::Application, "application"), (Kind::Endpoint, "endpoint")];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Made,
    Changed,
    Unchanged,
    LeftOut,
}

struct Row {
    kind: Kind,
    name: String,
    outcome: Outcome,
    detail: String,
}

#[derive(Default)]
pub(super) struct Report(RefCell<Vec<Row>>);

/// One item's part of a report.
pub(super) struct Entry<'a> {
    report: &'a Report,
    kind: Kind,
    name: String,
}

impl Report {
    pub(super) fn about(&self, kind: Kind, names: &[&Value]) -> Entry<'_> {
        Entry { report: self, kind, name: Vec::from_iter(names.iter().map(|name| text(name))).join(" ") }
    }

    /// Returns how much was left out.
    pub(super) fn print(&self, is_dry_run: bool) -> anyhow::Result<usize> {
        let rows = self.0.borrow();
        let with = |outcome| rows.iter().filter(move |row| row.outcome == outcome);
        let told = [(Outcome::Made, "made"), (Outcome::Changed, "changed"), (Outcome::LeftOut, "left out")];
        let mut details = told
            .into_iter()
            .flat_map(|(outcome, word)| with(outcome).map(move |row| (word, row)))
            .map(|(word, row)| [word, KINDS[row.kind as usize].1, &row.name, &row.detail].map(str::to_owned))
            .peekable();
        if details.peek().is_some() {
            output::table(["RESULT", "KIND", "NAME", "DETAIL"], details)?;
            output::line("")?;
        }
        let totals = KINDS.into_iter().map(|(kind, name)| {
            let count = |outcome| with(outcome).filter(|row| row.kind == kind).count().to_string();
            [
                format!("{name}s"),
                count(Outcome::Made),
                count(Outcome::Changed),
                count(Outcome::Unchanged),
                count(Outcome::LeftOut),
            ]
        });
        output::table(["", "MADE", "CHANGED", "UNCHANGED", "LEFT OUT"], totals)?;
        if is_dry_run {
            output::line("\nThis was a dry run, and nothing was changed.")?;
        }
        Ok(with(Outcome::LeftOut).count())
    }
}

impl Entry<'_> {
    pub(super) fn made(&self, detail: &str) {
        self.add(Outcome::Made, detail.into());
    }

    pub(super) fn changed(&self, members: &[String]) {
        self.add(if members.is_empty() { Outcome::Unchanged } else { Outcome::Changed }, members.join(", "));
    }

    /// The item, or a part of it.
    pub(super) fn left_out(&self, why: impl Into<String>) {
        self.add(Outcome::LeftOut, why.into());
    }

    /// Notes a refusal, and passes on what ends the import.
    pub(super) fn settle(&self, result: Result) -> Result {
        let Err(Failure::Refused(why)) = result else { return result };
        self.left_out(why);
        Ok(())
    }

    fn add(&self, outcome: Outcome, detail: String) {
        self.report.0.borrow_mut().push(Row { kind: self.kind, name: self.name.clone(), outcome, detail });
    }
}

/// Those of the members that `present` does not have already.
pub(super) fn differences(wanted: &Value, present: &Value) -> Map<String, Value> {
    let members = wanted.as_object().into_iter().flatten();
    members
        .filter(|(name, value)| present[name] != **value)
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}
