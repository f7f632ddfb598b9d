//! Transform: a customer's script makes another body of an event, in a [sandbox](hookstep_sandbox).

mod pool;
mod process;

use crate::egress::failure::LocalFault;
use hookstep_core::id::{OrgKey, WebhookId};
use hookstep_core::options::{Headers, Signing, Transformation};
use hookstep_sandbox::wire::{Job, Verdict};
use std::collections::BTreeMap;
use std::{fmt, time::Duration};
use tokio::time::Instant;

const CONTENT_TYPE: &str = "content-type";
const MAX_CONTENT_TYPE_BYTES: usize = 256;
const MAX_CAUSE_CHARS: usize = 1000;

/// What a script wants sent.
pub(crate) struct Reshaped {
    pub body: String,
    pub headers: BTreeMap<String, String>,
}

/// What is wrong with a script, for its author.
pub(crate) struct ScriptFault {
    cause: String,
    pub line: Option<u32>,
}

/// `None` if the script returned `null`.
pub(crate) type Transformed = Result<Option<Reshaped>, ScriptFault>;

impl ScriptFault {
    fn new(cause: impl fmt::Display) -> Self {
        Self { cause: cause.to_string(), line: None }
    }
}

impl fmt::Display for ScriptFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.iter().try_for_each(|line| write!(f, "line {line}: "))?;
        write!(f, "{:.MAX_CAUSE_CHARS$}", self.cause)
    }
}

pub(crate) struct Run<'a> {
    pub org: OrgKey,
    /// `None` for a trial, which shares no state with any other run.
    pub webhook: Option<WebhookId>,
    pub script: &'a Transformation,
    pub signing: Option<&'a Signing>,
    /// The `full` body. With none, the script is only compiled.
    pub event: &'a [u8],
}

#[derive(Default)]
pub(crate) struct Transformer(pool::Pool);

impl Transformer {
    /// Waits for the organisation's other runs no longer than `patience`.
    pub(crate) async fn run(
        &self,
        Run { org, webhook, script, signing, event }: Run<'_>,
        patience: Duration,
    ) -> Result<Transformed, LocalFault> {
        let owner = webhook.map(|id| id.to_string()).unwrap_or_default();
        Ok(match self.0.run(org, Job { owner: &owner, script: script.as_str(), event }, patience).await? {
            Ok((Verdict::Send(headers), body)) => {
                checked(headers, signing).map(|headers| Some(Reshaped { body, headers }))
            }
            Ok((Verdict::Nothing, _)) => Ok(None),
            Ok((Verdict::Failed { cause, line }, _)) => Err(ScriptFault { cause, line }),
            Ok((Verdict::Unconfined(cause), _)) => {
                Err(ScriptFault::new(format_args!("this server cannot confine a script, so it runs none: {cause}")))
            }
            Err(fault) => Err(fault),
        })
    }

    pub(super) fn sweep(&self, now: Instant) {
        self.0.sweep(now);
    }
}

/// They follow the rules of fixed headers, but may set the content's type.
fn checked(
    given: BTreeMap<String, String>,
    signing: Option<&Signing>,
) -> Result<BTreeMap<String, String>, ScriptFault> {
    let refuse = |cause: &dyn fmt::Display| ScriptFault::new(format_args!("headers: {cause}"));
    let (types, others): (Vec<_>, Vec<_>) =
        given.into_iter().partition(|(name, _)| name.eq_ignore_ascii_case(CONTENT_TYPE));
    let others = Headers::new(others.iter().map(|(name, value)| (name.as_str(), value.as_str())))
        .map_err(|cause| refuse(&cause))?;
    if let Some((name, _)) =
        others.iter().find(|(name, _)| signing.is_some_and(|it| it.writes(&name.to_ascii_lowercase())))
    {
        return Err(refuse(&format_args!("`{name}` is part of the signature")));
    }
    if types.iter().any(|(_, value)| value.len() > MAX_CONTENT_TYPE_BYTES || value.parse::<mime::Mime>().is_err()) {
        return Err(refuse(&"`Content-Type` must be a media type, such as text/plain"));
    }
    Ok(others.iter().map(|(name, value)| (name.into(), value.into())).chain(types).collect())
}
