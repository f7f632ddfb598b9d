//! A receiver that verifies each delivery, stores its event once, and only then answers.

use anyhow::{Context, Result};
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::{Router, extract::DefaultBodyLimit, routing::post};
use hookstep_protocol::{Delivery, Secret, Verifier};
use parking_lot::Mutex;
use rusqlite::Connection;
use std::{env, sync::Arc};
use tokio::{net::TcpListener, task::block_in_place};

/// Hookstep's largest event is 16 MiB, before its envelope.
const MAX_BODY_BYTES: usize = 17 << 20;

#[tokio::main]
async fn main() -> Result<()> {
    let secrets = env::var("WEBHOOK_SECRETS").context("set WEBHOOK_SECRETS to the webhook's secret")?;
    let secrets: Vec<Secret> = secrets.split(',').map(str::parse).collect::<Result<_, _>>()?;
    let database = Connection::open(env::var("DATABASE").unwrap_or("events.db".into()))?;
    database.execute("CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, body BLOB NOT NULL)", [])?;
    let database = Arc::new(Mutex::new(database));

    let receive = async move |delivery: Delivery| block_in_place(|| store(&database.lock(), &delivery));
    let route = post(receive).layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
    let app = Router::new().fallback(route).with_state(Verifier::new(secrets));
    let listener = TcpListener::bind(format!("127.0.0.1:{}", env::var("PORT").unwrap_or("3000".into()))).await?;
    println!("listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}

/// A duplicate is acknowledged too, or the sender would go on repeating it.
fn store(database: &Connection, Delivery { event, body, .. }: &Delivery) -> Response {
    match database.execute("INSERT OR IGNORE INTO events VALUES (?1, ?2)", (&event.id, &body[..])) {
        Ok(added) => {
            println!("{} {}", if added == 1 { "stored" } else { "duplicate" }, event.id);
            StatusCode::NO_CONTENT.into_response()
        }
        Err(error) => {
            eprintln!("cannot store {}: {error}", event.id);
            (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "30")]).into_response()
        }
    }
}
