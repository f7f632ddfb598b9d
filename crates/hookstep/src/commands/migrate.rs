//! `hookstep migrate`: from SQLite to PostgreSQL.

use crate::flags::{Hidden, path, trimmed};
use crate::output;
use anyhow::Result;
use hookstep_store::DatabaseUrl;
use indicatif::{ProgressBar, ProgressStyle};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder of the store to move; its server must be stopped
    #[arg(long, env = "HOOKSTEP_DATA_DIR", value_name = "DIR", default_value = "./hookstep-data", value_parser = path)]
    data_dir: PathBuf,

    /// The PostgreSQL database to move it to, which must hold no store yet
    #[arg(long, env = "HOOKSTEP_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    #[arg(value_parser = Hidden(trimmed::<DatabaseUrl>))]
    database_url: DatabaseUrl,
}

pub(crate) async fn run(Args { data_dir, database_url }: Args) -> Result<()> {
    let bar =
        ProgressBar::no_length().with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} rows, {eta} left")?);
    let key_file = data_dir.join(hookstep_store::KEY_FILE);
    let migrate = move || {
        hookstep_store::migrate(&data_dir, database_url, |done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        })
    };
    let counts = tokio::task::spawn_blocking(migrate).await??;

    output::table(["TABLE", "ROWS"], counts.into_iter().map(|(table, rows)| [table, rows.to_string()]))?;
    output::line("\nEvery count matches. Start the servers with --database-url and the store's own --encryption-key.")?;
    if key_file.exists() {
        output::line(format_args!("The generated key is in {}.", key_file.display()))?;
    }
    output::line("The folder keeps its contents, and is marked so that no server starts on it.")
}
