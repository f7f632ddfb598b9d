//! `hookstep import`: copying what another sender knows of its customers. A second run changes only what differs.

mod applications;
mod client;
mod credentials;
mod endpoints;
mod event_types;
mod report;

use crate::flags::{Hidden, http_url, key, trimmed};
use anyhow::{Context, Result};
use client::{Client, IfKnown};
use indicatif::{ProgressBar, ProgressStyle};
use report::Report;
use url::Url;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    source: Source,
}

#[derive(clap::Subcommand)]
enum Source {
    /// Copy event types, applications and endpoints from Svix, and exit with 1 if anything is left out
    Svix(Svix),
}

#[derive(clap::Args)]
struct Svix {
    /// Svix's base URL
    #[arg(long, value_name = "BASE", value_parser = Hidden(http_url))]
    from: Url,

    /// A token for Svix
    #[arg(long, env = "HOOKSTEP_SVIX_TOKEN", hide_env_values = true, value_name = "TOKEN", value_parser = Hidden(key))]
    svix_token: String,

    /// Hookstep's base URL
    #[arg(long, env = "HOOKSTEP_URL", value_name = "BASE", default_value = "http://127.0.0.1:8080")]
    #[arg(value_parser = Hidden(http_url))]
    url: Url,

    /// A key for all organisations, with orgs:manage and webhooks:manage
    #[arg(long, env = "HOOKSTEP_KEY", hide_env_values = true, value_parser = Hidden(key))]
    key: String,

    /// What the signature's headers begin with: webhook, if Svix sends white-label headers
    #[arg(long, value_name = "PREFIX", default_value = "svix", value_parser = trimmed::<String>)]
    header_prefix: String,

    /// Change nothing, and show what would be done
    #[arg(long)]
    dry_run: bool,
}

struct Import {
    svix: Client,
    hookstep: Client,
    header_prefix: String,
    /// Whether Hookstep runs with `--svix-api`, without which no secret or header can be compared.
    reads_back: bool,
    progress: ProgressBar,
    report: Report,
}

pub(crate) async fn run(Args { source: Source::Svix(args) }: Args) -> Result<()> {
    let hookstep = Client::new("Hookstep", &args.url, args.key, args.dry_run)?;
    let import = Import {
        svix: Client::new("Svix", &args.from, args.svix_token, true)?,
        reads_back: hookstep.get("api/v1/health/ping").await.if_known()?.is_some(),
        hookstep,
        header_prefix: args.header_prefix,
        progress: ProgressBar::no_length().with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}")?),
        report: Report::default(),
    };
    let copied = async {
        import.event_types().await?;
        import.applications().await
    };
    let copied = copied.await.context("the import stopped early; run it again to go on");
    import.progress.finish_and_clear();
    let left_out = import.report.print(args.dry_run)?;
    copied?;
    anyhow::ensure!(left_out == 0, "not everything could be taken; the table says why");
    Ok(())
}

impl Import {
    /// The bar shows only on a terminal, so the log is told too.
    fn begin(&self, count: usize, what: &'static str) {
        self.progress.suspend(|| tracing::info!("going through {count} {what}"));
        self.progress.reset();
        self.progress.set_length(count as u64);
        self.progress.set_message(what);
    }
}
