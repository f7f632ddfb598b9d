//! `hookstep catalog`.

use crate::output;
use crate::remote::{self, Remote};
use anyhow::Result;
use reqwest::Method;
use serde_json::value::RawValue;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    remote: remote::Args,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the catalog as an OpenAPI document, from which a receiver's types can be generated
    Openapi,
}

pub(crate) async fn run(Args { action: Action::Openapi, remote }: Args) -> Result<()> {
    let remote = Remote::spanning(remote)?;
    output::line(remote.call::<Box<RawValue>>(Method::GET, "catalog/openapi.json", String::new()).await?)
}
