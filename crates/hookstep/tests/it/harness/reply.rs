//! What the API answered, and what a test asserts about it.

use std::fmt;

use bytes::Bytes;
use hyper::HeaderMap;
use serde_json::Value;

pub struct Reply {
    pub(super) call: String,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    /// Asserts the status, and returns the body: null if there is none.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{self}");
        match serde_json::from_slice(&self.body) {
            Ok(json) => json,
            Err(_) if self.body.is_empty() => Value::Null,
            Err(error) => panic!("{self}: {error}"),
        }
    }

    /// Asserts that this is a well-formed problem with this status and code.
    #[track_caller]
    pub fn problem(&self, status: u16, code: &str) -> &Self {
        let problem = self.expect(status);
        assert_eq!(self.header("content-type"), Some("application/problem+json"), "{self}");
        assert!(problem["status"] == status && problem["code"] == code, "expected {code}: {self}");
        assert!(!problem["title"].text().is_empty() && !problem["detail"].text().is_empty(), "{self}");
        self
    }

    /// Asserts that the problem's `detail` holds these words.
    #[track_caller]
    pub fn naming(&self, words: &str) -> &Self {
        assert!(self.expect(self.status)["detail"].text().contains(words), "the detail lacks {words:?}: {self}");
        self
    }

    /// Asserts a 422 `invalid_value` that names this field.
    #[track_caller]
    pub fn invalid(&self, field: &str) -> &Self {
        self.problem(422, "invalid_value").naming(field)
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.200} answered {} {:.1000}", self.call, self.status, String::from_utf8_lossy(&self.body))
    }
}

/// Reading JSON whose shape the test knows.
pub trait Json {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    fn time(&self) -> jiff::Timestamp;
}

impl Json for Value {
    #[track_caller]
    fn text(&self) -> &str {
        let Value::String(text) = self else { panic!("{self} is not text") };
        text
    }

    #[track_caller]
    fn items(&self) -> &[Value] {
        let Value::Array(items) = self else { panic!("{self} is not a list") };
        items
    }

    #[track_caller]
    fn time(&self) -> jiff::Timestamp {
        self.text().parse().unwrap()
    }
}

/// One member of each item, as in `assert_eq!(each(&feed, "type"), ["a", "b"])`.
pub fn each(items: &[Value], member: &str) -> Vec<Value> {
    items.iter().map(|item| item[member].clone()).collect()
}
