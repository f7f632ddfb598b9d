//! `hookstep outbox`: publishes the rows that an application commits to a table of its own database.
//!
//! A row is published under its own idempotency key and only then deleted, so a crash at any point loses and doubles
//! nothing.

mod order;
mod publisher;
mod relay;
mod row;
mod table;

use crate::flags::{Hidden, trimmed};
use crate::logging::Logging;
use crate::remote::{self, Remote};
use crate::{exit, output, signals};
use anyhow::{Result, bail};
use hookstep_store::{DatabaseUrl, OpenError};
use publisher::Publisher;
use relay::Relay;
use std::time::Duration;
use tokio::time::sleep;

const AFTER_A_FAULT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The application's PostgreSQL database
    #[arg(long, env = "HOOKSTEP_SOURCE_URL", value_name = "URL", hide_env_values = true)]
    #[arg(required_unless_present = "print_sql", value_parser = Hidden(trimmed::<DatabaseUrl>))]
    source_url: Option<DatabaseUrl>,

    #[command(flatten)]
    remote: remote::Args,

    /// Print the definition of the table hookstep_outbox, and exit
    #[arg(long)]
    print_sql: bool,

    #[command(flatten)]
    pub logging: Logging,
}

/// What stops the relay, as opposed to one row.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("{0}")]
    Passing(String),
    /// Waiting cannot help.
    #[error("{0}")]
    Lasting(String),
    /// Nor can another start.
    #[error("{0}")]
    WrongSetting(String),
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let Some(source) = args.source_url.filter(|_| !args.print_sql) else {
        return output::line(table::DEFINITION.trim_end());
    };
    let mut relay = Relay::new(Publisher::new(Remote::new(args.remote)?));
    let relaying = async {
        if let Err(error @ OpenError::WrongUrl(_)) = source.connect_at_start().await {
            bail!(error);
        }
        loop {
            match relay.run(&source).await {
                Err(fault @ Fault::Lasting(_)) => bail!(fault),
                Err(fault @ Fault::WrongSetting(_)) => return Err(exit::wrong_setting(fault)),
                Err(fault @ Fault::Passing(_)) => tracing::warn!("{fault}; trying again"),
            }
            sleep(AFTER_A_FAULT).await;
        }
    };
    tokio::select! {
        () = signals::stop_requested()? => Ok(()),
        failed = relaying => failed,
    }
}
