//! Times, amounts and states as people read them.
//!
//! These are methods because a template can call one on a value however it happens to be borrowed.

use super::public;
use askama::filters::Safe;
use hookstep_core::line::{DeliveryStatus, Status};
use hookstep_core::{tally::Tally, time::Timestamp, verdict::Verdict};
use hookstep_store::{Attempt, Count, ErrorCode, Webhook, now};
use indicatif::HumanCount;
use std::{fmt::Display, time::Duration};

/// A cause may quote what was typed, however long that was.
const MAX_CAUSE_CHARS: usize = 600;

/// The API's name of a member and what is wrong with it, if the error is written so.
pub(super) fn about_a_member(error: &str) -> Option<(&str, &str)> {
    error
        .split_once(": ")
        .filter(|(name, _)| name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte)))
}

/// An error's text, with a capital and a full stop, and with quotes where the API has backticks.
pub(super) fn sentence(cause: impl Display) -> String {
    let cause = cause.to_string().replace("`all_orgs`", "access to all organisations");
    let mut quotes = ['“', '”'].into_iter().cycle();
    let quote = |c| if c == '`' { quotes.next().unwrap_or(c) } else { c };
    let mut text = String::from_iter(cause.chars().take(MAX_CAUSE_CHARS).map(quote));
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    if !text.ends_with('.') {
        text.push('.');
    }
    text
}

/// As much of a payload as a page can show. A payload may have 16 MiB.
pub(super) struct Excerpt {
    pub text: String,
    pub is_cut: bool,
}

impl Excerpt {
    pub(super) fn of(text: &str) -> Self {
        const MAX_BYTES: usize = 64 << 10;
        Self { text: text[..text.floor_char_boundary(MAX_BYTES)].to_owned(), is_cut: text.len() > MAX_BYTES }
    }
}

fn span(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", (seconds + 1800) / 3600),
        seconds => format!("{} days", (seconds + 43_200) / 86_400),
    }
}

/// `250 ms`, `1.25 s`, `12.5 s`.
pub(super) fn millis(ms: u64) -> String {
    match ms {
        ..1000 => format!("{ms} ms"),
        1000..10_000 => format!("{} s", (ms as f64 / 10.0).round() / 100.0),
        _ => format!("{} s", (ms as f64 / 100.0).round() / 10.0),
    }
}

pub(super) trait AboutTime {
    fn is_ahead(&self) -> bool;
    /// `10:00`, in UTC.
    fn clock(&self) -> String;
    /// `Mon`, in UTC.
    fn weekday(&self) -> String;
    /// `2026-10-05 10:00:00 UTC`.
    fn utc(&self) -> String;
    /// An element that reads as [`utc`](Self::utc) does.
    fn exact(&self) -> Safe<String>;
    /// An element that reads `5 min ago` or `in 2 h`.
    fn relative(&self) -> Safe<String>;
}

impl AboutTime for Timestamp {
    fn is_ahead(&self) -> bool {
        self.since(now()).as_secs() > 0
    }

    fn clock(&self) -> String {
        self.format("%H:%M")
    }

    fn weekday(&self) -> String {
        self.format("%a")
    }

    fn utc(&self) -> String {
        self.format("%F %T UTC")
    }

    fn exact(&self) -> Safe<String> {
        Safe(format!(r#"<time datetime="{}">{}</time>"#, self.format("%FT%TZ"), self.utc()))
    }

    fn relative(&self) -> Safe<String> {
        let text = match (now().since(*self), self.since(now())) {
            (past, ahead) if past.max(ahead).as_secs() == 0 => "just now".into(),
            (Duration::ZERO, ahead) => format!("in {}", span(ahead)),
            (past, _) => format!("{} ago", span(past)),
        };
        Safe(format!(r#"<time datetime="{}" title="{}">{text}</time>"#, self.format("%FT%TZ"), self.utc()))
    }
}

/// For whole numbers that are not negative.
pub(super) trait AboutNumber {
    /// `12,345`.
    fn grouped(&self) -> String;

    /// `1 delivery`, `2 deliveries`.
    fn counted(&self, one: &str, many: &str) -> String {
        let number = self.grouped();
        format!("{number} {}", if number == "1" { one } else { many })
    }
}

macro_rules! whole_numbers {
    ($($type:ty),+) => {$(
        impl AboutNumber for $type {
            fn grouped(&self) -> String {
                HumanCount((*self).try_into().unwrap_or_default()).to_string()
            }
        }
    )+};
}

whole_numbers!(u32, u64, i64, usize);

impl AboutNumber for Count {
    fn grouped(&self) -> String {
        match self {
            Self::Exactly(count) => count.grouped(),
            Self::MoreThan(count) => format!("more than {}", count.grouped()),
        }
    }
}

/// A state's name, and the class that colours it.
pub(super) struct Badge {
    pub label: &'static str,
    pub tone: &'static str,
}

pub(super) trait AboutWebhook {
    /// Its description or, with none, its URL.
    fn name(&self) -> &str;
    /// The address of its page.
    fn path(&self) -> String;
    fn badge(&self) -> Badge;
}

impl AboutWebhook for Webhook {
    fn name(&self) -> &str {
        self.description.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or(&self.url)
    }

    fn path(&self) -> String {
        public(format_args!("/console/orgs/{}/webhooks/{}", self.org_id.0, self.id))
    }

    fn badge(&self) -> Badge {
        let (label, tone) = match self.state.line.status {
            Status::Active if self.state.line.failing => ("Failing", "warn"),
            Status::Active => ("Active", "good"),
            Status::PausedByHand => ("Paused", "quiet"),
            Status::PausedByFailures => ("Paused", "bad"),
            Status::PausedByDamage => ("Damaged", "bad"),
            Status::Disabled => ("Disabled", "bad"),
            Status::DisabledByHand => ("Disabled", "quiet"),
        };
        Badge { label, tone }
    }
}

pub(super) trait AboutStatus {
    fn badge(&self) -> Badge;
}

impl AboutStatus for DeliveryStatus {
    fn badge(&self) -> Badge {
        let (label, tone) = match self {
            Self::Pending => ("Pending", "info"),
            Self::Succeeded => ("Succeeded", "good"),
            Self::Exhausted => ("Exhausted", "bad"),
            Self::Skipped => ("Skipped", "quiet"),
            Self::Expired => ("Expired", "quiet"),
        };
        Badge { label, tone }
    }
}

impl AboutStatus for Verdict {
    fn badge(&self) -> Badge {
        let (label, tone) = match self {
            Self::Delivered => ("Delivered", "good"),
            Self::Pending => ("Pending", "info"),
            Self::Exhausted => ("Exhausted", "bad"),
            Self::Skipped => ("Skipped", "quiet"),
            Self::Expired => ("Expired", "warn"),
            Self::Disabled => ("Disabled", "bad"),
            Self::NotSubscribed => ("Not subscribed", "quiet"),
            Self::Filtered => ("Filtered", "quiet"),
            Self::RegisteredLater => ("Registered later", "quiet"),
            Self::WebhookDeleted => ("Webhook deleted", "quiet"),
            Self::Unknown => ("Unknown", "quiet"),
        };
        Badge { label, tone }
    }
}

pub(super) trait AboutAttempt {
    /// The answer's status, or in a word or two why none came.
    fn outcome(&self) -> String;
    fn tone(&self) -> &'static str;
}

impl AboutAttempt for Attempt {
    fn outcome(&self) -> String {
        let cause = match (self.status_code, self.error_code) {
            (Some(status), _) => return format!("HTTP {status}"),
            (_, Some(ErrorCode::Dns)) => "Unknown host",
            (_, Some(ErrorCode::AddressRefused)) => "Address refused",
            (_, Some(ErrorCode::Connect)) => "No connection",
            (_, Some(ErrorCode::Tls)) => "TLS failed",
            (_, Some(ErrorCode::Timeout)) => "Timed out",
            (_, Some(ErrorCode::InvalidRequest)) => "Not sent",
            (_, Some(ErrorCode::ConnectionClosed)) => "Connection closed",
            (_, Some(ErrorCode::Auth)) => "No token",
            (_, Some(ErrorCode::Transformation)) => "Script failed",
            (_, None) => "Skipped",
        };
        cause.into()
    }

    fn tone(&self) -> &'static str {
        match self.status_code {
            Some(200..=299) => "good",
            _ if self.is_skipped() => "quiet",
            _ => "bad",
        }
    }
}

pub(super) trait AboutTally {
    fn percentile(&self, percent: u64) -> String;
}

impl AboutTally for Tally {
    fn percentile(&self, percent: u64) -> String {
        self.percentile_ms(percent).map_or("–".into(), |ms| millis(ms.into()))
    }
}
