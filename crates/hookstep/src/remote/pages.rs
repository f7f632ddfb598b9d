//! Reading one of the API's lists, page after page.

use crate::remote::Remote;
use anyhow::{Result, ensure};
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use url::form_urlencoded::Serializer;

const MAX_PAGE_ITEMS: usize = 1000;

#[derive(Deserialize)]
struct Page {
    data: Vec<Value>,
    has_more: bool,
    next_cursor: Option<String>,
}

pub(crate) struct Listing {
    pub items: Vec<Value>,
    /// Whether the limit left some out.
    pub has_more: bool,
}

/// A filter that is `None` is left out.
pub(crate) async fn read(
    remote: &Remote,
    path: &str,
    filters: &[(&str, Option<String>)],
    limit: usize,
) -> Result<Listing> {
    let (mut items, mut cursor) = (Vec::new(), None::<String>);
    loop {
        let query = Serializer::new(String::new())
            .append_pair("limit", &(limit - items.len()).min(MAX_PAGE_ITEMS).to_string())
            .extend_pairs(filters.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))))
            .extend_pairs(cursor.as_ref().map(|cursor| ("cursor", cursor)))
            .finish();
        let page: Page = remote.call(Method::GET, &format!("{path}?{query}"), String::new()).await?;
        items.extend(page.data);
        if !page.has_more || items.len() >= limit {
            return Ok(Listing { items, has_more: page.has_more });
        }
        ensure!(page.next_cursor.is_some() && page.next_cursor != cursor, "the server's list does not advance");
        cursor = page.next_cursor;
    }
}
