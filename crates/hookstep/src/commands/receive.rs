//! `hookstep receive`: the receiving end.

use crate::flags::{Hidden, count, http_url, key, listen_address, path, patterns, positive_duration, switch, trimmed};
use crate::logging::Logging;
use crate::{http, signals};
use anyhow::{Context, Result};
use clap::error::ErrorKind;
use hookstep_core::{pattern::Pattern, time::Timestamp};
use hookstep_inbox::{Commands, Config, Feed, Forwarder, Handler, Inbox, Reconcile};
use hookstep_protocol::Secret;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio_util::sync::CancellationToken;
use url::Url;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Address at which deliveries are taken, on any path
    #[arg(long, env = "HOOKSTEP_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:3000")]
    #[arg(value_parser = listen_address)]
    listen: String,

    #[command(flatten)]
    folder: Folder,

    /// The webhook's signing secret; may be repeated, for rotation
    #[arg(long, env = "HOOKSTEP_SECRET", hide_env_values = true, value_delimiter = ',')]
    #[arg(required_unless_present = "as_keeper", value_parser = Hidden(trimmed::<Secret>))]
    secret: Vec<Secret>,

    /// POST each event here, signed with every secret; 2xx means done
    #[arg(long, env = "HOOKSTEP_FORWARD_TO", value_name = "URL", hide_env_values = true, value_parser = Hidden(http_url))]
    forward_to: Option<Url>,

    /// Or run this shell command with each event on standard input; exit 0 means done [default: print each event]
    #[arg(long, env = "HOOKSTEP_EXEC", value_name = "COMMAND", conflicts_with = "forward_to", value_parser = filled)]
    exec: Option<String>,

    /// How `receive` starts the process that runs its commands
    #[arg(long, hide = true, requires = "exec")]
    as_keeper: bool,

    /// How long the application has for one event
    #[arg(long, env = "HOOKSTEP_HANDLER_TIMEOUT", value_name = "DURATION", default_value = "30s")]
    #[arg(value_parser = positive_duration)]
    handler_timeout: Duration,

    /// The waits when the application fails; the last one repeats
    #[arg(long, env = "HOOKSTEP_RETRY_SCHEDULE", value_name = "WAITS", default_value = "1s,5s,30s,5m")]
    #[arg(value_delimiter = ',', value_parser = positive_duration)]
    retry_schedule: Vec<Duration>,

    /// Hand on only these types, such as card.*; may be repeated [default: all]
    #[arg(long, env = "HOOKSTEP_EVENTS", value_name = "PATTERN", value_delimiter = ',')]
    events: Vec<Pattern>,

    /// Also hand on tests that have a real type, such as a catalog's example
    #[arg(long, env = "HOOKSTEP_FORWARD_TESTS", value_parser = switch)]
    forward_tests: bool,

    /// Store stale events without handing them on
    #[arg(long, env = "HOOKSTEP_DROP_STALE", value_parser = switch)]
    drop_stale: bool,

    /// Reconcile with the feed of the sender at this base URL
    #[arg(long, env = "HOOKSTEP_FEED_URL", value_name = "BASE", requires = "feed_key", value_parser = Hidden(http_url))]
    feed_url: Option<Url>,

    /// An API key of the organisation that may read the feed
    #[arg(long, env = "HOOKSTEP_FEED_KEY", value_name = "KEY", requires = "feed_url", hide_env_values = true)]
    #[arg(value_parser = Hidden(key))]
    feed_key: Option<String>,

    /// The webhook whose events are read from the feed; may be repeated
    #[arg(long, env = "HOOKSTEP_WEBHOOK", value_name = "ID", requires = "feed_url", value_delimiter = ',')]
    #[arg(value_parser = filled)]
    webhook: Vec<String>,

    /// How often to reconcile, after doing so at the start
    #[arg(long, env = "HOOKSTEP_RECONCILE_EVERY", value_name = "DURATION", default_value = "1h")]
    #[arg(value_parser = positive_duration)]
    reconcile_every: Duration,

    /// Where reconciling starts; an earlier time than before reads again from there [default: the inbox's creation]
    #[arg(long, env = "HOOKSTEP_RECONCILE_SINCE", value_name = "TIME", requires = "feed_url")]
    reconcile_since: Option<Timestamp>,

    /// Unhandled events past which the sender is asked to slow down
    #[arg(long, env = "HOOKSTEP_MAX_BACKLOG", value_name = "N", default_value = "1000000")]
    #[arg(value_parser = count::<1_000_000_000>)]
    max_backlog: u32,

    #[command(flatten)]
    patience: http::Patience,

    #[command(flatten)]
    pub logging: Logging,
}

#[derive(clap::Args)]
pub(crate) struct Folder {
    /// Folder of the inbox's database
    #[arg(long, env = "HOOKSTEP_DATA_DIR", value_name = "DIR", default_value = "./hookstep-inbox", global = true)]
    #[arg(value_parser = path)]
    pub data_dir: PathBuf,
}

/// An empty command would succeed for every event, and an empty id would name no webhook.
fn filled(text: &str) -> Result<String, &'static str> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned).ok_or("must not be empty")
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let data_dir = args.folder.data_dir;
    if let Some(command) = args.exec.as_ref().filter(|_| args.as_keeper) {
        return Ok(hookstep_inbox::keep(command, &data_dir).await?);
    }
    if args.feed_url.is_some() && args.webhook.is_empty() {
        let missing = "--feed-url needs --webhook ID, so that only that webhook's events are read; \
            add the id of each webhook that delivers here, which `hookstep webhooks list` shows\n";
        clap::Error::raw(ErrorKind::MissingRequiredArgument, missing).exit();
    }
    let stop_requested = signals::stop_requested()?;
    rlimit::increase_nofile_limit(u64::MAX).context("cannot read the open-file limit")?;
    let handler = match (args.forward_to, args.exec) {
        (Some(url), _) => Handler::Forward(Box::new(Forwarder::new(url, args.secret.clone())?)),
        (None, Some(command)) => Handler::Exec(Box::new(commands(&command, &data_dir))),
        (None, None) => Handler::Print,
    };
    let feed = args.feed_url.zip(args.feed_key).map(|(url, key)| Feed::new(url, key, None, None)).transpose()?;
    let feeds = feed.iter().flat_map(|feed| args.webhook.iter().map(|id| feed.of_webhook(id.clone())));
    let listener = http::bind(&args.listen).await?;
    let inbox = Inbox::start(Config {
        data_dir,
        secrets: args.secret,
        handler,
        handler_timeout: args.handler_timeout,
        retry_schedule: args.retry_schedule,
        events: patterns(args.events)?,
        forward_tests: args.forward_tests,
        drop_stale: args.drop_stale,
        max_backlog: args.max_backlog,
        reconcile: feeds
            .map(|feed| Reconcile { feed, every: args.reconcile_every, since: args.reconcile_since })
            .collect(),
    })?;

    let stop = CancellationToken::new();
    tokio::join!(http::serve(listener, inbox.router(), args.patience, stop.clone()), async {
        stop_requested.await;
        stop.cancel();
    });
    inbox.stop().await;
    Ok(())
}

fn commands(command: &str, data_dir: &Path) -> Commands {
    // After `=`, a value may start with a dash.
    let values = [format!("--exec={command}"), format!("--data-dir={}", data_dir.display())];
    let arguments = ["receive".to_owned(), "--as-keeper".to_owned()].into_iter().chain(values);
    Commands::new(data_dir.to_owned(), arguments.map(Into::into).collect())
}
