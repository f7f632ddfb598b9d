//! `hookstep backup`: a copy of a SQLite store, which may be running.

use crate::flags::{file, path};
use crate::{output, signals};
use anyhow::{Context, Result, bail, ensure};
use hookstep_store::BackedUp;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder of the store to copy
    #[arg(long, env = "HOOKSTEP_DATA_DIR", value_name = "DIR", default_value = "./hookstep-data", value_parser = path)]
    data_dir: PathBuf,

    /// The file to make; a generated encryption key goes beside it, in FILE.key
    #[arg(long, value_name = "FILE", value_parser = file)]
    to: PathBuf,

    // Read only to refuse: a server with this setting does not use the folder, whatever old store lies there.
    #[arg(long, env = "HOOKSTEP_DATABASE_URL", hide = true)]
    database_url: Option<String>,
}

pub(crate) async fn run(Args { data_dir, to, database_url }: Args) -> Result<()> {
    ensure!(database_url.is_none(), "a database URL is set, and backup copies only SQLite; use pg_dump for PostgreSQL");
    let backed_up = hookstep_store::backup(&data_dir, &to, signals::interrupted()?).await;
    let BackedUp { key_copy, damage } = backed_up.context("no backup was made")?;
    if let Some(damage) = damage {
        bail!("{damage}\nThe backup in {} has the store as it is. Keep the earlier ones too.", to.display());
    }
    output::line(format_args!("The backup is in {}.", to.display()))?;
    match key_copy {
        Some(key) => output::line(format_args!("Its secrets open only with the key in {}. Keep both.", key.display())),
        None => output::line("Its secrets open only with the server's --encryption-key. Keep that too."),
    }
}
