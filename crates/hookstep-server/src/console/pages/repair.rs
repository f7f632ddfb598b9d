//! A webhook's Repair tab: replaying a range of the feed, and skipping many deliveries at once.

use super::feed::utc;
use crate::console::confirm::{Answer, Confirm, Subject};
use crate::console::form::{Faults, send_back};
use crate::console::words::{AboutNumber, AboutTime, AboutWebhook, sentence};
use crate::console::{Result, Routes, done::Done, frame::Frame, on_webhook::OnWebhook, params::Query, show};
use crate::ops::ReplayRange;
use askama::Template;
use axum::routing::{get, post};
use hookstep_store::{Replay, Webhook};
use serde::Deserialize;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/orgs/{org}/webhooks/{webhook}/repair", get(tab))
        .route("/console/orgs/{org}/webhooks/{webhook}/replay", get(replay).post(replay))
        .route("/console/orgs/{org}/webhooks/{webhook}/replay/cancel", post(cancel_replay))
        .route("/console/orgs/{org}/webhooks/{webhook}/skip", get(skip).post(skip))
}

/// Of both forms.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    created_since: String,
    created_before: String,
    through_sequence: String,
}

impl Fields {
    fn range(&self, faults: &mut Faults) -> Option<ReplayRange> {
        let since = faults.check("created_since", utc(self.created_since.trim()));
        let before = faults.optional("created_before", &self.created_before, |text| utc(&text));
        Some(ReplayRange { created_since: since?, created_before: before? })
    }

    /// A number beyond the line's end is refused, or it would take deliveries that arrive before the confirmation.
    fn last_to_skip(&self, webhook: &Webhook) -> Result<i64, String> {
        let (first, last) = (webhook.oldest_position, webhook.state.line.next_position - 1);
        match self.through_sequence.trim().trim_start_matches('#').parse() {
            _ if webhook.pending() == 0 => Err("no delivery is waiting".into()),
            Ok(sequence) if (first..=last).contains(&sequence) => Ok(sequence),
            _ => Err(format!("must be a whole number from {first} to {last}")),
        }
    }
}

#[derive(Template)]
#[template(path = "repair.html")]
struct Repair {
    frame: Frame,
    webhook: Webhook,
    fields: Fields,
    faults: Faults,
}

impl Repair {
    /// By time, since nobody has counted the events ahead.
    fn percent(replay: &Replay) -> u128 {
        let [covered, all] = [replay.reached, replay.created_through].map(|end| end.since(replay.created_since));
        covered.as_micros() * 100 / all.as_micros().max(1)
    }
}

async fn tab(OnWebhook { frame, webhook, .. }: OnWebhook) -> Result {
    show(Repair { frame, webhook, fields: Fields::default(), faults: Faults::default() })
}

async fn replay(on: OnWebhook, Query(fields): Query<Fields>, answer: Answer) -> Result {
    const NO_EVENT: &str = "the feed has no event in that range that this webhook asks for";
    let (OnWebhook { frame, webhooks, webhook, .. }, mut faults) = (on, Faults::default());
    let Some(range) = fields.range(&mut faults) else { return send_back(Repair { frame, webhook, fields, faults }) };
    let tab = format!("{}/repair", webhook.path());
    let confirm = Confirm::new(frame.clone(), "Replay these events?", Subject::of(&webhook), "Start replay", &tab);
    if let Some(confirm) = confirm.unless(&answer) {
        match webhooks.count_replayed(webhook.id, &range).await {
            Ok(0) => faults.add("", NO_EVENT),
            Ok(count) => {
                return confirm.ask(
                    replay_extent(&range, count),
                    "They join the end of the line, and the receiver gets them whether or not it has had them before.",
                );
            }
            Err(error) => faults.note(error)?,
        }
    } else {
        match webhooks.replay(webhook.id, range, None).await {
            Ok(after) if after.replay.is_some() => return Ok(Done::Replaying.at(&tab)),
            Ok(after) if after.state.line.next_position > webhook.state.line.next_position => {
                return Ok(Done::Replayed.at(&tab));
            }
            Ok(_) => faults.add("", NO_EVENT),
            Err(error) => faults.note(error)?,
        }
    }
    send_back(Repair { frame, webhook, fields, faults })
}

async fn cancel_replay(OnWebhook { webhooks, webhook, .. }: OnWebhook) -> Result {
    webhooks.cancel_replay(webhook.id).await?;
    Ok(Done::ReplayCancelled.at(&format!("{}/repair", webhook.path())))
}

fn replay_extent(range: &ReplayRange, count: usize) -> String {
    let (since, before) = (range.created_since.utc(), range.created_before.map_or("now".into(), |at| at.utc()));
    sentence(format_args!("{} from {since} until {before}", count.counted("event", "events")))
}

async fn skip(on: OnWebhook, Query(fields): Query<Fields>, answer: Answer) -> Result {
    let (OnWebhook { frame, webhooks, webhook, .. }, mut faults) = (on, Faults::default());
    let Some(last) = faults.check("through_sequence", fields.last_to_skip(&webhook)) else {
        return send_back(Repair { frame, webhook, fields, faults });
    };
    let (question, tab) =
        (format!("Skip every waiting delivery up to and including #{last}?"), format!("{}/repair", webhook.path()));
    if let Some(confirm) = Confirm::new(frame, question, Subject::of(&webhook), "Skip deliveries", &tab).unless(&answer)
    {
        let count = webhooks.count_pending(webhook.id, last).await?.counted("delivery", "deliveries");
        return confirm.ask(
            sentence(format_args!("{count} of the {} waiting will be skipped", webhook.pending().grouped())),
            "The receiver will not get these events, and the line moves on without them. \
             You can still replay them while the feed keeps them.",
        );
    }
    webhooks.skip_through(webhook.id, last, None).await?;
    Ok(Done::SkippedMany.at(&tab))
}
