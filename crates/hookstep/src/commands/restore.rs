//! `hookstep restore`: back to a backup, with numbers that no receiver has seen.

use crate::flags::{Hidden, file, path, trimmed};
use crate::{output, signals};
use anyhow::{Context, Result};
use hookstep_store::{DatabaseUrl, EncryptionKey, LiveKeys, NamedKey, Restored, Upheld};
use std::path::PathBuf;
use tokio::task::spawn_blocking;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder to restore into; its server must be stopped, and any store in it is set aside
    #[arg(long, env = "HOOKSTEP_DATA_DIR", value_name = "DIR", default_value = "./hookstep-data", value_parser = path)]
    data_dir: PathBuf,

    /// A file that `hookstep backup` made
    #[arg(long, value_name = "FILE", value_parser = file)]
    #[arg(required_unless_present = "database_url", conflicts_with = "database_url")]
    from: Option<PathBuf>,

    /// Or a database that PostgreSQL's own tools have restored, to renumber; its servers must be stopped
    #[arg(long, env = "HOOKSTEP_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    #[arg(value_parser = Hidden(trimmed::<DatabaseUrl>))]
    database_url: Option<DatabaseUrl>,

    /// The keys of the backup and of the store that it replaces, if they differ, so that rotated secrets stay rotated
    #[arg(long, env = "HOOKSTEP_ENCRYPTION_KEY", value_name = "KEY", hide_env_values = true, value_delimiter = ',')]
    #[arg(value_parser = Hidden(trimmed::<EncryptionKey>))]
    encryption_key: Vec<EncryptionKey>,
}

pub(crate) async fn run(Args { data_dir, from, database_url, encryption_key }: Args) -> Result<()> {
    if let Some(url) = database_url {
        return spawn_blocking(|| {
            report(hookstep_store::renumber(url.clone())?)?;
            report_live(hookstep_store::live_keys(url)?)
        })
        .await?;
    }
    let from = from.context("give --from")?;
    let restored = hookstep_store::restore(&data_dir, &from, encryption_key, signals::interrupted()?).await;
    let Restored { next_number, replaced, has_key, upheld, live_keys } = restored.context("cannot restore")?;
    report(next_number)?;
    if let Some(folder) = replaced {
        output::line(format_args!("What was replaced is in {}. Delete it when you are sure.", folder.display()))?;
    }
    if !has_key {
        output::line(
            "No key in the folder opens its secrets. Start the server with the --encryption-key that it had.",
        )?;
    }
    report_upheld(upheld)?;
    live_keys.map_or(Ok(()), report_live)
}

fn report(next_number: i64) -> Result<()> {
    output::line(format_args!("Restored. Sequences and delivery ids go on from {next_number}."))
}

fn report_upheld(Upheld { revoked_keys, unreadable_secrets }: Upheld) -> Result<()> {
    list("These API keys were revoked after the backup, or went with their organisation, and stay so:", revoked_keys)?;
    if !unreadable_secrets.is_empty() {
        output::line(
            "\nThese webhooks were changed after the backup, and have its secrets again. Rotate any that you had \
             rotated,\nor restore once more with the earlier and the later encryption key in HOOKSTEP_ENCRYPTION_KEY:",
        )?;
    }
    unreadable_secrets.iter().try_for_each(output::line)
}

fn report_live(LiveKeys { api_keys, has_generated_operator_key }: LiveKeys) -> Result<()> {
    output::line(
        "\nWhat was revoked or rotated after the backup is not known. Signing secrets are as they were then.",
    )?;
    if has_generated_operator_key {
        output::line("The generated operator key of that time is live. `hookstep operator-key` replaces it.")?;
    }
    list("These API keys are live. Revoke any that you had revoked:", api_keys)
}

fn list(heading: &str, keys: Vec<NamedKey>) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    output::line(format_args!("\n{heading}"))?;
    let rows = keys.into_iter().map(|NamedKey { id, name, org, .. }| {
        [id, org.map_or_else(|| "all".into(), |org| org.0.to_string()), name.unwrap_or_default()]
    });
    output::table(["ID", "ORG", "NAME"], rows)
}
