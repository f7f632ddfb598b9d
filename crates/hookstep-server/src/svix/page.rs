//! Lists, which Svix pages through by an `iterator`. One that begins with `-` leads backwards.

use super::Result;
use super::params::Query;
use super::refusal::Refusal;
use crate::ops::Error;
use axum::Json;
use hookstep_store::{Seek, Step};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use std::time::{Duration, Instant};
use std::{fmt::Display, str::FromStr};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 250;
const MAX_BYTES: usize = 8 << 20;
/// How long a request reads on past items that its filters drop, before it returns a short page.
const SEARCH_TIME: Duration = Duration::from_secs(1);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct List {
    data: Vec<Box<RawValue>>,
    iterator: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prev_iterator: Option<String>,
    done: bool,
}

pub(super) type Page = Result<Json<List>>;

/// `P` is a place in the list.
pub(super) struct Paging<P = i64> {
    limit: usize,
    past: Option<P>,
    descending: bool,
    backwards: bool,
}

impl<P: Clone + Display + FromStr> Paging<P> {
    pub(super) fn ascending(query: &mut Query) -> Result<Self> {
        let invalid = |name, cause: &str| Refusal::invalid(name, cause).in_query();
        let limit = query.take("limit")?.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(invalid("limit", &format!("must be from 1 to {MAX_LIMIT}")));
        }
        let iterator = query.take::<String>("iterator")?;
        let previous = iterator.as_deref().and_then(|text| text.strip_prefix('-'));
        let past = previous.or(iterator.as_deref()).map(str::parse).transpose();
        let past = past.map_err(|_| invalid("iterator", "must be a page's `iterator` or `prevIterator`"))?;
        Ok(Self { limit, past, descending: false, backwards: previous.is_some() })
    }

    pub(super) fn descending(query: &mut Query) -> Result<Self> {
        Ok(Self { descending: true, ..Self::ascending(query)? })
    }

    /// For a list whose caller may choose.
    pub(super) fn ordered(self, query: &mut Query) -> Result<Self> {
        match query.take::<String>("order")?.as_deref() {
            None => Ok(self),
            Some("ascending") => Ok(Self { descending: false, ..self }),
            Some("descending") => Ok(Self { descending: true, ..self }),
            Some(_) => Err(Refusal::invalid("order", "must be `ascending` or `descending`").in_query()),
        }
    }

    /// Has the first page be the one at the far end, if `wanted`.
    pub(super) fn last_first(self, wanted: bool) -> Self {
        Self { backwards: self.backwards || wanted && self.past.is_none(), ..self }
    }

    /// Takes steps until the page is full. `show` gives an item's shape, or `None` to leave it out.
    pub(super) async fn fill<T, Shape: Serialize, Work: Future<Output = Result<Step<T, P>, Error>>>(
        self,
        step: impl Fn(Seek<P>) -> Work,
        show: impl Fn(T) -> Option<Shape>,
    ) -> Page {
        let mut seek = Seek { past: self.past, descending: self.descending != self.backwards, limit: self.limit + 1 };
        let (mut data, mut bytes, began) = (Vec::new(), 0, Instant::now());
        let (mut first, mut last) = (None, None);
        let done = 'search: loop {
            let Step { items, next } = step(seek.clone()).await?;
            for (place, item) in items {
                let Some(shape) = show(item) else { continue };
                if data.len() == self.limit || bytes >= MAX_BYTES {
                    break 'search false;
                }
                let json = to_raw_value(&shape).map_err(|error| Error::Local(error.to_string()))?;
                bytes += json.get().len();
                data.push(json);
                (first, last) = (first.or_else(|| Some(place.clone())), Some(place));
            }
            match next {
                None => break true,
                Some(_) if began.elapsed() < SEARCH_TIME => (seek.past, seek.limit) = (next, MAX_LIMIT),
                Some(_) => {
                    last = next;
                    break false;
                }
            }
        };
        if self.backwards {
            data.reverse();
            std::mem::swap(&mut first, &mut last);
        }
        let (iterator, prev_iterator) = (last.map(|place| place.to_string()), first.map(|place| format!("-{place}")));
        Ok(Json(List { data, iterator, prev_iterator, done }))
    }
}
