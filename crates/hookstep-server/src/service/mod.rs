//! The wiring. Each part is handed what it uses, and no more.

mod cluster;
pub(crate) mod config;
mod listener;

use crate::api;
use crate::background::mail::Smtp;
use crate::background::{mail, notices, replay, retention, upgrade, watch};
use crate::console;
use crate::dispatch::{Dispatcher, Tools};
use crate::egress::Egress;
use crate::egress::transport::TransportConfig;
use crate::metrics::Metrics;
use crate::metrics::tallies::Tallies;
use crate::ops::{App, Rules};
use crate::service::cluster::Member;
use crate::service::config::Config;
use crate::service::listener::Listener;
use crate::spans::Spans;
use crate::svix;
use hookstep_store::{GroupCommit, Store, Timekeeper};
use std::sync::Arc;
use tokio_util::task::TaskTracker;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] hookstep_store::Error),
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
}

/// A running service. Whoever started it serves its [`router`](Self::router).
pub struct Service {
    app: Arc<App>,
    dispatcher: Arc<Dispatcher>,
    chores: TaskTracker,
}

impl Service {
    /// Takes up every line where it was left.
    pub async fn start(config: Config, store: Store) -> Result<Self, StartError> {
        crate::brand::adopt(config.brand);
        console::adopt_prefix(config.public_url.prefix());
        let spans = Arc::new(Spans::new(config.tracer));
        store.set_notices_org(config.notices_org.clone()).await?;
        let Config { addresses, proxy, extra_roots, delivery_timeout, max_connections, .. } = config;
        let transport = TransportConfig { addresses, proxy, extra_roots, timeout: delivery_timeout, max_connections };
        let tools = Tools {
            store: store.clone(),
            commits: GroupCommit::new(store.clone(), config.retry)?,
            egress: Arc::new(Egress::new(transport, spans.clone())?),
            spans,
            tallies: Arc::new(Tallies::new(store.clone())),
            metrics: Arc::new(Metrics::new(store.clone(), max_connections)),
            api_version: config.api_version.into(),
        };
        let rules = Rules {
            operator_keys: config.operator_keys,
            retention: Arc::new(config.retention),
            delivery_timeout,
            client_timeout: config.client_timeout,
            max_event_bytes: config.max_event_bytes,
            public_url: config.public_url,
            frame_ancestors: config.frame_ancestors,
            webhook_defaults: config.webhook_defaults,
            create_orgs: config.create_orgs,
            svix_api: config.svix_api,
        };
        let app = Arc::new(App::new(rules, tools.clone()));
        let service = Self { app, dispatcher: Dispatcher::start(tools, max_connections), chores: TaskTracker::new() };
        service.follow_store().await?;
        if let Some(org) = config.notices_org {
            service.until_stopped(notices::run(store, org));
        }
        service.start_chores(config.smtp).await?;
        Ok(service)
    }

    async fn follow_store(&self) -> hookstep_store::Result<()> {
        let Self { app, dispatcher, chores } = self;
        let listener = Arc::new(Listener {
            dispatcher: dispatcher.clone(),
            directory: app.directory.clone(),
            schemas: app.schemas.clone(),
            arrivals: app.arrivals.clone(),
            metrics: app.metrics.clone(),
        });
        let own_commits = listener.clone();
        app.store.listen(move |changes| own_commits.hear(changes));
        match app.store.cluster() {
            Some(cluster) => {
                let member = Member::join(cluster, app.store.clone(), listener, app.rules.delivery_timeout).await?;
                chores.spawn(member.run(app.stopping.clone()));
            }
            None => {
                for state in app.store.busy_lines().await? {
                    dispatcher.tell(|scheduler, now| scheduler.committed(state, Vec::new(), now));
                }
            }
        }
        Ok(())
    }

    async fn start_chores(&self, smtp: Option<Smtp>) -> hookstep_store::Result<()> {
        let (app, store) = (&self.app, || self.app.store.clone());
        self.until_stopped(watch::run(store(), app.metrics.clone(), Timekeeper::start(store()).await?));
        self.until_stopped(retention::run(
            store(),
            app.rules.retention.clone(),
            app.api_version.clone(),
            app.org_deleted.clone(),
        ));
        self.until_stopped(replay::run(store(), app.replay_started.clone()));
        self.until_stopped(upgrade::run(store()));
        self.until_stopped(app.tallies.clone().keep_saving());
        self.until_stopped(app.traffic.clone().keep_saving());
        self.until_stopped(app.schemas.clone().keep_compiled(store()));
        self.until_stopped(app.egress.clone().keep_sweeping());
        if let Some(smtp) = smtp {
            self.chores.spawn(mail::run(store(), smtp, app.rules.public_url.to_string(), app.stopping.clone()));
        }
        self.chores.close();
        Ok(())
    }

    fn until_stopped(&self, chore: impl Future<Output = ()> + Send + 'static) {
        self.chores.spawn(self.app.stopping.clone().run_until_cancelled_owned(chore));
    }

    pub fn router(&self) -> axum::Router {
        let measure = axum::middleware::from_fn_with_state(self.app.clone(), api::measure);
        let svix = if self.app.rules.svix_api { svix::router(self.app.clone()) } else { axum::Router::new() };
        let routes = api::router(self.app.clone()).merge(svix).merge(console::router(self.app.clone())).layer(measure);
        match self.app.rules.public_url.prefix() {
            "" => routes,
            prefix => api::beside_the_prefix(self.app.clone()).nest_service(prefix, routes),
        }
    }

    /// Fails `/readyz`, and serves on.
    pub fn drain(&self) {
        self.app.draining.cancel();
    }

    /// Releases waiting feed readers, starts no further attempt, and returns when those in flight are recorded.
    pub async fn stop(&self) {
        self.app.stopping.cancel();
        self.dispatcher.stop().await;
        self.app.tallies.save().await;
        self.app.traffic.save().await;
        self.chores.wait().await;
    }
}
