//! `hookstep webhooks`: everyday work on an organisation's webhooks.

mod add;
mod credentials;
mod deliveries;
mod list;
mod pausing;
mod repair;
mod secret;
mod transformation;
mod trial;

use crate::flags::trimmed;
use crate::remote::{self, Remote};
use anyhow::Result;
use hookstep_core::{event::EventType, id::WebhookId, id::WebhookRef};

pub(crate) type Args = remote::Command<Action>;

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Show every webhook
    List,
    /// Register a webhook, and print its signing secret
    Add(Box<add::NewWebhook>),
    /// Change what is given, and leave the rest as it is
    Edit {
        #[command(flatten)]
        webhook: Named,

        #[command(flatten)]
        changes: Box<add::Changes>,
    },
    /// Delete a webhook, with its backlog and its log
    Delete(Named),
    /// Replace the signing secret, and print the new one
    Rotate {
        #[command(flatten)]
        webhook: Named,

        #[command(flatten)]
        rotation: repair::Rotation,
    },
    /// Send a test event, and exit with 1 if the receiver fails it
    Test {
        #[command(flatten)]
        webhook: Named,

        /// Send the catalog's example of this type
        #[arg(long, value_parser = trimmed::<EventType>)]
        r#type: Option<EventType>,
    },
    /// Run a transformation on an event, and print what it would send
    Try(transformation::Trial),
    /// Stop delivering; events wait in the line
    Pause(Named),
    /// Stop delivering, and collect no events until it is resumed
    Disable(Named),
    /// Deliver again, starting with the events that waited
    Resume {
        #[command(flatten)]
        webhook: Named,

        /// First send every exhausted delivery, or with =false none [default: those since the last success, once each]
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        #[arg(value_parser = clap::builder::BoolishValueParser::new())]
        redeliver_exhausted: Option<bool>,
    },
    /// Show a webhook's deliveries, newest first
    Deliveries {
        #[command(flatten)]
        webhook: Named,

        #[command(flatten)]
        selection: deliveries::Selection,
    },
    /// Make one more attempt at a delivery
    Redeliver {
        #[command(flatten)]
        webhook: Named,

        /// The delivery's id, as `deliveries` shows it
        #[arg(value_parser = trimmed::<u64>)]
        delivery: u64,
    },
    /// Send a range of the feed again, whether or not the receiver has had it
    Replay {
        #[command(flatten)]
        webhook: Named,

        #[command(flatten)]
        replay: repair::Range,
    },
    /// Give up on pending deliveries
    #[command(override_usage = "hookstep webhooks skip [OPTIONS] <ID> <DELIVERY|--through <POSITION>>")]
    Skip {
        #[command(flatten)]
        webhook: Named,

        #[command(flatten)]
        which: repair::Unwanted,
    },
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// The webhook's id, as `list` shows it, or its uid
    #[arg(value_parser = trimmed::<WebhookRef>)]
    id: WebhookRef,
}

impl Named {
    /// A number, so nothing that was typed can change a request's path.
    async fn id(self, remote: &Remote) -> Result<WebhookId> {
        Ok(remote.webhook_id(self.id).await?)
    }
}

pub(crate) async fn run(Args { action, remote, json }: Args) -> Result<()> {
    let remote = &Remote::spanning(remote)?;
    match action {
        Action::List => list::run(remote, json).await,
        Action::Add(webhook) => add::run(remote, *webhook, json).await,
        Action::Edit { webhook, changes } => add::edit(remote, webhook.id(remote).await?, *changes, json).await,
        Action::Delete(webhook) => repair::print(repair::delete(remote, webhook.id(remote).await?).await?, json),
        Action::Rotate { webhook, rotation } => {
            repair::print(repair::rotate(remote, webhook.id(remote).await?, rotation).await?, json)
        }
        Action::Redeliver { webhook, delivery } => {
            repair::print(repair::redeliver(remote, webhook.id(remote).await?, delivery).await?, json)
        }
        Action::Replay { webhook, replay } => {
            repair::print(repair::replay(remote, webhook.id(remote).await?, replay).await?, json)
        }
        Action::Skip { webhook, which } => {
            repair::print(repair::skip(remote, webhook.id(remote).await?, which).await?, json)
        }
        Action::Test { webhook, r#type } => trial::run(remote, webhook.id(remote).await?, r#type, json).await,
        Action::Try(trial) => transformation::run(remote, trial, json).await,
        Action::Pause(webhook) => pausing::pause(remote, webhook.id(remote).await?, json).await,
        Action::Disable(webhook) => pausing::disable(remote, webhook.id(remote).await?, json).await,
        Action::Resume { webhook, redeliver_exhausted } => {
            pausing::resume(remote, webhook.id(remote).await?, redeliver_exhausted, json).await
        }
        Action::Deliveries { webhook, selection } => {
            deliveries::run(remote, webhook.id(remote).await?, selection, json).await
        }
    }
}
