//! One measured number, and how it is written.

use std::{fmt, time::Duration};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unit {
    PerSecond,
    Milliseconds,
    Mebibytes,
    Bytes,
    Share,
    Times,
}

pub(crate) struct Figure {
    pub name: String,
    pub value: f64,
    pub unit: Unit,
}

impl Figure {
    pub(crate) fn new(name: impl Into<String>, value: f64, unit: Unit) -> Self {
        Self { name: name.into(), value, unit }
    }

    pub(crate) fn time(name: impl Into<String>, time: Duration) -> Self {
        Self::new(name, time.as_secs_f64() * 1e3, Unit::Milliseconds)
    }

    pub(crate) fn memory(name: impl Into<String>, bytes: u64) -> Self {
        Self::new(name, bytes as f64 / f64::from(1 << 20), Unit::Mebibytes)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.name, self.unit.write(self.value))
    }
}

impl Unit {
    pub(crate) fn write(self, value: f64) -> String {
        match self {
            Self::PerSecond => format!("{}/s", whole(value)),
            Self::Milliseconds if value < 100.0 => format!("{value:.2} ms"),
            Self::Milliseconds => format!("{} ms", whole(value)),
            Self::Mebibytes => format!("{} MiB", whole(value)),
            Self::Bytes => format!("{} B", whole(value)),
            Self::Share if value < 0.1 => format!("{:.1}%", value * 100.0),
            Self::Share => format!("{:.0}%", value * 100.0),
            Self::Times => format!("{value:.1}×"),
        }
    }

    /// The unit of a ratio between two values in this one.
    pub(crate) fn of_ratio(self) -> Self {
        if self == Self::PerSecond { Self::Share } else { Self::Times }
    }
}

/// Rounded, with commas between the thousands.
pub(crate) fn whole(value: f64) -> String {
    indicatif::HumanCount(value.round() as u64).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_set_apart() {
        assert_eq!([0.0, 999.4, 999.5, 123_456.0, 5e6].map(whole), ["0", "999", "1,000", "123,456", "5,000,000"]);
    }
}
