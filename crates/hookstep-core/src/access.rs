//! What an API key may do.

use serde::{Deserialize, Serialize};
use std::fmt;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Member,
    Admin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Scope {
    #[serde(rename = "events:publish")]
    EventsPublish,
    #[serde(rename = "events:read")]
    EventsRead,
    #[serde(rename = "events:erase")]
    EventsErase,
    #[serde(rename = "webhooks:read")]
    WebhooksRead,
    #[serde(rename = "webhooks:manage")]
    WebhooksManage,
    #[serde(rename = "keys:manage")]
    KeysManage,
    #[serde(rename = "orgs:manage")]
    OrgsManage,
    #[serde(rename = "metrics:read")]
    MetricsRead,
    #[serde(rename = "audit:read")]
    AuditRead,
}

impl Scope {
    pub const ALL: [Self; 9] = [
        Self::EventsPublish,
        Self::EventsRead,
        Self::EventsErase,
        Self::WebhooksRead,
        Self::WebhooksManage,
        Self::KeysManage,
        Self::OrgsManage,
        Self::MetricsRead,
        Self::AuditRead,
    ];

    /// What it is for.
    pub fn permission(self) -> Permission {
        match self {
            Self::EventsPublish => Permission::Publish,
            Self::EventsRead => Permission::ReadFeed,
            Self::EventsErase => Permission::Erase,
            Self::WebhooksRead => Permission::ReadWebhooks,
            Self::AuditRead => Permission::ReadAudit,
            Self::WebhooksManage => Permission::ManageWebhooks,
            Self::KeysManage => Permission::ManageKeys,
            Self::OrgsManage => Permission::ManageOrgs,
            Self::MetricsRead => Permission::ReadMetrics,
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A key's rights.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    pub role: Role,
    pub scopes: Vec<Scope>,
    /// Whether the key serves every organisation, naming one in `X-Org-Id`.
    pub all_orgs: bool,
}

/// A group of operations that need the same rights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Publish,
    ReadFeed,
    Erase,
    ReadWebhooks,
    ManageWebhooks,
    ManageKeys,
    ManageOrgs,
    ReadMetrics,
    ReadAudit,
}

impl Permission {
    /// What a key must hold, in words.
    pub fn needs(self) -> &'static str {
        match self {
            Self::Publish => "the scope `events:publish`",
            Self::ReadFeed => {
                "the scope `events:read` or `webhooks:read`, or the role `admin` and the scope `webhooks:manage`"
            }
            Self::ReadWebhooks => "the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`",
            Self::ReadAudit => "the scope `audit:read`",
            Self::Erase => {
                "the scope `events:erase`, which no other scope includes; the operator key can make such a key"
            }
            Self::ManageWebhooks => "the role `admin` and the scope `webhooks:manage`",
            Self::ManageKeys => "the role `admin` and the scope `keys:manage`",
            Self::ManageOrgs => "`all_orgs` and the scope `orgs:manage`",
            Self::ReadMetrics => "`all_orgs` and the scope `metrics:read`",
        }
    }
}

impl Grant {
    pub fn everything() -> Self {
        Self { role: Role::Admin, scopes: Scope::ALL.to_vec(), all_orgs: true }
    }

    pub fn allows(&self, permission: Permission) -> bool {
        let holds = |scope| self.scopes.contains(&scope);
        match permission {
            Permission::Publish => holds(Scope::EventsPublish),
            Permission::ReadFeed => holds(Scope::EventsRead) || self.allows(Permission::ReadWebhooks),
            Permission::ReadWebhooks => holds(Scope::WebhooksRead) || self.allows(Permission::ManageWebhooks),
            Permission::ReadAudit => holds(Scope::AuditRead),
            Permission::Erase => holds(Scope::EventsErase),
            Permission::ManageWebhooks => self.role == Role::Admin && holds(Scope::WebhooksManage),
            Permission::ManageKeys => self.role == Role::Admin && holds(Scope::KeysManage),
            Permission::ManageOrgs => self.all_orgs && holds(Scope::OrgsManage),
            Permission::ReadMetrics => self.all_orgs && holds(Scope::MetricsRead),
        }
    }

    /// The first of `other`'s scopes that this grant does not hold, and so cannot pass on.
    pub fn lacks(&self, other: &Self) -> Option<Scope> {
        other.scopes.iter().copied().find(|&scope| !self.may_grant(scope))
    }

    pub fn may_grant(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope) || scope == Scope::WebhooksRead && self.allows(Permission::ReadWebhooks)
    }

    /// What is left of it for someone who may only look.
    pub fn read_only(&self) -> Self {
        let scopes = [Scope::WebhooksRead].into_iter().filter(|&scope| self.may_grant(scope));
        Self { role: Role::Member, scopes: scopes.collect(), all_orgs: self.all_orgs }
    }
}
