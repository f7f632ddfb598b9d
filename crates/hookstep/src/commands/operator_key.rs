//! `hookstep operator-key`: a new generated key, in place of one that was lost or leaked.

use crate::flags::{Hidden, path, trimmed};
use anyhow::Result;
use hookstep_server::generate_key;
use hookstep_store::{DatabaseUrl, KeyHash, Location};
use std::io::{Write, stdout};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder of the store; its server must be stopped
    #[arg(long, env = "HOOKSTEP_DATA_DIR", value_name = "DIR", default_value = "./hookstep-data", value_parser = path)]
    data_dir: PathBuf,

    /// Or the store's PostgreSQL database; its servers may keep running
    #[arg(long, env = "HOOKSTEP_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    #[arg(value_parser = Hidden(trimmed::<DatabaseUrl>))]
    database_url: Option<DatabaseUrl>,
}

pub(crate) fn run(Args { data_dir, database_url }: Args) -> Result<()> {
    let (key, location) = (generate_key(), database_url.map_or(Location::Folder(data_dir), Location::Postgres));
    let note = "It is shown only this once. A server without --operator-key takes it, and not the old one.";
    let show = || writeln!(stdout(), "Operator key: {key}\n\n{note}");
    Ok(hookstep_store::replace_operator_key(location, KeyHash::of(key.as_bytes()), show)?)
}
