//! Reading a list in either direction, a step at a time, for a caller that sifts the items and makes its own pages.

use crate::tx::page::{Listed, Order};

/// `P` is a place in the list.
#[derive(Clone, Copy, Debug)]
pub struct Seek<P = i64> {
    /// By default it begins at the list's end.
    pub past: Option<P>,
    pub descending: bool,
    pub limit: usize,
}

/// It may have fewer items than were asked for, or none, though there are more.
pub struct Step<T, P = i64> {
    /// Each with its place. Any that is damaged is left out.
    pub items: Vec<(P, T)>,
    /// Where the next step goes on. `None` at the end of the list.
    pub next: Option<P>,
}

impl<P> Seek<P> {
    pub(crate) fn order(&self) -> Order {
        if self.descending { Order::NewestFirst } else { Order::OldestFirst }
    }

    /// The end of a query whose `?1` is the place and whose `?2` is the limit.
    pub(crate) fn clause(&self, column: &str) -> String {
        let comparison = if self.descending { "<" } else { ">" };
        format!("{column} {comparison} ?1 ORDER BY {column} {} LIMIT ?2", self.order().sql())
    }

    pub(crate) fn at_most(self, limit: usize) -> Self {
        Self { limit: self.limit.min(limit), ..self }
    }
}

impl Seek {
    pub(crate) fn start(&self) -> i64 {
        self.past.unwrap_or(if self.descending { i64::MAX } else { 0 })
    }

    /// From the first of the places that were found, of which there are at most [`Self::limit`].
    pub(crate) fn step<T>(&self, rows: Vec<Listed<T>>, found: usize) -> Step<T> {
        let next = rows.last().filter(|_| found == self.limit || rows.len() < found).map(|&(place, _)| place);
        Step { items: rows.into_iter().filter_map(|(place, item)| Some((place, item.ok()?))).collect(), next }
    }
}
