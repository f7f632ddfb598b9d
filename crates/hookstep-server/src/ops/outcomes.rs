//! What became of an event at each webhook, and why, in words.

use super::{Result, Right, Webhooks};
use hookstep_core::line::{DeliveryStatus, Status};
use hookstep_core::{id::EventId, time::Timestamp, verdict::Verdict};
use hookstep_store::{Delivery, Outcome, Page, Paging, Webhook, now};

impl<R: Right> Webhooks<R> {
    /// Also of an event that has left the feed, for as long as a webhook holds it.
    pub(crate) async fn outcomes(&self, event: EventId, paging: Paging) -> Result<Page<Outcome>> {
        let horizon = self.app.rules.retention.horizon();
        let is_held = event.created_at() < horizon && self.store.is_held(self.org.key, event).await?;
        Ok(self
            .store
            .outcomes(self.org.key, event, if is_held { Timestamp::default() } else { horizon }, paging)
            .await?)
    }
}

pub(crate) fn explain(Outcome { verdict, webhook, deliveries, .. }: &Outcome) -> String {
    let pending = deliveries.iter().find(|delivery| delivery.status == DeliveryStatus::Pending);
    let last_answer =
        deliveries.last().and_then(|delivery| delivery.attempts.last()).map(|attempt| match attempt.status_code {
            Some(status) => format!(" The last answer was HTTP {status}."),
            None => " The last attempt got no answer.".into(),
        });
    match verdict {
        Verdict::Delivered => "The receiver accepted it.".into(),
        Verdict::Pending => webhook
            .as_ref()
            .zip(pending)
            .map_or("It waits in the line.".into(), |(webhook, delivery)| wait(webhook, delivery)),
        Verdict::Exhausted => format!("Every attempt failed.{}", last_answer.unwrap_or_default()),
        Verdict::Skipped
            if deliveries.last().and_then(|last| last.attempts.last()).is_some_and(|it| it.is_skipped()) =>
        {
            "The webhook's transformation skipped it.".into()
        }
        Verdict::Skipped => "An admin skipped its delivery.".into(),
        Verdict::Expired => "Its delivery waited too long, and was given up.".into(),
        Verdict::Disabled => "The webhook wanted it, but was disabled, by an admin or by an answer of 410 Gone.".into(),
        Verdict::NotSubscribed => "The webhook did not ask for this type of event at the time.".into(),
        Verdict::Filtered => "The filter or the channels that the webhook had at the time did not let it pass.".into(),
        Verdict::RegisteredLater => "The webhook was registered after the event was published.".into(),
        Verdict::WebhookDeleted => "The webhook has been deleted since, and its log with it.".into(),
        Verdict::Unknown => "The event is older than the record of what this webhook asked for.".into(),
    }
}

fn wait(webhook: &Webhook, delivery: &Delivery) -> String {
    let line = webhook.state.line;
    let retry = delivery.next_attempt_at.or(line.retry.map(|wait| wait.until)).filter(|&at| at > now());
    match (line.status, delivery.behind, retry) {
        (Status::Disabled | Status::DisabledByHand, ..) => "It waits for the disabled webhook to be resumed.".into(),
        (Status::PausedByHand, ..) => "It waits for the end of a pause, which an admin began.".into(),
        (Status::PausedByFailures, ..) => {
            "It waits for the end of a pause, which began after too many failures.".into()
        }
        (Status::PausedByDamage, ..) => "It waits for the end of a pause, which began at damage in the store.".into(),
        (Status::Active, behind, None) if webhook.options.rate_limit.is_some() && line.failures == 0 => {
            let earlier = behind.map(|position| format!(", behind the earlier delivery #{position}"));
            format!("It waits for the webhook's rate limit{}.", earlier.unwrap_or_default())
        }
        (Status::Active, Some(position), _) => format!("It waits behind the earlier delivery #{position}."),
        (Status::Active, None, Some(at)) => format!("It waits for a retry at {}.", at.format("%F %T UTC")),
        (Status::Active, ..) if line.is_probing() => {
            "It waits for a retry, since the receiver seems to be down.".into()
        }
        (Status::Active, ..) => "It is being sent, or waits for the earlier deliveries that are in flight.".into(),
    }
}
