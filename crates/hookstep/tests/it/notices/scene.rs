//! Where these tests begin: an organisation with two admins, and a webhook whose receiver is about to fail.

use serde_json::json;

use super::mail_server::{Letter, MailServer};
use crate::harness::{Answer, Api, Receiver, Server, Setup, Webhook, eventually};

pub const ADA: &str = "ada@example.com";
pub const BEN: &str = "ben@example.com";
pub const SENDER: &str = "Hookstep <hookstep@example.com>";
pub const WILL_RETRY: &str = "will try again";

pub struct Scene {
    pub server: Server,
    pub api: Api,
    pub receiver: Receiver,
    pub webhook: Webhook,
}

impl Scene {
    pub async fn start(mail: &MailServer) -> Self {
        Self::with(mailing(mail)).await
    }

    /// The third failure in a row makes the webhook failing, and the fourth pauses it.
    pub async fn with(setup: Setup) -> Self {
        let server = setup.flag("--retry-schedule", "1ms,1ms,1ms,1ms").flag("--pause-after", 4).start().await;
        let (api, receiver) = (server.api().in_org(1), Receiver::start().await);
        api.patch("/v1/orgs/1", json!({"name": "Acme", "admin_emails": [ADA, BEN]})).await.expect(200);
        let webhook = api.register_with(json!({"url": receiver.url(), "events": ["card.*"]})).await;
        Self { server, api, receiver, webhook }
    }

    /// Publishes an event whose first attempts are answered so.
    pub async fn publish_answered(&self, answers: impl IntoIterator<Item = impl Into<Answer>>) {
        self.receiver.script(answers);
        self.api.publish("card.verified").await;
    }

    /// Has another webhook disabled, which raises one notice, later than all so far.
    pub async fn disable_another(&self) {
        let receiver = Receiver::start().await;
        receiver.always(410);
        let other = self.api.register_with(json!({"url": receiver.url(), "events": ["other"]})).await;
        self.api.publish("other").await;
        other.until("status", "disabled").await;
    }

    /// Waits for a line of the log that holds these words, and returns it.
    pub async fn logged(&self, words: &str) -> String {
        eventually(&format!("{words:?} in the log"), async || {
            let log = self.server.stderr();
            log.split_inclusive('\n').find(|line| line.contains(words) && line.ends_with('\n')).map(str::to_owned)
        })
        .await
    }
}

pub fn mailing(mail: &MailServer) -> Setup {
    Setup::new().flag("--smtp-url", format!("smtp://{}", mail.address())).flag("--mail-from", SENDER)
}

pub fn news(letters: &[Letter]) -> Vec<&str> {
    letters.iter().map(Letter::news).collect()
}
