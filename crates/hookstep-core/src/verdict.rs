//! What became of an event at one webhook.

use crate::line::DeliveryStatus;
use serde::Serialize;
use utoipa::ToSchema;

/// It tells what held when the event was published, whatever has been edited since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Delivered,
    Pending,
    Exhausted,
    Skipped,
    Expired,
    /// The webhook wanted it, but was disabled.
    Disabled,
    NotSubscribed,
    Filtered,
    RegisteredLater,
    WebhookDeleted,
    /// The event is older than the record of what the webhook asked for.
    Unknown,
}

impl Verdict {
    /// From the event's deliveries to the webhook, oldest first. `None` if it has none.
    pub fn of(deliveries: impl IntoIterator<Item = DeliveryStatus>) -> Option<Self> {
        deliveries.into_iter().fold(None, |so_far, status| {
            Some(match (so_far, status) {
                (Some(Self::Delivered), _) | (_, DeliveryStatus::Succeeded) => Self::Delivered,
                (Some(Self::Pending), _) | (_, DeliveryStatus::Pending) => Self::Pending,
                (_, DeliveryStatus::Exhausted) => Self::Exhausted,
                (_, DeliveryStatus::Skipped) => Self::Skipped,
                (_, DeliveryStatus::Expired) => Self::Expired,
            })
        })
    }
}
