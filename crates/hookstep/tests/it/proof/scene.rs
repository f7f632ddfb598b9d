//! One process on a SQLite file, under a heavy load.

use rand::{RngExt, rngs::StdRng};
use tokio::time::{sleep, timeout};

use super::dice::Dice;
use super::orderings::OrderingsLoad;
use super::wide::WideLoad;
use crate::harness::{Counts, Inbox, Load, Receiver, Repeats, Server, Setup};

pub struct Scene {
    pub load: Load,
    beside: Option<(WideLoad, OrderingsLoad)>,
    subject: Subject,
}

enum Subject {
    Sender(Server),
    Inbox(Inbox),
}

/// On a busy machine an attempt may time out, and must not then hold up its line for a minute.
pub fn retrying_at_once(setup: Setup) -> Setup {
    setup.flag("--retry-schedule", ["50ms"; 8].join(","))
}

/// A sender on SQLite, with these variables.
pub fn sender_with(variables: &[(&str, String)]) -> Setup {
    variables.iter().fold(retrying_at_once(Setup::on_sqlite()), |setup, (name, value)| setup.variable(name, value))
}

impl Scene {
    pub async fn sender(variables: &[(&str, String)]) -> Self {
        let server = sender_with(variables).start().await;
        Self { load: Load::heavy(vec![server.api().in_org(1)]).await, beside: None, subject: Subject::Sender(server) }
    }

    pub async fn inbox(variables: &[(&str, String)]) -> Self {
        let application = Receiver::start().await;
        let inbox = Inbox::start_with(&["--forward-to", &application.url()], variables).await;
        Self { load: Load::on_inbox(&inbox, application), beside: None, subject: Subject::Inbox(inbox) }
    }

    /// Kills it at random moments, and calls `while_down` before each new start.
    pub async fn kill_at_random(&mut self, dice: &mut Dice, mut while_down: impl FnMut(&mut StdRng)) {
        if let Subject::Sender(server) = &self.subject {
            self.beside = Some((WideLoad::start(&[server.api()]).await, OrderingsLoad::start(&[server.api()]).await));
        }
        let mut is_starting = false;
        for kills_left in (0..dice.kills).rev() {
            if !is_starting {
                self.load.flows().await;
                sleep(dice.moment()).await;
            }
            self.kill().await;
            while_down(&mut dice.random);
            // Some kills strike while it recovers from the one before.
            is_starting = kills_left > 0 && dice.random.random_ratio(1, 8);
            if is_starting {
                let _ = timeout(dice.moment(), self.start_again()).await;
            } else {
                self.start_again().await;
            }
        }
        self.load.flows().await;
    }

    pub async fn kill(&mut self) {
        match &mut self.subject {
            Subject::Sender(server) => server.kill().await,
            Subject::Inbox(inbox) => inbox.kill().await,
        }
    }

    pub async fn start_again(&mut self) {
        match &mut self.subject {
            Subject::Sender(server) => server.start_again().await,
            Subject::Inbox(inbox) => inbox.restart(&[]).await,
        }
    }

    pub async fn check(self, allowed: Repeats) -> Counts {
        match &self.subject {
            Subject::Sender(server) => {
                let counts = self.load.check(&server.api().in_org(1), allowed).await;
                if let Some((wide, orderings)) = self.beside {
                    wide.check(&server.api()).await;
                    let kills = if let Repeats::InFlight(kills) = allowed { Some(kills) } else { None };
                    orderings.check(&server.api(), kills).await;
                }
                counts
            }
            Subject::Inbox(inbox) => self.load.check_inbox(inbox, allowed).await,
        }
    }
}
