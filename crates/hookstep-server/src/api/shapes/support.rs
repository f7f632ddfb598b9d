//! Outcomes, recoveries and the audit log.

use super::deliveries::Delivery;
use super::webhooks::WebhookStatus;
use crate::ops::explain;
use hookstep_core::id::{OrgId, RecoveryId, WebhookId, WebhookRef};
use hookstep_core::{time::Timestamp, verdict::Verdict};
use hookstep_store as store;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What became of an event at one webhook.
#[derive(Serialize, ToSchema)]
pub(crate) struct Outcome {
    pub webhook_id: WebhookId,
    pub verdict: Verdict,
    /// The verdict in words, with what a pending delivery waits for.
    pub detail: String,
    /// The last 20, oldest first.
    pub deliveries: Vec<Delivery>,
}

impl From<store::Outcome> for Outcome {
    fn from(outcome: store::Outcome) -> Self {
        let (detail, store::Outcome { webhook_id, verdict, deliveries, .. }) = (explain(&outcome), outcome);
        Self { webhook_id, verdict, detail, deliveries: deliveries.into_iter().map(Into::into).collect() }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateRecovery {
    /// Of the events. Includes its instant.
    pub created_since: Timestamp,
    /// Excludes its instant.
    pub created_before: Option<Timestamp>,
    /// Only this webhook.
    pub webhook_id: Option<WebhookRef>,
    /// Only count the events.
    pub dry_run: Option<bool>,
    /// Also resume the webhooks that were paused for failures, and make waiting retries due.
    pub resume: Option<bool>,
    /// Send nothing, and stop counting these events.
    pub dismiss: Option<bool>,
}

impl CreateRecovery {
    pub(crate) fn into_orders(self, webhook: Option<WebhookId>) -> store::Orders {
        store::Orders {
            since: self.created_since,
            before: self.created_before,
            webhook,
            resume: self.resume.unwrap_or_default(),
            dismiss: self.dismiss.unwrap_or_default(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct RecoveryPreview {
    /// Over all of `webhooks`.
    pub undelivered: i64,
    /// Each that has any.
    pub webhooks: Vec<Shortfall>,
}

impl From<Vec<store::Shortfall>> for RecoveryPreview {
    fn from(all: Vec<store::Shortfall>) -> Self {
        Self {
            undelivered: all.iter().map(|one| one.undelivered).sum(),
            webhooks: all.into_iter().map(Into::into).collect(),
        }
    }
}

/// What one webhook lacks of the range.
#[derive(Serialize, ToSchema)]
pub(crate) struct Shortfall {
    pub org_id: OrgId,
    pub webhook_id: WebhookId,
    pub status: WebhookStatus,
    pub undelivered: i64,
}

impl From<store::Shortfall> for Shortfall {
    fn from(store::Shortfall { org_id, webhook_id, status, undelivered }: store::Shortfall) -> Self {
        Self { org_id, webhook_id, status: status.into(), undelivered }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Recovery {
    pub id: RecoveryId,
    pub status: RecoveryStatus,
    /// The events that have joined their lines so far.
    pub queued: i64,
    /// Those of them that have been delivered.
    pub delivered: i64,
    pub dismissed: i64,
    /// The first 1,000 webhooks that get nothing because they are disabled. Resume them, and recover again.
    pub left_out: Vec<Shortfall>,
    pub created_at: Timestamp,
}

/// It is `done` once all its events have joined their lines.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RecoveryStatus {
    Running,
    Done,
    Cancelled,
}

impl From<store::Recovery> for Recovery {
    fn from(
        store::Recovery { id, status, queued, delivered, dismissed, left_out, created_at }: store::Recovery,
    ) -> Self {
        let status = match status {
            store::RecoveryStatus::Running => RecoveryStatus::Running,
            store::RecoveryStatus::Done => RecoveryStatus::Done,
            store::RecoveryStatus::Cancelled => RecoveryStatus::Cancelled,
        };
        Self {
            id,
            status,
            queued,
            delivered,
            dismissed,
            left_out: left_out.into_iter().map(Into::into).collect(),
            created_at,
        }
    }
}

/// A change, or a sign-in.
#[derive(Serialize, ToSchema)]
pub(crate) struct AuditEntry {
    pub id: i64,
    pub created_at: Timestamp,
    /// `null` for a change that concerns no single organisation.
    pub org_id: Option<OrgId>,
    /// Such as `webhook.secret_rotated`.
    pub action: String,
    pub target: AuditTarget,
    /// The API key's id, or `operator`.
    pub key_id: Option<String>,
    /// As the link into the console named them.
    pub actor: Option<String>,
    /// The names of the members that an edit changed.
    pub changed: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct AuditTarget {
    pub r#type: String,
    /// `null` for a link, a sign-in and an erased object.
    pub id: Option<String>,
}

impl From<store::AuditEntry> for AuditEntry {
    fn from(store::AuditEntry { id, org_id, created_at, deed }: store::AuditEntry) -> Self {
        let target =
            AuditTarget { r#type: deed.target_type().into(), id: Some(deed.target_id).filter(|id| !id.is_empty()) };
        Self {
            id,
            created_at,
            org_id,
            action: deed.action,
            target,
            key_id: deed.actor.key_id,
            actor: deed.actor.name,
            changed: deed.changed,
        }
    }
}
