//! A page of a list.

use hookstep_core::Invalid;
use hookstep_store as store;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An opaque place in a list.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String)]
pub(crate) struct Cursor(pub store::Cursor);

impl TryFrom<String> for Cursor {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse().map(Self)
    }
}

impl From<Cursor> for String {
    fn from(cursor: Cursor) -> Self {
        cursor.0.to_string()
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Page<T> {
    pub data: Vec<T>,
    pub has_more: bool,
    pub next_cursor: Option<Cursor>,
    /// Names each item that the page lacks because the store has damage there. Absent if there is none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub damaged: Vec<String>,
}

impl<Stored, T: From<Stored>> From<store::Page<Stored>> for Page<T> {
    fn from(page: store::Page<Stored>) -> Self {
        let store::Page { data, has_more, next_cursor, damaged } = page.map(T::from);
        Self { data, has_more, next_cursor: next_cursor.map(Cursor), damaged }
    }
}
