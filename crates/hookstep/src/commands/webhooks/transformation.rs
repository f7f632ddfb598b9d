//! `hookstep webhooks try`.

use crate::remote::{Remote, reply::text};
use crate::{input, output};
use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Value, value::RawValue};

/// The flags, and also the request's body.
#[derive(clap::Args, Serialize)]
pub(crate) struct Trial {
    /// The script
    #[arg(value_name = "FILE", value_parser = input::text)]
    transformation: String,

    /// As for publishing: '{"type":"invoice.paid","data":{"total":42}}'
    #[arg(long, value_name = "JSON", value_parser = super::add::json)]
    event: Box<RawValue>,
}

pub(super) async fn run(remote: &Remote, trial: Trial, as_json: bool) -> Result<()> {
    let result: Value = remote.post("transformations/try", serde_json::to_string(&trial)?).await?;
    let printed = match result["headers"].as_object() {
        _ if as_json => output::json(&result),
        Some(headers) => {
            let head: String = headers.iter().map(|(name, value)| [name, ": ", &text(value), "\n"].concat()).collect();
            output::line(format!("{head}\n{}", text(&result["body"])).trim_start_matches('\n'))
        }
        None if result["skipped"] == true => output::line("It returns null, so the event would be skipped."),
        None => Ok(()),
    };
    ensure!(result["error"].is_null(), "{}", text(&result["error"]));
    printed
}
