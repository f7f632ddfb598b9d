//! Whole numbers, which many programs can only write as `4.0`.

use crate::id::MAX_SAFE_INTEGER;
use serde::{Deserialize, Deserializer, de};
use serde_json::Number;

/// `None` for a fraction, and for a float too large to stand for just one integer.
pub(crate) fn whole(number: &Number) -> Option<i64> {
    let is_exact = |float: &f64| float.fract() == 0.0 && float.abs() <= MAX_SAFE_INTEGER as f64;
    number.as_i64().or_else(|| number.as_f64().filter(is_exact).map(|float| float as i64))
}

/// For `deserialize_with`.
pub fn whole_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    let number = Number::deserialize(deserializer)?;
    whole(&number).ok_or_else(|| de::Error::custom(format_args!("{number} is not a whole number, or is too large")))
}

/// A number as a person types it, also in forms that JSON lacks, such as `.5`.
pub(crate) fn typed_number(text: &str) -> Option<Number> {
    let text = text.trim();
    text.parse::<i64>().map(Number::from).ok().or_else(|| Number::from_f64(text.parse().ok()?))
}
