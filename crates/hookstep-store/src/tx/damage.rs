//! Keeping damage to the row that has it. It does not pass by itself, so nothing waits for it to.

use crate::error::{Error, Result};

/// The name of a row that cannot be read.
#[derive(Debug)]
pub(crate) struct Damaged(pub String);

impl From<Damaged> for Error {
    fn from(Damaged(row): Damaged) -> Self {
        Self::Damaged(row)
    }
}

/// Parts damage, which concerns one row, from the errors that end the whole operation.
pub(crate) fn isolate<T>(read: Result<T>) -> Result<Result<T, Damaged>> {
    match read {
        Err(Error::Damaged(row)) => Ok(Err(Damaged(row))),
        read => read.map(Ok),
    }
}

/// The sound rows, and a sentence about each of the others, which is logged too.
pub(crate) fn sift<T>(rows: impl IntoIterator<Item = Result<T, Damaged>>) -> (Vec<T>, Vec<String>) {
    let (mut sound, mut damaged) = (Vec::new(), Vec::new());
    for row in rows {
        match row.map_err(Error::from) {
            Ok(row) => sound.push(row),
            Err(error) => {
                tracing::error!(%error, "a row is left out; delete what it belongs to, or restore a backup");
                damaged.push(error.to_string());
            }
        }
    }
    (sound, damaged)
}

/// For work that has nobody to tell but the log.
pub(crate) fn pass_over<T>(rows: Vec<Result<T, Damaged>>) -> Vec<T> {
    sift(rows).0
}
