//! The exit status after a failure, from which a supervisor learns whether another start may help.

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

pub(crate) fn status(error: &anyhow::Error) -> u8 {
    if error.is::<WrongSetting>() { WRONG_SETTING } else { FAILURE }
}
