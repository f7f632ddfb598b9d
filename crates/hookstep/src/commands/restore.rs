//! `hookstep restore`: back to a backup, with numbers that no receiver has seen.

use crate::flags::{Hidden, path, trimmed};
use crate::output;
use anyhow::{Context, Result};
use hookstep_store::{DatabaseUrl, Restored};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder to restore into; its server must be stopped, and any store in it is set aside
    #[arg(long, env = "HOOKSTEP_DATA_DIR", value_name = "DIR", default_value = "./hookstep-data", value_parser = path)]
    data_dir: PathBuf,

    /// A file that `hookstep backup` made
    #[arg(long, value_name = "FILE", value_parser = path)]
    #[arg(required_unless_present = "database_url", conflicts_with = "database_url")]
    from: Option<PathBuf>,

    /// Or a database that PostgreSQL's own tools have restored, to renumber; its servers must be stopped
    #[arg(long, env = "HOOKSTEP_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    #[arg(value_parser = Hidden(trimmed::<DatabaseUrl>))]
    database_url: Option<DatabaseUrl>,
}

pub(crate) fn run(Args { data_dir, from, database_url }: Args) -> Result<()> {
    if let Some(url) = database_url {
        return report(hookstep_store::renumber(url)?);
    }
    let Restored { next_number, replaced, has_key } =
        hookstep_store::restore(&data_dir, &from.context("give --from")?)?;
    report(next_number)?;
    if let Some(folder) = replaced {
        output::line(format_args!("What was replaced is in {}. Delete it when you are sure.", folder.display()))?;
    }
    if !has_key {
        output::line("No key at hand opens its secrets. Start the server with the --encryption-key that it had then.")?;
    }
    Ok(())
}

fn report(next_number: i64) -> Result<()> {
    output::line(format_args!("Restored. Sequences and delivery ids go on from {next_number}."))
}
