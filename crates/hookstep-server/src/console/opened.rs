//! Noticing that what a form is about has changed since the form was opened.
//!
//! The form carries a digest of each fact. So it knows which have changed, and which of its fields were left alone.

use super::{Result, show};
use askama::Template;
use axum::{http::StatusCode, response::IntoResponse};
use serde::Deserialize;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The digests that a form came back with. A request that has none is taken to have seen the present.
#[derive(Default, Deserialize)]
pub(super) struct Stamp {
    #[serde(default)]
    opened: String,
}

pub(super) struct Fact {
    label: &'static str,
    digest: String,
    /// `None` if it is secret, or too long to quote.
    shown: Option<String>,
}

impl Fact {
    pub(super) fn shown(label: &'static str, value: impl Into<String>) -> Self {
        const MAX_SHOWN_BYTES: usize = 2048;
        let value = value.into();
        Self { label, digest: digest(&value), shown: Some(value).filter(|value| value.len() <= MAX_SHOWN_BYTES) }
    }

    pub(super) fn unseen(label: &'static str, value: impl Hash) -> Self {
        Self { label, digest: digest(value), shown: None }
    }
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

/// One setting of the form `F`.
pub(super) struct Part<F> {
    pub label: &'static str,
    /// The same text for a field that was left alone, whatever a browser does to it.
    pub read: fn(&F) -> String,
    pub copy: fn(&mut F, &F),
}

impl<F> Part<F> {
    pub(super) fn differs(&self, typed: &F, stored: &F) -> bool {
        (self.read)(typed) != (self.read)(stored)
    }
}

/// A form that shows stored settings.
pub(super) trait Editable: Sized + 'static {
    const PARTS: &'static [Part<Self>];
}

pub(super) struct Change {
    pub label: &'static str,
    pub now: Option<String>,
    /// Whether the form holds something else, which was typed.
    pub clashes: bool,
}

/// The facts as they are now, and how they differ from those that a form was opened on.
#[derive(Default)]
pub(super) struct Opened {
    facts: Vec<Fact>,
    pub changes: Vec<Change>,
}

impl Opened {
    pub(super) fn on(facts: impl IntoIterator<Item = Fact>) -> Self {
        Self { facts: facts.into_iter().collect(), changes: Vec::new() }
    }

    pub(super) fn editing<F: Editable>(stored: &F) -> Self {
        Self::on(F::PARTS.iter().map(|part| Fact::shown(part.label, (part.read)(stored))))
    }

    pub(super) fn and(mut self, fact: Fact) -> Self {
        self.facts.push(fact);
        self
    }

    pub(super) fn stamp(&self) -> String {
        Vec::from_iter(self.facts.iter().map(|fact| fact.digest.as_str())).join(".")
    }

    pub(super) fn has_changed(&self) -> bool {
        !self.changes.is_empty()
    }

    pub(super) fn compare(&mut self, stamp: &Stamp) {
        self.note_changes(stamp, |_, _| false);
    }

    /// As [`compare`](Self::compare). A field that was left alone takes the value that someone else has stored.
    pub(super) fn merge<F: Editable>(&mut self, stamp: &Stamp, typed: &mut F, stored: &F) {
        self.note_changes(stamp, |at, was| {
            let Some(part) = F::PARTS.get(at) else { return false };
            if digest((part.read)(typed)) == was {
                (part.copy)(typed, stored);
            }
            part.differs(typed, stored)
        });
    }

    fn note_changes(&mut self, stamp: &Stamp, mut clashes: impl FnMut(usize, &str) -> bool) {
        let pairs = self.facts.iter().zip(stamp.opened.split_terminator('.')).enumerate();
        let changed = pairs.filter(|(_, (fact, was))| fact.digest != *was);
        let change = |(at, (fact, was)): (_, (&Fact, _))| Change {
            label: fact.label,
            now: fact.shown.clone(),
            clashes: clashes(at, was),
        };
        self.changes = changed.map(change).collect();
    }
}

/// Shows a form again, with what has changed under it.
pub(super) fn ask_again(page: impl Template) -> Result {
    Ok((StatusCode::CONFLICT, show(page)?).into_response())
}

/// A text as it comes back from a browser that was shown it, and as it is then stored.
pub(super) fn as_typed(text: &str) -> String {
    text.trim().replace("\r\n", "\n").replace('\r', "\n")
}

/// A part that is one field of text.
macro_rules! text_part {
    ($label:literal, $field:ident) => {
        $crate::console::opened::Part {
            label: $label,
            read: |form| $crate::console::opened::as_typed(&form.$field),
            copy: |form, from| form.$field.clone_from(&from.$field),
        }
    };
}
pub(super) use text_part;
