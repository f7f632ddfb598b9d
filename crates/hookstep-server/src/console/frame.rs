//! What surrounds every page: the navigation, the banner of webhooks in trouble, and word of what was just done.

use super::{
    Result,
    done::Done,
    public,
    words::{AboutNumber, AboutWebhook},
};
use crate::ops::Caller;
use hookstep_core::access::Permission;
use hookstep_core::id::WebhookId;
use hookstep_core::line::{Line, Status};
use hookstep_store::{Org, Paging, Portal, Webhook, WebhookFilter};
use std::sync::Arc;

const MAX_IN_BANNER: usize = 3;
const AGAIN: &str = "M13 8a5 5 0 1 1-1.5-3.5M12 1.5v3H9";
const LEDGER: &str = "M3 2h10v12H3zm3 3h4M6 8h4m-4 3h2";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Webhooks,
    Sources,
    Feed,
    Undelivered,
    Keys,
    Audit,
    Orgs,
    Attention,
    Recovery,
    AllAudits,
    Catalog,
    Reference,
    Guide,
    Search,
}

#[derive(Clone)]
pub(super) struct Link {
    pub label: &'static str,
    pub href: String,
    /// The outline of its icon, on a grid of 16 by 16.
    pub icon: &'static str,
    pub is_current: bool,
}

impl Section {
    fn link(self, org_path: &str, current: Self) -> Link {
        let (label, href, icon) = match self {
            Self::Webhooks => ("Webhooks", format!("{org_path}/webhooks"), "M14 2 2 6.5l5 2.5L9.5 14zM7 9l3-3"),
            Self::Sources => ("Sources", format!("{org_path}/sources"), "M8 2v8M5 7l3 3 3-3M2 10v4h12v-4"),
            Self::Feed => ("Feed", format!("{org_path}/events"), "M2 4h1m3 0h8M2 8h1m3 0h8M2 12h1m3 0h8"),
            Self::Keys => ("API keys", format!("{org_path}/keys"), "M7 9a3 3 0 1 0-4 4 3 3 0 0 0 4-4l6-6m-2 2 2 2"),
            Self::Orgs => ("Organisations", public("/console/orgs"), "M3 14V2h7v12m0-7h3v7M2 14h12M6 5h1M6 8h1"),
            Self::Attention => ("Needs attention", public("/console/attention"), "M8 2 1 14h14zm0 5v2m0 2v.5"),
            Self::Undelivered => ("Undelivered", format!("{org_path}/recovery"), AGAIN),
            Self::Recovery => ("Recovery", public("/console/recovery"), AGAIN),
            Self::Audit => ("Audit log", format!("{org_path}/audit"), LEDGER),
            Self::AllAudits => ("All changes", public("/console/audit"), LEDGER),
            Self::Guide => {
                ("Verifying", format!("{org_path}/guide"), "M8 1 2 3v5c0 3 2 5 6 7 4-2 6-4 6-7V3zM5.5 8 7 9.5 10.5 6")
            }
            Self::Search => ("Search", format!("{org_path}/search"), ""),
            Self::Catalog => (
                "Event catalog",
                format!("{org_path}/catalog"),
                "M8 4C7 3 5 2.5 2 2.5v10c3 0 5 .5 6 1.5 1-1 3-1.5 6-1.5v-10c-3 0-5 .5-6 1.5v10",
            ),
            Self::Reference => ("API reference", format!("{org_path}/api"), "M5 4 1 8l4 4m6-8 4 4-4 4M9 3 7 13"),
        };
        Link { label, href, icon, is_current: self == current }
    }
}

/// One entry of the banner.
#[derive(Clone)]
pub(super) struct Trouble {
    webhook: WebhookId,
    pub href: String,
    pub name: String,
    /// What is the matter, as the rest of a sentence.
    pub state: String,
}

impl Trouble {
    fn of(webhook: &Webhook) -> Self {
        let state = match webhook.state.line {
            Line { status: Status::Active, failing: false, .. } => {
                format!("has {}", webhook.undelivered.counted("undelivered event", "undelivered events"))
            }
            _ => format!("is {}", webhook.badge().label.to_lowercase()),
        };
        Self { webhook: webhook.id, href: webhook.path(), name: webhook.name().into(), state }
    }
}

#[derive(Clone)]
pub(super) struct Frame {
    pub org: Option<Arc<Org>>,
    /// `/console/orgs/{id}`, or `/console` on a page that is about no organisation.
    pub org_path: String,
    pub org_links: Vec<Link>,
    pub server_links: Vec<Link>,
    pub has_catalog: bool,
    /// Whether to offer what changes a webhook or sends to it.
    pub may_manage: bool,
    pub portal: Arc<Portal>,
    pub troubled: Vec<Trouble>,
    pub more_are_troubled: bool,
    pub done: Option<Done>,
}

impl Frame {
    pub(super) async fn new(
        caller: &Caller,
        org: Option<Arc<Org>>,
        current: Section,
        done: Option<Done>,
    ) -> Result<Self> {
        let org_path = public(org.as_ref().map_or("/console".into(), |org| format!("/console/orgs/{}", org.id.0)));
        let links = |sections: &[(Section, bool)]| {
            let offered = sections.iter().filter(|(_, is_offered)| *is_offered);
            offered.map(|(section, _)| section.link(&org_path, current)).collect()
        };
        let in_org = |permission| org.is_some() && caller.may(permission);
        let org_links = links(&[
            (Section::Webhooks, in_org(Permission::ReadWebhooks)),
            (Section::Sources, in_org(Permission::ManageWebhooks)),
            (Section::Feed, in_org(Permission::ReadFeed)),
            (Section::Undelivered, in_org(Permission::ReadWebhooks)),
            (Section::Keys, in_org(Permission::ManageKeys)),
            (Section::Audit, in_org(Permission::ReadAudit)),
        ]);
        let has_catalog = !caller.event_types(Paging { limit: 1, cursor: None }).await?.data.is_empty();
        let server_links = links(&[
            (Section::Orgs, caller.may(Permission::ManageOrgs)),
            (Section::Attention, caller.serves_all_orgs()),
            (Section::Recovery, caller.serves_all_orgs()),
            (Section::AllAudits, caller.serves_all_orgs() && caller.may(Permission::ReadAudit)),
            (Section::Catalog, has_catalog || caller.may(Permission::ManageOrgs)),
            (Section::Reference, !caller.is_customer()),
            (Section::Guide, caller.is_customer()),
        ]);
        let (mut troubled, mut more_are_troubled) = (Vec::new(), false);
        if org.is_some() && current != Section::Attention {
            let page =
                caller.list_webhooks(WebhookFilter::Troubled, Paging { limit: MAX_IN_BANNER, cursor: None }).await?;
            (troubled, more_are_troubled) = (page.data.iter().map(Trouble::of).collect(), page.has_more);
        }
        let (may_manage, portal) = (caller.may(Permission::ManageWebhooks), caller.portal.clone().unwrap_or_default());
        Ok(Self {
            org,
            org_path,
            org_links,
            server_links,
            has_catalog,
            may_manage,
            portal,
            troubled,
            more_are_troubled,
            done,
        })
    }

    /// For a page that says itself how this webhook is doing.
    pub(super) fn about(mut self, id: WebhookId) -> Self {
        self.troubled.retain(|trouble| trouble.webhook != id);
        self
    }
}
