//! The task of one busy line. It starts what its [`Window`] wants, and a request leaves the window only once its
//! outcome is committed.
//!
//! Everything slow is a [`Step`], and all steps are polled together, so that none holds up a request in flight.

use super::flight::{self, Answered, Departure};
use super::{AFTER_A_FAULT, Dispatcher, board::Post, steady::now, turns::Turn};
use crate::egress::Connection;
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use hookstep_core::line::{Line, Next, Outcome, Wanted, Window};
use hookstep_store::{Error, Parcel, Target, Work};
use std::{sync::Arc, time::Duration};
use tokio::time::timeout;

/// How long a line at rest keeps its connections, in case another event comes.
const LINGER: Duration = Duration::from_secs(15);

enum Step {
    GotTurn(Turn),
    /// With the position that the read began after. `None` if the webhook was deleted.
    Read(i64, Option<Work>),
    /// A read behind the requests in flight met damage.
    Blocked,
    Waited,
    Answered(Answered),
    Landed {
        position: i64,
        is_cache_right: bool,
    },
}

struct Runner<'a> {
    dispatcher: &'a Arc<Dispatcher>,
    post: &'a Post,
    window: Window,
    steps: FuturesUnordered<BoxFuture<'a, Step>>,
    /// Whether the next request waits for a step: a turn, a read or the rate limit.
    is_preparing: bool,
    turn: Option<Turn>,
    redelivery: Option<Parcel>,
    /// With the line's revision when it was read.
    target: Option<(i64, Arc<Target>)>,
    idle: Vec<Connection>,
}

pub(super) async fn run(dispatcher: Arc<Dispatcher>, post: Post) {
    let mut runner = Runner {
        dispatcher: &dispatcher,
        post: &post,
        window: Window::default(),
        steps: FuturesUnordered::new(),
        is_preparing: false,
        turn: None,
        redelivery: None,
        target: None,
        idle: Vec::new(),
    };
    loop {
        runner.start_what_is_due();
        if runner.steps.is_empty() {
            if runner.linger().await { continue } else { return }
        }
        tokio::select! {
            biased;
            Some(step) = runner.steps.next() => runner.advance(step),
            () = post.bell.notified(), if runner.window.is_open() && !runner.is_preparing => {}
        }
    }
}

impl<'a> Runner<'a> {
    fn start_what_is_due(&mut self) {
        while !self.is_preparing && self.window.is_open() && self.start_next().is_some() {}
        if !self.is_preparing {
            (self.turn, self.redelivery) = (None, None);
        }
    }

    /// Starts a request, or the step that it needs first. `None` if there is nothing to start.
    fn start_next(&mut self) -> Option<()> {
        let (dispatcher, post) = (self.dispatcher, self.post);
        let mut board = dispatcher.board.lock();
        let line = board.line(post.webhook).filter(|_| !dispatcher.stopping.is_cancelled())?;
        let limit = self.target.as_ref().map(|(_, target)| target.max_in_flight).unwrap_or_default();
        let wanted = self.window.wanted(&line, limit, now())?;

        // The turn comes before the read, so that a crowd of due lines does not read all at once.
        if self.turn.is_none() {
            self.turn = dispatcher.turns.try_take();
        }
        if self.turn.is_none() {
            return self.prepare(async move { Step::GotTurn(dispatcher.turns.take(post.org).await) });
        }
        let parcel =
            if wanted == Wanted::Redelivery { self.redelivery.as_ref() } else { board.cached(post.webhook, wanted) };
        let Some((parcel, target)) = parcel.zip(self.current_target(&line)) else {
            let after = if let Wanted::After(position) = wanted { position } else { 0 };
            return self.prepare(read(dispatcher, post, line.revision, after, board.room()));
        };
        if self.window.is_busy_with(parcel.event.object.as_ref()) {
            return None;
        }

        let (parcel, turn) = (parcel.clone(), self.turn.take()?);
        let epoch = board.depart(post.webhook, wanted)?;
        drop(board);
        let kind = self.window.depart(&line, limit, parcel.position, parcel.event.object.as_ref());
        if let Some(interval) = target.rate_limit.as_ref().map(|rate| rate.interval()) {
            self.prepare(dispatcher.sleep(interval).map(|()| Step::Waited));
        }
        self.redelivery = None;
        let flight = Departure { target, parcel, kind, line, epoch, connection: self.idle.pop(), turn };
        self.steps.push(Box::pin(async move { Step::Answered(flight.send(dispatcher, post).await) }));
        Some(())
    }

    fn current_target(&self, line: &Line) -> Option<Arc<Target>> {
        self.target.as_ref().filter(|(revision, _)| *revision == line.revision).map(|(_, target)| target.clone())
    }

    fn prepare(&mut self, step: impl Future<Output = Step> + Send + 'a) -> Option<()> {
        self.is_preparing = true;
        self.steps.push(Box::pin(step));
        Some(())
    }

    fn advance(&mut self, step: Step) {
        self.is_preparing &= matches!(step, Step::Answered(_) | Step::Landed { .. });
        match step {
            Step::GotTurn(turn) => self.turn = Some(turn),
            Step::Read(_, None) => self.dispatcher.remove(self.post.webhook),
            Step::Read(after, Some(work)) => self.take_in(after, work),
            Step::Blocked if !self.window.is_empty() => self.window.close(),
            Step::Blocked | Step::Waited => {}
            Step::Answered(answered) => self.commit(answered),
            Step::Landed { position, is_cache_right } => {
                self.window.land(position);
                let mut board = self.dispatcher.board.lock();
                if !is_cache_right {
                    board.forget(self.post.webhook);
                }
                if self.window.is_empty() {
                    board.land(self.post.webhook);
                }
            }
        }
    }

    fn take_in(&mut self, after: i64, work: Work) {
        if !self.may_reuse_connections_of(&work.target) {
            self.idle.clear();
        }
        if after > 0 && work.parcels.is_empty() && work.redelivery.is_none() {
            self.window.pass_over(work.state.line.next_position - 1);
        }
        self.target = Some((work.state.line.revision, Arc::new(work.target)));
        // Read beside a request in flight, a redelivery may lack that attempt, and would take its number.
        self.redelivery = work.redelivery.filter(|_| after == 0);
        self.dispatcher.board.lock().refill(work.state, work.parcels);
    }

    /// A connection passed the guard for one URL under one organisation's rules, and serves only while both stand.
    fn may_reuse_connections_of(&self, other: &Target) -> bool {
        self.target
            .as_ref()
            .is_some_and(|(_, own)| own.url == other.url && own.allowed_networks == other.allowed_networks)
    }

    fn commit(&mut self, Answered { position, record, connection }: Answered) {
        let connection = connection.filter(|(_, target)| self.may_reuse_connections_of(target));
        self.idle.extend(connection.map(|(connection, _)| connection));
        // After anything but a success the delivery is still in the line, and must be read again.
        let succeeded = record.as_ref().is_ok_and(|record| record.attempted.outcome == Outcome::Succeeded);
        if !succeeded {
            self.window.close();
        }
        let dispatcher = self.dispatcher;
        self.steps.push(Box::pin(async move {
            let is_cache_right = match record {
                Ok(record) => flight::commit(dispatcher, record).await && succeeded,
                Err(fault) => {
                    dispatcher.wait_out(&fault).await;
                    false
                }
            };
            Step::Landed { position, is_cache_right }
        }));
    }

    /// With nothing under way, waits for more while a connection is open. Returns false when the runner is to end.
    async fn linger(&mut self) -> bool {
        let (dispatcher, post) = (self.dispatcher, self.post);
        if dispatcher.stopping.is_cancelled() {
            return false;
        }
        let next = dispatcher.board.lock().line(post.webhook).map(|line| line.next(now()));
        match (next, self.idle.last_mut()) {
            (Some(Next::Send(_) | Next::Redeliver), _) => {}
            (Some(Next::Rest), Some(connection)) => tokio::select! {
                biased;
                () = post.bell.notified() => {}
                _ = timeout(LINGER, connection.closed()) => self.idle.clear(),
                () = dispatcher.stopping.cancelled() => {}
            },
            _ => {
                let wake = dispatcher.board.lock().assign(post.webhook, now());
                dispatcher.wake(wake);
                return false;
            }
        }
        true
    }
}

async fn read(dispatcher: &Dispatcher, post: &Post, revision: i64, after: i64, max_bytes: usize) -> Step {
    let turn = dispatcher.reads.take(post.org).await;
    let work = dispatcher.store.work(post.webhook, after, max_bytes).await;
    drop(turn);
    let stopped = match work {
        Ok(work) => return Step::Read(after, work),
        Err(Error::Damaged(_)) if after > 0 => return Step::Blocked,
        Err(Error::Damaged(row)) => {
            dispatcher.store.stop_at_damage(post.org, post.webhook, revision, row, dispatcher.api_version.clone()).await
        }
        Err(error) => Err(error),
    };
    match stopped {
        // This server may not have heard yet of the change that made stopping needless.
        Ok(()) => dispatcher.sleep(AFTER_A_FAULT).await,
        Err(Error::NotFound(_)) => return Step::Read(after, None),
        Err(error) => dispatcher.wait_out(&error).await,
    }
    Step::Waited
}
