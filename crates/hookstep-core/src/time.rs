//! Instants as they are stored and shown: UTC, to the microsecond.

use crate::{Invalid, json_as_text};
use jiff::{civil, tz::Offset};
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fmt, str::FromStr};

/// An RFC 3339 time. Replies use UTC with six fractional digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, utoipa::ToSchema)]
#[schema(value_type = String, format = DateTime, example = "2026-10-05T10:00:00.000000Z")]
pub struct Timestamp(i64);

impl Timestamp {
    pub const MAX: Self = Self(i64::MAX);

    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub const fn micros(self) -> i64 {
        self.0
    }

    pub const fn seconds(self) -> i64 {
        self.0.div_euclid(1_000_000)
    }

    /// The earliest instant after this one.
    pub const fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    /// The latest instant before this one.
    pub const fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    /// In UTC, by a pattern such as `%H:%M`.
    pub fn format(self, pattern: &str) -> String {
        self.instant().strftime(pattern).to_string()
    }

    fn instant(self) -> jiff::Timestamp {
        jiff::Timestamp::from_microsecond(self.0).unwrap_or(jiff::Timestamp::MAX)
    }

    /// How long it is from `earlier` to this instant; zero if `earlier` is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }
}

fn micros(duration: Duration) -> i64 {
    i64::try_from(duration.as_micros()).unwrap_or(i64::MAX)
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(micros(time.duration_since(UNIX_EPOCH).unwrap_or_default()))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros(duration)))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.6}", self.instant())
    }
}

/// Reads a time with any offset, or a date, which means midnight UTC.
impl FromStr for Timestamp {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        // In a query string, an offset's unescaped `+` arrives as a space.
        let with_plus = text.rsplit_once(' ').filter(|(time, _)| time.contains(':'));
        let with_plus = with_plus.map(|(time, offset)| format!("{time}+{offset}"));
        let instant = match with_plus.as_deref().unwrap_or(text).parse::<jiff::Timestamp>() {
            Ok(instant) => instant,
            Err(_) => midnight(text)?,
        };
        // Rounding up keeps both "since" and "before" exact for a bound finer than a microsecond.
        let micros = instant.as_microsecond() + i64::from(instant.subsec_nanosecond() % 1_000 > 0);
        Ok(Self(micros.min(jiff::Timestamp::MAX.as_microsecond())))
    }
}

fn midnight(text: &str) -> Result<jiff::Timestamp, Invalid> {
    let not_a_time = |_| Invalid(format!("{text:?} is not a time; write it like 2026-10-05T10:00:00Z or 2026-10-05"));
    let time: civil::DateTime = text.parse().map_err(not_a_time)?;
    if text.contains(['T', 't', ' ']) {
        return Err(Invalid(format!("{text:?} has no offset, so it is ambiguous; add Z for UTC, or one like +02:00")));
    }
    Offset::UTC.to_timestamp(time).map_err(not_a_time)
}

json_as_text!(Timestamp);

/// A duration as flags and options have it.
pub fn parse_duration(text: &str) -> Result<Duration, Invalid> {
    if text.contains('M') {
        return Err(Invalid::new("`M` could mean minutes or months; write `m` for minutes, or count in days"));
    }
    // No longer time is of use, and humantime panics on some that overflow.
    if text.matches(|c: char| c.is_ascii_digit()).count() > 11 {
        return Err(Invalid::new("has over 11 digits; use a larger unit, such as h or d"));
    }
    humantime::parse_duration(text.trim())
        .map_err(|error| Invalid(format!("{error}; write it like 100ms, 10s, 5m, 2h or 30d")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String, String> {
        text.parse::<Timestamp>().map(|time| time.to_string()).map_err(|error| error.0)
    }

    #[test]
    fn one_instant_reads_alike_however_it_is_written() {
        for text in [
            "2026-10-05T00:00:00Z",
            "2026-10-05T02:00:00+02:00",
            "2026-10-05T02:00:00 02:00",
            "2026-10-05 02:00:00 02:00",
            "2026-10-04 19:00:00-05:00",
            " 2026-10-05\n",
        ] {
            assert_eq!(read(text).unwrap(), "2026-10-05T00:00:00.000000Z", "{text}");
        }
    }

    #[test]
    fn a_time_without_an_offset_is_ambiguous() {
        for text in ["2026-10-05T10:00:00", "2026-10-05 10:00"] {
            assert!(read(text).unwrap_err().contains("ambiguous"), "{text}");
        }
        assert!(read("yesterday").unwrap_err().contains("not a time"));
    }

    #[test]
    fn a_bound_between_two_microseconds_moves_to_the_later() {
        assert_eq!(read("2026-10-05T00:00:00.0000011Z").unwrap(), "2026-10-05T00:00:00.000002Z");
    }

    #[test]
    fn the_last_instant_is_not_rounded_out_of_range() {
        assert_eq!("9999-12-30T22:00:00.9999999Z".parse::<Timestamp>(), "9999-12-30T22:00:00.999999Z".parse());
    }
}
