//! One webhook of the relay: a queue in memory, and a task that sends it in order over one kept connection.

use crate::http::loopback_address;
use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use hookstep_protocol::{Secret, header, sign};
use http_body_util::{BodyExt, Full};
use hyper::header::{CONTENT_TYPE, HOST, HeaderName, HeaderValue};
use hyper::{Request, Uri, client::conn::http1};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::{fmt::Write, net::SocketAddr, sync::Arc, time::UNIX_EPOCH};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

/// Room for a body's members other than `data`.
const ENVELOPE_BYTES: usize = 320;

#[derive(Deserialize)]
pub(crate) struct Event {
    #[serde(skip)]
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub object: Option<Box<RawValue>>,
    pub data: Box<RawValue>,
}

/// Unbounded, since the benchmark's load is bounded, and holding publishers back would slow the baseline.
pub(crate) struct Line(UnboundedSender<Arc<Event>>);

impl Line {
    pub(crate) fn open(org: usize, url: &str) -> Result<Self> {
        let url: Uri = url.parse()?;
        let host = url.authority().context("the URL has no host")?.as_str();
        let address = loopback_address(host).map_err(|cause| anyhow!("the URL {cause}"))?;
        let webhook = Webhook { org, host: host.parse()?, path: url.path().parse()?, secret: Secret::generate()? };
        let (sender, queue) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            if let Err(error) = webhook.deliver(address, queue).await {
                eprintln!("deliveries to {url} have stopped: {error:#}");
            }
        });
        Ok(Self(sender))
    }

    pub(crate) fn push(&self, event: Arc<Event>) {
        // A line that has stopped has said why, and the benchmark will find its events lost.
        let _ = self.0.send(event);
    }
}

struct Webhook {
    org: usize,
    host: HeaderValue,
    path: Uri,
    secret: Secret,
}

impl Webhook {
    async fn deliver(&self, address: SocketAddr, mut queue: UnboundedReceiver<Arc<Event>>) -> Result<()> {
        // Hookstep connects when it has something to send, so the relay does too.
        let Some(mut event) = queue.recv().await else { return Ok(()) };
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        let send_all = async {
            for sequence in 1.. {
                sender.ready().await?;
                sender.send_request(self.request(&event, sequence)?).await?.into_body().collect().await?;
                let Some(next) = queue.recv().await else { break };
                event = next;
            }
            Ok(())
        };
        // One task for both, so that no request has to wake another thread.
        tokio::select! {
            biased;
            closed = connection => Ok(closed?),
            sent = send_all => sent,
        }
    }

    fn request(&self, Event { id, kind, object, data }: &Event, sequence: u64) -> Result<Request<Full<Bytes>>> {
        let (org, object) = (self.org, object.as_deref().map_or("null", RawValue::get));
        let mut body = String::with_capacity(ENVELOPE_BYTES + data.get().len());
        write!(body, r#"{{"id":"{id}","type":"{kind}","created_at":"2026-01-01T00:00:00.000000Z","org_id":{org},"#)?;
        write!(body, r#""api_version":"1.0.0","sequence":{sequence},"object":{object},"#)?;
        write!(body, r#""payload":"full","data":{data},"test":false}}"#)?;

        let now = i64::try_from(UNIX_EPOCH.elapsed()?.as_secs())?;
        let signatures = sign([&self.secret], id, now, body.as_bytes());
        Ok(Request::post(self.path.clone())
            .header(HOST, self.host.clone())
            .header(CONTENT_TYPE, const { HeaderValue::from_static("application/json") })
            .header(const { HeaderName::from_static(header::ID) }, id)
            .header(const { HeaderName::from_static(header::TIMESTAMP) }, now)
            .header(const { HeaderName::from_static(header::SIGNATURE) }, signatures.standard)
            .header(const { HeaderName::from_static(header::KB_SIGNATURE) }, signatures.kb)
            .header(const { HeaderName::from_static(header::KB_EVENT_ID) }, id)
            .header(const { HeaderName::from_static(header::KB_EVENT) }, kind)
            .header(const { HeaderName::from_static(header::KB_DELIVERY) }, sequence)
            .header(const { HeaderName::from_static(header::KB_ATTEMPT) }, const { HeaderValue::from_static("1") })
            .header(const { HeaderName::from_static(header::KB_SEQUENCE) }, sequence)
            .body(Full::from(body))?)
    }
}
