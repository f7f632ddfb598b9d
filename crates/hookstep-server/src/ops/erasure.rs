//! Erasing events.

use super::{App, Caller, Error, Result};
use hookstep_core::{access::Permission, event::EventObject, id::EventId};
use hookstep_store::{Claim, Erased, Erasure, Org};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::ToSchema;

/// Give one of the two.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Erase {
    pub event_id: Option<EventId>,
    pub object: Option<EventObject>,
}

pub(crate) struct Eraser {
    app: Arc<App>,
    org: Arc<Org>,
}

impl Caller {
    pub(crate) async fn eraser(self) -> Result<Eraser> {
        Ok(Eraser { org: self.org_for(Permission::Erase).await?, app: self.app })
    }
}

impl Eraser {
    pub(crate) async fn erase(&self, input: Erase, claim: Option<Claim>) -> Result<Erased> {
        let what = match (input.event_id, input.object) {
            (Some(id), None) => Erasure::Event(id),
            (None, Some(object)) => Erasure::About(object),
            _ => return Err(Error::invalid("the body", "must have either `event_id` or `object`")),
        };
        Ok(self.app.store.erase(self.org.key, what, claim).await?)
    }
}
