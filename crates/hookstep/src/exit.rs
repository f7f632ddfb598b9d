//! The exit status after a failure, from which a supervisor learns whether another start may help.

use hookstep_inbox::DbError;
use hookstep_store::OpenError;
use std::{fmt::Display, io::ErrorKind};

pub(crate) const FAILURE: u8 = 1;
/// The same as for wrong usage.
const WRONG_SETTING: u8 = 2;

/// A failure that lasts until someone changes a flag, a variable or the file that one names.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct WrongSetting(anyhow::Error);

pub(crate) fn wrong_setting(error: impl Into<anyhow::Error>) -> anyhow::Error {
    WrongSetting(error.into()).into()
}

/// Exits as clap does, for a fault in the command line that clap cannot see.
pub(crate) fn wrong_usage(words: impl Display) -> ! {
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, format!("{words}\n")).exit()
}

pub(crate) fn status(error: &anyhow::Error, is_service: bool) -> u8 {
    let is_wrong = error.is::<WrongSetting>() || (is_service && is_wrong_store(error));
    if is_wrong { WRONG_SETTING } else { FAILURE }
}

/// Whether the settings lead to no store that a service could use.
fn is_wrong_store(error: &anyhow::Error) -> bool {
    use OpenError::*;
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(MissingKey(_) | WrongKey | NoKeyGiven), _) => true,
        (Some(WrongUrl(_) | UnfitDatabase { .. } | Moved(_) | HalfRestored(_)), _) => true,
        (Some(Folder { cause, .. }), _) => is_wrong_path(cause.kind()),
        (_, Some(DbError::Folder { cause, .. })) => is_wrong_path(cause.kind()),
        _ => false,
    }
}

/// As opposed to a disk that is full or failing.
fn is_wrong_path(kind: ErrorKind) -> bool {
    use ErrorKind::*;
    matches!(kind, NotFound | AlreadyExists | NotADirectory | IsADirectory | InvalidFilename)
        || matches!(kind, PermissionDenied | ReadOnlyFilesystem | InvalidData)
}
