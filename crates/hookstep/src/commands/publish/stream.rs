//! Publishing JSON Lines in order, one batch at a time, and saying how far that came.

use super::lines::{Batches, Line};
use super::sender::{Sender, Unconfirmed};
use crate::{input, output, signals};
use anyhow::{Result, anyhow, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use std::path::Path;
use tokio::sync::mpsc;

#[derive(Deserialize)]
struct Receipts {
    data: Vec<IgnoredAny>,
}

/// True at every await, so that a failure or an interruption can say where to go on.
struct Progress {
    from_line: u64,
    events: u64,
    /// Every event from `from_line` up to this line is stored.
    next_line: u64,
    /// The last line of a request whose outcome is not known.
    in_doubt_through: Option<u64>,
}

pub(super) async fn publish(sender: &Sender, file: &Path, from_line: u64, as_json: bool) -> Result<()> {
    let bar = progress_bar(file)?;
    let batches = read_ahead(Batches::new(bar.wrap_read(input::open(file)?), from_line));
    let mut progress = Progress { from_line, events: 0, next_line: from_line, in_doubt_through: None };
    let result = tokio::select! {
        () = signals::interrupted()? => Err(anyhow!("interrupted")),
        result = send_all(sender, batches, &mut progress, &bar) => result,
    };
    bar.finish_and_clear();

    match (result, progress.events) {
        (Err(error), _) => bail!("{error:#}\n{}", progress.way_on()),
        (Ok(()), events) if as_json => output::json(&json!({"published": events})),
        (Ok(()), 1) => output::line("Published 1 event."),
        (Ok(()), events) => output::line(format_args!("Published {events} events.")),
    }
}

/// It is drawn only if standard error is a terminal.
fn progress_bar(file: &Path) -> Result<ProgressBar> {
    let size = file.metadata().ok().filter(|metadata| metadata.is_file() && !input::is_stdin(file));
    let (bar, template) = match size {
        Some(metadata) => (ProgressBar::new(metadata.len()), "{wide_bar} {msg}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {msg}"),
    };
    let bar = bar.with_style(ProgressStyle::with_template(template)?).with_finish(ProgressFinish::AndClear);
    Ok(bar.with_message("0 published"))
}

/// Reads on a thread of its own, since a read from a pipe blocks and cannot be interrupted.
fn read_ahead(batches: impl Iterator<Item = Result<Vec<Line>>> + Send + 'static) -> mpsc::Receiver<Result<Vec<Line>>> {
    let (queue, queued) = mpsc::channel(1);
    tokio::task::spawn_blocking(move || {
        for batch in batches {
            let is_fault = batch.is_err();
            if queue.blocking_send(batch).is_err() || is_fault {
                break;
            }
        }
    });
    queued
}

async fn send_all(
    sender: &Sender,
    mut batches: mpsc::Receiver<Result<Vec<Line>>>,
    progress: &mut Progress,
    bar: &ProgressBar,
) -> Result<()> {
    while let Some(batch) = batches.recv().await {
        send_batch(sender, &batch?, progress, bar).await?;
    }
    Ok(())
}

/// A refused batch stores nothing, and is sent again in halves. That gets through one that was only too big, for a
/// proxy or for the limit on deliveries, and otherwise publishes every line before the one at fault.
async fn send_batch(sender: &Sender, mut rest: &[Line], progress: &mut Progress, bar: &ProgressBar) -> Result<()> {
    let mut size = rest.len();
    loop {
        let (part, after) = rest.split_at(size.min(rest.len()));
        let Some(last) = part.last() else { return Ok(()) };
        let events = Vec::from_iter(part.iter().map(|line| line.event.as_str())).join(",");

        progress.in_doubt_through = Some(last.number);
        let sent = sender.post::<Receipts>("events/batch", &format!(r#"{{"events":[{events}]}}"#), bar).await;
        if !matches!(sent, Err(Unconfirmed::InDoubt(_))) {
            progress.in_doubt_through = None;
        }
        match sent {
            Ok(receipts) => {
                progress.events += receipts.data.len() as u64;
                progress.next_line = last.number + 1;
                bar.set_message(format!("{} published", progress.events));
                rest = after;
            }
            Err(Unconfirmed::Invalid(_)) if part.len() > 1 => size = part.len() / 2,
            Err(Unconfirmed::Invalid(cause)) => {
                bail!("line {}: {}", last.number, cause.replace("events[0].", "").replace("events[0]", "the event"))
            }
            Err(Unconfirmed::NotStored(cause) | Unconfirmed::InDoubt(cause)) => bail!(cause),
        }
    }
}

impl Progress {
    fn way_on(&self) -> String {
        let Self { from_line, events, next_line, in_doubt_through } = *self;
        let published = (events > 0).then(|| format!("Published: {}.", span(from_line, next_line - 1)));
        match (published, in_doubt_through) {
            (None, None) => "Nothing was published.".into(),
            (Some(published), None) => format!("{published} Nothing later was. Go on with --from-line {next_line}."),
            (published, Some(last)) => format!(
                "{} Unconfirmed: {}, of which all or none were published. Nothing later was.\n\
                 If the feed has them, go on with --from-line {}. If not, or if each has an `idempotency_key`, \
                 with --from-line {next_line}.",
                published.as_deref().unwrap_or("Published for certain: nothing."),
                span(next_line, last),
                last + 1,
            ),
        }
    }
}

fn span(first: u64, last: u64) -> String {
    if first == last { format!("line {first}") } else { format!("lines {first} to {last}") }
}
