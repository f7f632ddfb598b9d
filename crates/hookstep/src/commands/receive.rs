//! `hookstep receive`: the receiving end.

use crate::flags::{
    Hidden, count, header, http_url, key, listen_address, path, patterns, positive_duration, switch, trimmed,
};
use crate::http::{self, Listener};
use crate::keys::{self, Keys};
use crate::logging::Logging;
use crate::provider::Sender;
use crate::{exit, signals};
use anyhow::{Context, Result};
use hookstep_core::options::{Headers, MaxInFlight, Options, OptionsPatch, Ordering};
use hookstep_core::{pattern::Pattern, time::Timestamp};
use hookstep_inbox::{Commands, Config, Feed, Forwarder, Handler, Inbox, Reconcile};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio_util::sync::CancellationToken;
use url::Url;

#[derive(clap::Args)]
#[command(mut_arg("secret", |secret| secret.required_unless_present("as_keeper")))]
pub(crate) struct Args {
    /// Address at which deliveries are taken, on any path
    #[arg(long, env = "HOOKSTEP_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:3000")]
    #[arg(value_parser = listen_address)]
    listen: String,

    #[command(flatten)]
    tls: http::TlsFiles,

    #[command(flatten)]
    folder: Folder,

    #[command(flatten)]
    keys: Keys,

    #[command(flatten)]
    sender: Sender,

    /// POST each event here, signed afresh; 2xx means done
    #[arg(long, env = "HOOKSTEP_FORWARD_TO", value_name = "URL", hide_env_values = true, value_parser = Hidden(http_url))]
    forward_to: Option<Url>,

    /// Sign what is forwarded with this secret; may be repeated [default: every --secret]
    #[arg(long, env = "HOOKSTEP_FORWARD_SECRET", value_name = "SECRET", hide_env_values = true)]
    #[arg(requires = "forward_to", value_parser = Hidden(trimmed::<String>))]
    forward_secret: Vec<String>,

    /// A header to send with what is forwarded; may be repeated
    #[arg(
        long,
        env = "HOOKSTEP_FORWARD_HEADER",
        value_name = "NAME: VALUE",
        hide_env_values = true,
        value_delimiter = '\n'
    )]
    #[arg(requires = "forward_to", value_parser = Hidden(header))]
    forward_header: Vec<(String, String)>,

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

    /// After so many attempts an event is failed, and the rest move [default: no end]
    #[arg(long, env = "HOOKSTEP_MAX_ATTEMPTS", value_name = "N", value_parser = count::<1_000_000_000>)]
    max_attempts: Option<u32>,

    /// What a failing event holds up: all later ones, those about its object, or none [default: strict]
    #[arg(long, env = "HOOKSTEP_ORDERING", value_name = "strict|object|none", value_parser = trimmed::<Ordering>)]
    ordering: Option<Ordering>,

    /// Events at once; above 1, the default ordering is object [default: 1 in strict order, else 16]
    #[arg(long, env = "HOOKSTEP_MAX_IN_FLIGHT", value_name = "N", value_parser = trimmed::<MaxInFlight>)]
    max_in_flight: Option<MaxInFlight>,

    /// Hand on only these types, such as card.*; may be repeated [default: all]
    #[arg(long, env = "HOOKSTEP_EVENTS", value_name = "PATTERN", value_delimiter = ',')]
    events: Vec<Pattern>,

    /// Also hand on tests that have a real type, such as a catalog's example
    #[arg(long, env = "HOOKSTEP_FORWARD_TESTS", value_parser = switch)]
    forward_tests: bool,

    /// Store stale events without handing them on
    #[arg(long, env = "HOOKSTEP_DROP_STALE", value_parser = switch)]
    drop_stale: bool,

    #[command(flatten)]
    feed: FeedAccess,

    /// The webhook that delivers here, and whose events are read from the feed; may be repeated
    #[arg(long, env = "HOOKSTEP_WEBHOOK", value_name = "ID", value_delimiter = ',', value_parser = filled)]
    webhook: Vec<String>,

    /// Read a thin event's data from the feed before handing it on
    #[arg(long, env = "HOOKSTEP_FETCH_DATA", value_parser = switch)]
    fetch_data: bool,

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

    /// Address at which /metrics is served, without a key
    #[arg(long, env = "HOOKSTEP_METRICS_LISTEN", value_name = "ADDRESS", value_parser = listen_address)]
    metrics_listen: Option<String>,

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

#[derive(clap::Args)]
pub(crate) struct FeedAccess {
    /// The base URL of the sender, whose feed is read
    #[arg(long, env = "HOOKSTEP_FEED_URL", value_name = "BASE", requires = "feed_key", value_parser = Hidden(http_url))]
    feed_url: Option<Url>,

    /// An API key of the organisation that may read the feed
    #[arg(long, env = "HOOKSTEP_FEED_KEY", value_name = "KEY", requires = "feed_url", hide_env_values = true)]
    #[arg(value_parser = Hidden(key))]
    feed_key: Option<String>,
}

impl FeedAccess {
    pub(crate) fn open(self) -> Result<Option<Feed>> {
        Ok(self.feed_url.zip(self.feed_key).map(|(url, key)| Feed::new(url, key, None, None)).transpose()?)
    }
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
    let recipe = args.sender.recipe();
    let verifier = args.keys.verifier(recipe.as_ref()).unwrap_or_else(|cause| Keys::refuse(cause));
    let (feed, mut webhooks) = (args.feed.open()?, args.webhook);
    webhooks.sort_unstable();
    webhooks.dedup();
    if feed.is_some() && webhooks.is_empty() {
        let missing = "--feed-url needs --webhook ID, so that only that webhook's events are read; \
            add the id of each webhook that delivers here, which `hookstep webhooks list` shows";
        exit::wrong_usage(missing)
    }
    if recipe.is_some() && (feed.is_some() || args.drop_stale) {
        exit::wrong_usage("--feed-url and --drop-stale work only with Hookstep's own deliveries; leave out --provider")
    }
    if feed.is_none() && args.fetch_data {
        exit::wrong_usage("--fetch-data needs --feed-url and --feed-key, to read the data from")
    }
    let options =
        OptionsPatch { ordering: args.ordering, max_in_flight: args.max_in_flight, ..OptionsPatch::default() };
    let Ok(options) = options.for_a_new_webhook().apply_checked(Options::default()) else {
        exit::wrong_usage("--ordering strict needs --max-in-flight 1; leave out one of the two")
    };
    let headers = Headers::new(args.forward_header.iter().map(|(name, value)| (&**name, &**value)));
    let headers = headers.context("--forward-header").map_err(exit::wrong_setting)?;
    let stop_requested = signals::stop_requested()?;
    rlimit::increase_nofile_limit(u64::MAX).context("cannot read the open-file limit")?;
    let handler = match (args.forward_to, args.exec) {
        (Some(url), _) => {
            let secrets = if args.forward_secret.is_empty() {
                args.keys.secrets(recipe.as_ref())?
            } else {
                keys::secrets(&args.forward_secret, recipe.as_ref()).unwrap_or_else(|cause| {
                    exit::wrong_usage(format_args!("invalid value for '--forward-secret <SECRET>': {cause}"))
                })
            };
            if secrets.is_empty() {
                exit::wrong_usage("a public key cannot sign what is forwarded; give --forward-secret")
            }
            Handler::Forward(Box::new(Forwarder::new(url, recipe.clone().unwrap_or_default(), secrets, &headers)?))
        }
        (None, Some(command)) => Handler::Exec(Box::new(commands(&command, &data_dir))),
        (None, None) => Handler::Print,
    };
    let feeds = feed.iter().flat_map(|feed| webhooks.iter().map(|id| feed.of_webhook(id.clone())));
    let reconcile =
        feeds.map(|feed| Reconcile { feed, every: args.reconcile_every, since: args.reconcile_since }).collect();
    let listener = Listener::bind(&args.listen, args.tls.watch()?).await?;
    let for_metrics = match &args.metrics_listen {
        Some(address) => Some(Listener::bind(address, None).await?),
        None => None,
    };
    let inbox = Inbox::start(Config {
        data_dir,
        verifier,
        recipe,
        handler,
        handler_timeout: args.handler_timeout,
        retry_schedule: args.retry_schedule,
        events: patterns(args.events)?,
        forward_tests: args.forward_tests,
        drop_stale: args.drop_stale,
        max_backlog: args.max_backlog,
        options,
        max_attempts: args.max_attempts,
        data_from: feed.filter(|_| args.fetch_data).zip(webhooks.first()).map(|(feed, id)| feed.of_webhook(id.clone())),
        webhooks,
        reconcile,
    })?;

    let stop = CancellationToken::new();
    if let Some(listener) = for_metrics {
        tracing::info!("metrics are at http://{}/metrics", listener.address()?);
        tokio::spawn(listener.serve_unannounced(inbox.metrics_router(), args.patience, stop.clone()));
    }
    tokio::join!(listener.serve(inbox.router(), args.patience, stop.clone()), async {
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
