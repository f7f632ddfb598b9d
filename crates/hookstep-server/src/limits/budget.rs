//! The memory that bodies may take in all, whether they are arriving or waiting to be read by their client.

use axum::body::{Body, Bytes, HttpBody};
use flate2::bufread::MultiGzDecoder;
use hookstep_core::fairness::{Pool, Share, SharedPool};
use hookstep_core::id::OrgKey;
use hookstep_store::NO_ORG;
use http_body_util::BodyExt;
use std::io::Read;
use std::time::Duration;

/// So much of each body is free, so that large ones never crowd out ordinary ones. The limit on connections bounds it.
const ORDINARY_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub(crate) enum Refusal {
    TooLarge,
    TooSlow,
    CutOff,
    NotGzip,
    Crowded,
}

pub(crate) struct Budget {
    bytes: SharedPool,
    /// That one organisation can get.
    most_bytes: usize,
}

/// Gives its share back when the last piece of it is dropped.
struct Held<Buffer> {
    buffer: Buffer,
    share: Option<Share>,
}

impl<Buffer: AsRef<[u8]>> AsRef<[u8]> for Held<Buffer> {
    fn as_ref(&self) -> &[u8] {
        self.buffer.as_ref()
    }
}

impl Budget {
    pub(crate) fn new(total_bytes: usize) -> Self {
        Self { bytes: SharedPool::new(total_bytes), most_bytes: Pool::new(total_bytes).room(NO_ORG) }
    }

    /// Takes memory as the bytes come, so a sender that only announces a large body holds none.
    pub(crate) async fn read(
        &self,
        org: OrgKey,
        body: Body,
        limit_bytes: usize,
        timeout: Duration,
    ) -> Result<Bytes, Refusal> {
        self.read_within(None, org, body, limit_bytes, timeout).await
    }

    /// As [`Self::read`]. While the body arrives, it must also fit a `narrower` budget.
    pub(crate) async fn read_within(
        &self,
        narrower: Option<&Self>,
        org: OrgKey,
        mut body: Body,
        limit_bytes: usize,
        timeout: Duration,
    ) -> Result<Bytes, Refusal> {
        if body.size_hint().lower() > limit_bytes as u64 {
            return Err(Refusal::TooLarge);
        }
        let (mut held, mut narrower_share) = (Held { buffer: Vec::new(), share: None }, None);
        let fill = async {
            while let Some(frame) = body.frame().await {
                let bytes = frame.map_err(|_| Refusal::CutOff)?.into_data().unwrap_or_default();
                let length = held.buffer.len() + bytes.len();
                if length > limit_bytes {
                    return Err(Refusal::TooLarge);
                }
                narrower.iter().try_for_each(|narrower| narrower.grow(org, &mut narrower_share, length))?;
                self.grow(org, &mut held.share, length)?;
                held.buffer.extend_from_slice(&bytes);
            }
            Ok(())
        };
        tokio::time::timeout(timeout, fill).await.map_err(|_| Refusal::TooSlow)??;
        Ok(Bytes::from_owner(held))
    }

    /// Decodes gzip, taking memory as it goes.
    pub(crate) fn inflate(&self, org: OrgKey, gzip: &[u8], limit_bytes: usize) -> Result<Bytes, Refusal> {
        let (mut decoder, mut held) = (MultiGzDecoder::new(gzip), Held { buffer: Vec::new(), share: None });
        while (&mut decoder).take(ORDINARY_BYTES as u64).read_to_end(&mut held.buffer).map_err(|_| Refusal::NotGzip)?
            > 0
        {
            if held.buffer.len() > limit_bytes {
                return Err(Refusal::TooLarge);
            }
            self.grow(org, &mut held.share, held.buffer.len())?;
        }
        Ok(Bytes::from_owner(held))
    }

    /// The same bytes, counted for as long as they live.
    pub(crate) fn hold(&self, bytes: Bytes) -> Result<Bytes, Refusal> {
        let mut held = Held { buffer: bytes, share: None };
        self.grow(NO_ORG, &mut held.share, held.buffer.len())?;
        Ok(Bytes::from_owner(held))
    }

    /// A body that is larger than any share takes the largest, or it could never pass.
    fn grow(&self, org: OrgKey, share: &mut Option<Share>, length: usize) -> Result<(), Refusal> {
        let has_room = match (length.saturating_sub(ORDINARY_BYTES).min(self.most_bytes), share) {
            (0, _) => true,
            (due, Some(share)) => share.grow_to(due),
            (due, none) => {
                *none = self.bytes.take(org, due);
                none.is_some()
            }
        };
        if has_room { Ok(()) } else { Err(Refusal::Crowded) }
    }
}
