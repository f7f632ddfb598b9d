//! The relay's turns at the table: find the rows that may go, publish them, and write down what became of each.

use super::Fault;
use super::order::{Holds, Survey};
use super::publisher::{Publisher, Verdict};
use super::row::{Head, Org, Row, UNDELETABLE};
use super::table::{POLICY, Sight, Stuck, Turn};
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use hookstep_store::DatabaseUrl;
use rand::seq::{IteratorRandom, SliceRandom};
use std::{collections::HashMap, convert::Infallible, time::Duration};
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::Client;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A turn starts no request after this, so that a slow one keeps what it has done.
const PUBLISHING_TIME: Duration = Duration::from_secs(10);
const LONGEST_TURN: Duration = Duration::from_secs(120);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(FIRST_RETRY).with_max_delay(LONGEST_RETRY).without_max_times();
/// How many refused rows, and how many organisations, one retry takes. They are drawn by lot, so that none starves.
const RETRIED_AT_ONCE: usize = 20;

pub(super) struct Relay {
    publisher: Publisher,
    sight: Sight,
    /// Whether the server has refused to choose an organisation since the last retry.
    needs_org: bool,
    /// The organisations that are past their limits, each with when to try again.
    too_soon: HashMap<Org, Instant>,
    retry_at: Instant,
    retry_waits: ExponentialBackoff,
}

/// What has become of a turn's rows so far.
#[derive(Default)]
struct Progress {
    published: Vec<i64>,
    /// The new value of each row's `error`.
    errors: Vec<(i64, Option<String>)>,
    holds: Holds,
}

impl Progress {
    fn refuse(&mut self, head: &Head, reason: &str) {
        self.holds.add(head);
        if head.error.as_deref() != Some(reason) {
            // The reason may quote the row's data, which stays out of the log.
            tracing::warn!(id = head.id, "a row was refused, and stays with the reason in its column `error`");
            self.errors.push((head.id, Some(reason.to_owned())));
        }
    }

    /// Whether a row is to be sent: it can be, and no earlier one about its object has stayed behind.
    fn lets_through(&mut self, Row { head, event }: &Row, must_wait: bool) -> bool {
        if must_wait {
            self.holds.add(head);
            return false;
        }
        !self.holds.catch(head) && event.as_ref().inspect_err(|reason| self.refuse(head, reason)).is_ok()
    }

    /// Has an organisation's refused rows go first in the next turn.
    fn readmit(&mut self, ids: &[i64]) {
        self.errors.extend(ids.iter().map(|&id| (id, None)));
    }
}

impl Relay {
    pub(super) fn new(publisher: Publisher) -> Self {
        Self {
            publisher,
            sight: Sight::Whole,
            needs_org: false,
            too_soon: HashMap::new(),
            retry_at: Instant::now(),
            retry_waits: RETRIES.build(),
        }
    }

    /// Goes on for as long as one connection to the database does.
    pub(super) async fn run(&mut self, source: &DatabaseUrl) -> Result<Infallible, Fault> {
        let mut client = source.connect().await?;
        self.publisher.check_access().await?;
        tracing::info!("relaying the outbox");
        loop {
            let started = Instant::now();
            let turn = timeout(LONGEST_TURN, self.take_turn(&mut client)).await;
            if !turn.map_err(|_| Fault::Passing("a turn took too long".into()))?? {
                // Looking costs more the more rows are held up, and should leave the database mostly at rest.
                sleep(LOOK_EVERY.max(started.elapsed().min(FIRST_RETRY) * 4)).await;
            }
        }
    }

    /// Returns whether any row changed.
    async fn take_turn(&mut self, client: &mut Client) -> Result<bool, Fault> {
        let Some(turn) = Turn::take(client).await? else { return Ok(false) };
        let is_retry = self.begin_retry_if_due();
        if is_retry {
            self.check_sight(turn.sight().await?)?;
        } else if !turn.has_waiting_rows {
            return Ok(false);
        }

        self.too_soon.retain(|_, until| *until > Instant::now());
        let mut survey = Survey::default();
        let wants_more = |head: &Head| {
            survey.add(head, self.must_wait(head));
            !survey.is_full()
        };
        turn.walk(self.publisher.org(), wants_more).await?;
        let retried = if is_retry { draw(survey.worth_retrying.iter().copied()) } else { Vec::new() };
        let rows = turn.rows(&[&*retried, &survey.ready].concat(), self.publisher.org()).await?;

        let mut progress = Progress::default();
        let outcome = self.publish(rows, &survey, is_retry, &mut progress).await;
        if progress.published.iter().any(|id| retried.contains(id)) {
            self.retry_at = Instant::now();
        } else if !progress.errors.is_empty() {
            (self.retry_at, self.retry_waits) = (self.retry_at.min(Instant::now() + FIRST_RETRY), RETRIES.build());
        }
        let has_moved = !(progress.published.is_empty() && progress.errors.is_empty());
        write_down(turn, progress).await?;
        outcome.map(|()| has_moved)
    }

    fn must_wait(&self, head: &Head) -> bool {
        head.org.as_ref().is_ok_and(|org| (self.needs_org && org.is_none()) || self.too_soon.contains_key(org))
    }

    fn begin_retry_if_due(&mut self) -> bool {
        let is_due = self.retry_at <= Instant::now();
        if is_due {
            self.retry_at = Instant::now() + self.retry_waits.next().unwrap_or(LONGEST_RETRY);
            self.needs_org = false;
        }
        is_due
    }

    fn check_sight(&mut self, sight: Sight) -> Result<(), Fault> {
        match sight {
            Sight::Nothing => {
                let cause = "row-level security hides every row of hookstep_outbox from the relay";
                return Err(Fault::Lasting(format!("{cause}; allow it with {POLICY}")));
            }
            Sight::Partial if self.sight != sight => tracing::warn!(
                "row-level security may hide rows of hookstep_outbox, which are then never published; \
                 show the relay all with {POLICY}"
            ),
            Sight::Partial | Sight::Whole => {}
        }
        self.sight = sight;
        Ok(())
    }

    async fn publish(
        &mut self,
        mut rows: Vec<Row>,
        survey: &Survey,
        is_retry: bool,
        progress: &mut Progress,
    ) -> Result<(), Fault> {
        let deadline = Instant::now() + PUBLISHING_TIME;
        for (org, ids) in if is_retry { draw(survey.shut_out.iter()) } else { Vec::new() } {
            // With no organisation to name, it is the relay that is at fault, so those rows wait like any other.
            if org.is_none() || self.publisher.refusal_of(org).await?.is_none() {
                progress.readmit(ids);
            }
        }
        if !progress.errors.is_empty() {
            return Ok(());
        }

        // An organisation's earlier rows go first, if it has been let in since they were refused.
        for (org, earlier) in &survey.shut_out {
            let its_rows = Vec::from_iter(rows.extract_if(.., |row| row.head.org.as_ref() == Ok(org)));
            if its_rows.is_empty() {
                continue;
            }
            let refusal = if Instant::now() < deadline { self.publisher.refusal_of(org).await? } else { return Ok(()) };
            match refusal {
                Some(reason) => its_rows.iter().for_each(|row| self.shut_out(&row.head, &reason, progress)),
                None => {
                    progress.readmit(earlier);
                    return Ok(());
                }
            }
        }
        self.send(rows, deadline, progress).await
    }

    /// Sends the rows of all organisations together, and in halves if they are too much for one request.
    async fn send(&mut self, mut rows: Vec<Row>, deadline: Instant, progress: &mut Progress) -> Result<(), Fault> {
        let mut limit = usize::MAX;
        while Instant::now() < deadline {
            rows.retain(|row| progress.lets_through(row, self.must_wait(&row.head)));
            let events = Vec::from_iter(rows.iter().take(limit).filter_map(|row| row.event.as_deref().ok()));
            if events.is_empty() {
                break;
            }
            let Some(verdicts) = self.publisher.publish(&events).await? else {
                limit = events.len().div_ceil(2);
                continue;
            };
            for (Row { head, .. }, verdict) in rows.drain(..verdicts.len()).zip(verdicts) {
                match verdict {
                    Verdict::Published => progress.published.push(head.id),
                    Verdict::Refused(reason) => progress.refuse(&head, &reason),
                    Verdict::OrgRefused(reason) => self.shut_out(&head, &reason, progress),
                    Verdict::HeldBack => progress.holds.add(&head),
                    Verdict::TooSoon => {
                        progress.holds.add(&head);
                        self.too_soon.extend(head.org.map(|org| (org, Instant::now() + FIRST_RETRY)));
                    }
                }
            }
        }
        Ok(())
    }

    fn shut_out(&mut self, head: &Head, reason: &str, progress: &mut Progress) {
        if head.org != Ok(None) {
            return progress.refuse(head, reason);
        }
        progress.holds.add(head);
        if !std::mem::replace(&mut self.needs_org, true) {
            tracing::error!(
                id = head.id,
                "rows that name no organisation wait, since the key serves several; start the relay with --org"
            );
        }
    }
}

fn draw<T>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut drawn = all.sample(&mut rand::rng(), RETRIED_AT_ONCE);
    // A turn may have room for only the first few.
    drawn.shuffle(&mut rand::rng());
    drawn
}

async fn write_down(mut turn: Turn<'_>, Progress { published, mut errors, .. }: Progress) -> Result<(), Fault> {
    let undeleted = turn.delete(&published).await?;
    errors.extend(undeleted.iter().map(|Stuck { id, cause }| (*id, Some(format!("{UNDELETABLE}: {cause}")))));
    let unmarked = turn.set_errors(&errors).await?;
    turn.commit().await?;
    // With nothing to tell it from a waiting row, it would be sent without end.
    if let Some(Stuck { id, cause }) = unmarked {
        let state = if published.contains(&id) { "is published, but can be neither deleted nor" } else { "cannot be" };
        return Err(Fault::Lasting(format!("the row with id {id} {state} updated: {cause}")));
    }
    for Stuck { id, cause } in undeleted {
        tracing::warn!(id, "a row is {UNDELETABLE}: {cause}");
    }
    Ok(())
}
