//! The load: publishers on one side of the target, receivers on the other, and a ledger that both write to.

mod authority;
mod data;
mod ledger;
mod publisher;
mod receiver;

pub(crate) use authority::Authority;
pub(crate) use data::{Filler, marks};
pub(crate) use ledger::{Ledger, Timing, drained, settled};
pub(crate) use publisher::{Amount, CONNECTIONS, Load};
pub(crate) use receiver::{Manner, Receiver};

use crate::http::{Client, Request};
use crate::target::{Account, Server};
use anyhow::Result;
use futures_util::future::try_join_all;
use std::{cell::RefCell, rc::Rc};

const ORGS_AT_ONCE: usize = 100;

#[derive(Clone)]
pub(crate) struct Org {
    pub account: Account,
    /// Its number in the ledger.
    pub number: usize,
    pub webhooks: Vec<Webhook>,
}

#[derive(Clone)]
pub(crate) struct Webhook {
    pub id: String,
    /// Its number in the ledger, unless nothing is expected of it.
    reader: Option<usize>,
}

/// A server with the load's two ends around it.
pub(crate) struct Rig {
    pub server: Server,
    pub ledger: Rc<RefCell<Ledger>>,
    pub checks_order: bool,
    receiver: Receiver,
    accounts: Vec<Account>,
}

impl Rig {
    /// With an `authority`, the receivers speak HTTPS.
    pub(crate) fn around(server: Server, authority: Option<&Authority>) -> Result<Self> {
        let ledger = Rc::<RefCell<Ledger>>::default();
        let receiver = Receiver::start(ledger.clone(), authority.map(Authority::acceptor))?;
        Ok(Self { checks_order: server.api.promises_order(), server, ledger, receiver, accounts: Vec::new() })
    }

    pub(crate) async fn client(&self) -> Result<Client> {
        Client::connect(self.server.addresses[0]).await
    }

    /// Creates `count` organisations, each with `webhooks` receivers of this manner.
    pub(crate) async fn add_orgs(&mut self, count: usize, webhooks: usize, manner: Manner) -> Result<Vec<Org>> {
        let mut orgs = Vec::with_capacity(count);
        while orgs.len() < count {
            let at_once = ORGS_AT_ONCE.min(count - orgs.len());
            orgs.extend(try_join_all((0..at_once).map(|_| self.add_org(webhooks, manner))).await?);
        }
        self.accounts.extend(orgs.iter().map(|org| org.account.clone()));
        Ok(orgs)
    }

    async fn add_org(&self, webhook_count: usize, manner: Manner) -> Result<Org> {
        let mut client = self.client().await?;
        let account = self.server.api.create_org(&mut client).await?;
        let mut org = Org { account, number: self.ledger.borrow_mut().add_org(), webhooks: Vec::new() };
        for _ in 0..webhook_count {
            org.webhooks.push(self.add_webhook(&mut client, &org, manner).await?);
        }
        Ok(org)
    }

    pub(crate) async fn add_webhook(&self, client: &mut Client, org: &Org, manner: Manner) -> Result<Webhook> {
        let reader = (!matches!(manner, Manner::Hanging | Manner::Deaf | Manner::Gone | Manner::Unwatched))
            .then(|| self.ledger.borrow_mut().add_reader(org.number));
        let id = self.server.api.create_webhook(client, &org.account, &self.receiver.url(manner, reader)).await?;
        Ok(Webhook { id, reader })
    }

    /// Changes an organisation's first webhook.
    pub(crate) async fn configure(&self, org: &Org, body: &str) -> Result<()> {
        let (path, headers) = (format!("/v1/webhooks/{}", org.webhooks[0].id), &org.account.headers);
        self.client().await?.fetch(Request { method: "PATCH", path: &path, headers, body }).await.map(drop)
    }

    /// Publishes to the organisations in turn, and returns when every event is accepted.
    pub(crate) async fn publish(&self, orgs: &[Org], load: Load) -> Result<()> {
        publisher::publish(&self.server, &self.ledger, orgs, load).await
    }

    /// Publishes, and returns when every event is delivered too.
    pub(crate) async fn deliver(&self, orgs: &[Org], load: Load) -> Result<Timing> {
        let first_event = self.ledger.borrow().event_count();
        self.publish(orgs, load).await?;
        drained(&self.ledger).await?;
        self.timing(orgs, first_event)
    }

    /// Of the deliveries to these organisations' webhooks, from `first_event` on.
    pub(crate) fn timing(&self, orgs: &[Org], first_event: usize) -> Result<Timing> {
        let readers = orgs.iter().flat_map(|org| &org.webhooks).filter_map(|webhook| webhook.reader);
        self.ledger.borrow().timing(&readers.collect(), first_event)
    }

    /// Ends the run. It fails if anything was lost, repeated or out of order.
    pub(crate) async fn finish(self) -> Result<()> {
        let verdict = settled(&self.ledger, self.checks_order).await;
        if let Ok(mut client) = self.client().await {
            for account in &self.accounts {
                self.server.api.leave(&mut client, account).await?;
            }
        }
        self.server.remove().await?;
        verdict
    }
}
