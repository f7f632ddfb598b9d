//! Why an operation, or opening the store, failed.

use hookstep_core::{id::OrgRef, line::Refusal};
use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no such {0}")]
    NotFound(&'static str),
    #[error("there is no organisation `{0}`")]
    UnknownOrg(OrgRef),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Invalid(String),
    /// The operation did nothing, because a request with its idempotency key has been answered.
    #[error("this request was answered before")]
    Repeated(Reply),
    /// An idempotency key was used before, for something else.
    #[error("{0}")]
    IdempotencyMismatch(String),
    #[error("cursor: events after this cursor have expired; read again without it")]
    CursorExpired,
    #[error("another server has taken over the webhook")]
    Fenced,
    #[error("too much work is waiting")]
    Overloaded,
    #[error("the database failed: {0}")]
    Unavailable(String),
    /// Unlike [`Self::Unavailable`], this does not pass. It names what cannot be read.
    #[error("{0} is damaged")]
    Damaged(String),
}

impl Error {
    pub(crate) fn unavailable(cause: impl Display) -> Self {
        Self::Unavailable(cause.to_string())
    }

    pub(crate) fn closed<Cause>(_: Cause) -> Self {
        Self::unavailable("it is closed")
    }

    pub(crate) fn damaged(what: &str) -> Self {
        Self::Damaged(format!("a stored {what}"))
    }

    /// Says which row damage was met in. Any other error stays as it is.
    pub fn in_row(self, row: impl Display) -> Self {
        if matches!(self, Self::Damaged(_)) { Self::Damaged(row.to_string()) } else { self }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Conflict(refusal.to_string())
    }
}

/// What a request with an idempotency key was first answered.
#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
}

/// Leaves out the body, which may hold a secret.
impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reply({})", self.status)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot use {}: {cause}", path.display())]
    Folder { path: PathBuf, cause: io::Error },
    #[error("another Hookstep is already using the data folder {}; stop it, or choose another --data-dir", .0.display())]
    InUse(PathBuf),
    #[error("the store has format {found}, which is newer than this Hookstep's format {known}; upgrade Hookstep")]
    NewerFormat { found: i64, known: i64 },
    #[error(
        "a server of an earlier release is using the database, and two formats cannot share it; stop all of those first"
    )]
    OlderServerRunning,
    #[error("the encryption key is missing: put back {}, or give the key with --encryption-key", .0.display())]
    MissingKey(PathBuf),
    #[error(
        "the encryption key is not the one that this store's secrets were encrypted with; give that one with --encryption-key"
    )]
    WrongKey,
    #[error("there is no Hookstep store in {}", .0.display())]
    NoStore(PathBuf),
    #[error("there is no Hookstep store in the PostgreSQL database")]
    NoStoreInDatabase,
    #[error("{} is no Hookstep store or backup, or is damaged: {cause}", path.display())]
    NotAStore { path: PathBuf, cause: String },
    #[error("{} exists already; choose another name, or remove it", .0.display())]
    Exists(PathBuf),
    #[error("a Hookstep server is using the database; stop them all, and allow a minute after one that was killed")]
    DatabaseInUse,
    #[error("this machine's clock is behind an earlier restore, so numbers would be used again; set the clock")]
    ClockBehind,
    #[error("with PostgreSQL, give an --encryption-key, the same on every server")]
    NoKeyGiven,
    #[error("Hookstep needs PostgreSQL 15 or later and a UTF8 database, and this is version {version} with {encoding}")]
    UnfitDatabase { version: i64, encoding: String },
    #[error("the PostgreSQL database already holds a Hookstep store; migrate into an empty one")]
    NotEmpty,
    #[error(
        "this folder's store has moved to PostgreSQL; set HOOKSTEP_DATABASE_URL, or remove {} to go back to the folder",
        .0.display()
    )]
    Moved(PathBuf),
    #[error(
        "a restore into this folder did not finish; run `hookstep restore` again, or remove {} to do without it",
        .0.display()
    )]
    HalfRestored(PathBuf),
    #[error("{}: {cause}; `hookstep restore` puts back an earlier backup, and sets this file aside", path.display())]
    Damaged { path: PathBuf, cause: String },
    /// Another try with the same URL would fare no better.
    #[error("cannot use the database URL: {0}")]
    WrongUrl(String),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Store(#[from] Error),
}

impl OpenError {
    /// Says which database file damage was met in. Any other error stays as it is.
    pub fn in_file(self, path: &Path) -> Self {
        match self {
            Self::Store(damage @ Error::Damaged(_)) => Self::Damaged { path: path.into(), cause: damage.to_string() },
            Self::NotAStore { cause, .. } => {
                Self::Damaged { path: path.into(), cause: format!("the file is damaged ({cause})") }
            }
            other => other,
        }
    }
}
