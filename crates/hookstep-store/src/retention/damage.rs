//! Walking a table past rows and pages that cannot be read.

use crate::error::{Error, Result};
use std::{fmt::Display, ops::Range};

/// Reads up to `limit` rows that follow the start of `keys`, or else the first row that follows some damage there.
/// `None` if the damage reaches to the end. `name` puts a key into words for the log.
///
/// A damaged page does not tell its keys, so its end is found by doubling steps and then by halving them.
pub(super) async fn read_past_damage<T, Read: Future<Output = Result<T>>, Name: Display>(
    keys: Range<i64>,
    mut limit: usize,
    name: impl Fn(i64) -> Name,
    read: impl Fn(i64, usize) -> Read,
) -> Result<Option<T>> {
    while limit > 0 {
        match unless_damaged(read(keys.start, limit).await)? {
            Some(rows) => return Ok(Some(rows)),
            None => limit /= 2,
        }
    }
    let (mut bad, mut good, mut found, mut step) = (keys.start, keys.end, None, 1);
    while good - bad > 1 {
        let probe = bad + step.min((good - bad) / 2);
        match unless_damaged(read(probe, 1).await)? {
            Some(rows) => (good, found) = (probe, Some(rows)),
            None => (bad, step) = (probe, step.saturating_mul(2)),
        }
    }
    pass_over(format_args!("what follows {}, up to {}", name(keys.start), name(good)));
    Ok(found)
}

pub(super) fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Damaged(_)) => Ok(None),
        result => result.map(Some),
    }
}

pub(super) fn pass_over(what: impl Display) {
    tracing::error!("retention passes over damage in the store, and keeps {what}; a backup from before has it whole");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_but_the_damaged_ones_is_read() {
        let rows = || (1..=100).map(|row| row * 1_000_000);
        let is_damaged = |row: &i64| matches!(row / 1_000_000, 7 | 40..=55 | 100);
        let read = |after: i64, limit| {
            let found = Vec::from_iter(rows().filter(|&row| row > after).take(limit));
            std::future::ready(if found.iter().any(is_damaged) { Err(Error::damaged("page")) } else { Ok(found) })
        };
        let mut seen: Vec<i64> = Vec::new();
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            loop {
                let after = seen.last().copied().unwrap_or(0);
                match read_past_damage(after..i64::MAX, 16, |key| key, read).await.unwrap() {
                    Some(found) if !found.is_empty() => seen.extend(found),
                    _ => break,
                }
            }
        });
        assert_eq!(seen, Vec::from_iter(rows().filter(|row| !is_damaged(row))));
    }
}
