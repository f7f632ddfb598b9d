//! The baseline: a server that takes Hookstep's publish calls, and signs and delivers in order, on the same HTTP stack.
//!
//! It has no store, keys, checks or retries, so its rate is what a server could reach if all those were free.

mod line;

use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use line::{Event, Line};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{net::SocketAddr, sync::Arc};
use tokio::net::TcpListener;

const MAX_BODY_BYTES: usize = 16 << 20;

#[derive(Default)]
struct Relay {
    /// Each organisation's lines. Its id is its index.
    orgs: RwLock<Vec<Vec<Line>>>,
    last_id: AtomicU64,
}

#[derive(Deserialize)]
struct Webhook {
    url: String,
}

#[derive(Deserialize)]
struct Batch {
    events: Vec<Event>,
}

#[derive(Serialize)]
struct Receipt {
    id: String,
}

type Reply<T> = Result<(StatusCode, Json<T>), StatusCode>;

pub(crate) async fn serve(address: SocketAddr) -> Result<()> {
    let router = Router::new()
        .route("/readyz", get(StatusCode::OK))
        .route("/v1/orgs", post(create_org))
        .route("/v1/webhooks", post(create_webhook))
        .route("/v1/events", post(publish))
        .route("/v1/events/batch", post(publish_batch).layer(DefaultBodyLimit::max(MAX_BODY_BYTES)))
        .with_state(Arc::default());
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn create_org(State(relay): State<Arc<Relay>>) -> Reply<Receipt> {
    let mut orgs = relay.orgs.write();
    let id = orgs.len().to_string();
    orgs.push(Vec::new());
    Ok((StatusCode::CREATED, Json(Receipt { id })))
}

async fn create_webhook(
    State(relay): State<Arc<Relay>>,
    headers: HeaderMap,
    Json(new): Json<Webhook>,
) -> Reply<Receipt> {
    let org = org_id(&headers)?;
    let line = Line::open(org, &new.url).map_err(|_| StatusCode::UNPROCESSABLE_ENTITY)?;
    relay.orgs.write().get_mut(org).ok_or(StatusCode::NOT_FOUND)?.push(line);
    Ok((StatusCode::CREATED, Json(Receipt { id: relay.new_id("wh") })))
}

async fn publish(State(relay): State<Arc<Relay>>, headers: HeaderMap, Json(event): Json<Event>) -> Reply<Receipt> {
    Ok((StatusCode::ACCEPTED, Json(relay.queue(org_id(&headers)?, event)?)))
}

async fn publish_batch(
    State(relay): State<Arc<Relay>>,
    headers: HeaderMap,
    Json(batch): Json<Batch>,
) -> Reply<Vec<Receipt>> {
    let org = org_id(&headers)?;
    let receipts = batch.events.into_iter().map(|event| relay.queue(org, event));
    Ok((StatusCode::ACCEPTED, Json(receipts.collect::<Result<_, _>>()?)))
}

fn org_id(headers: &HeaderMap) -> Result<usize, StatusCode> {
    headers.get("x-org-id").and_then(|id| id.to_str().ok()?.parse().ok()).ok_or(StatusCode::UNPROCESSABLE_ENTITY)
}

impl Relay {
    fn new_id(&self, prefix: &str) -> String {
        format!("{prefix}_{:032x}", self.last_id.fetch_add(1, Relaxed))
    }

    fn queue(&self, org: usize, event: Event) -> Result<Receipt, StatusCode> {
        let id = self.new_id("evt");
        let event = Arc::new(Event { id: id.clone(), ..event });
        for line in self.orgs.read().get(org).ok_or(StatusCode::NOT_FOUND)? {
            line.push(event.clone());
        }
        Ok(Receipt { id })
    }
}
