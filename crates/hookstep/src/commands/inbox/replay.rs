//! `hookstep inbox replay`.

use super::Filters;
use crate::commands::receive::FeedAccess;
use crate::{exit, output};
use anyhow::{Context, Result, anyhow};
use futures_util::{StreamExt, TryStreamExt, stream};
use hookstep_inbox::{Admin, Feed, Selection, Status};
use serde::Serialize;
use std::time::{Duration, Instant};

const FETCHES_AT_ONCE: usize = 8;
const LOG_PROGRESS_EVERY: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[group(id = "replay")]
pub(super) struct Args {
    #[command(flatten)]
    filters: Filters,

    /// Only count the events
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    feed: FeedAccess,
}

#[derive(Default, Serialize)]
struct Replayed {
    dry_run: bool,
    queued: usize,
    /// Those of them whose pruned bodies are read from the feed.
    fetched: usize,
    /// Left out, for want of a body.
    missing: usize,
}

/// Tells a person now and then that a long step is moving.
struct Progress(Instant);

impl Progress {
    fn tell(&mut self, count: usize, what: &str) {
        if self.0.elapsed() >= LOG_PROGRESS_EVERY {
            self.0 = Instant::now();
            tracing::info!("{count} {what} so far");
        }
    }
}

pub(super) async fn run(inbox: &mut Admin, Args { filters, dry_run, feed }: Args, as_json: bool) -> Result<()> {
    let (mut selection, feed) = (Selection::try_from(filters)?, feed.open()?);
    if selection.statuses.contains(&Status::Pending) {
        return Err(exit::wrong_setting(anyhow!(
            "--status pending: those are queued already; `hookstep inbox retry ID` ends a wait"
        )));
    }
    if selection.statuses.is_empty() {
        selection.statuses = vec![Status::Handled, Status::Failed];
    }
    let (mut replayed, mut progress) = (Replayed { dry_run, ..Replayed::default() }, Progress(Instant::now()));
    if dry_run || feed.is_some() {
        gather(inbox, &selection, feed.as_ref(), &mut replayed, &mut progress).await?;
    }
    if !dry_run {
        (replayed.queued, replayed.missing) =
            inbox.replay(&selection, |queued| progress.tell(queued, "events are queued"))?;
    }
    if as_json {
        return output::json(&replayed);
    }
    let Replayed { queued, fetched, missing, .. } = replayed;
    let verb = if dry_run { "Would queue" } else { "Queued" };
    let from_the_feed = if fetched > 0 { format!(", {fetched} of them read from the feed") } else { String::new() };
    output::line(format_args!("{verb} {queued} event{}{from_the_feed}.", if queued == 1 { "" } else { "s" }))?;
    match (missing, feed) {
        (0, _) => Ok(()),
        (_, Some(_)) => {
            output::line(format_args!("{missing} missing: their bodies are pruned, and the feed no longer has them."))
        }
        (_, None) => output::line(format_args!(
            "{missing} missing: their bodies are pruned. Give --feed-url and --feed-key to read them."
        )),
    }
}

/// Counts the events, and reads from the feed the bodies that were pruned. A dry run keeps none of those.
async fn gather(
    inbox: &Admin,
    selection: &Selection,
    feed: Option<&Feed>,
    replayed: &mut Replayed,
    progress: &mut Progress,
) -> Result<()> {
    const UNCHANGED: &str = "nothing was replayed";
    let mut unchecked = feed;
    for step in inbox.survey(selection) {
        let (whole, bodiless) = step?;
        (replayed.queued, replayed.missing) = (replayed.queued + whole, replayed.missing + bodiless.len());
        progress.tell(replayed.queued, "events are found");
        let Some(feed) = feed.filter(|_| !bodiless.is_empty()) else { continue };
        // With another organisation's key, every event would only seem to be gone.
        if let Some((feed, own)) = unchecked.take().zip(inbox.health()?.feeds.pop()) {
            feed.of_webhook(own.webhook).end().await.context(UNCHANGED)?;
        }
        let fetches = stream::iter(&bodiless).map(async |event| feed.event(&event.id).await.map(|body| (event, body)));
        let mut fetches = fetches.buffered(FETCHES_AT_ONCE);
        while let Some((event, body)) = fetches.try_next().await.context(UNCHANGED)? {
            let Some(body) = body else { continue };
            if !replayed.dry_run {
                inbox.restore_body(event, &body)?;
            }
            (replayed.queued, replayed.fetched, replayed.missing) =
                (replayed.queued + 1, replayed.fetched + 1, replayed.missing - 1);
            progress.tell(replayed.fetched, "bodies are read from the feed");
        }
    }
    Ok(())
}
