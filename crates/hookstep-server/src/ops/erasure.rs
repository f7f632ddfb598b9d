//! Erasing events.

use super::{App, Caller, Error, Result};
use hookstep_core::{access::Permission, event::EventObject, id::EventId};
use hookstep_store::{Claim, Erasable, Erased, Erasure, Org};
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

impl Erase {
    fn what(self) -> Result<Erasure> {
        match (self.event_id, self.object) {
            (Some(id), None) => Ok(Erasure::Event(id)),
            (None, Some(object)) => Ok(Erasure::About(object)),
            _ => Err(Error::invalid("the body", "must have either `event_id` or `object`")),
        }
    }
}

impl Eraser {
    pub(crate) async fn erase(&self, input: Erase, claim: Option<Claim>) -> Result<Erased> {
        Ok(self.app.store.erase(self.org.key, input.what()?, claim).await?)
    }

    pub(crate) async fn erasable(&self, input: Erase) -> Result<Erasable> {
        Ok(self.app.store.erasable(self.org.key, input.what()?).await?)
    }
}
