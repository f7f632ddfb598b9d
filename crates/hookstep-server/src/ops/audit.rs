//! Reading the audit log.

use super::{Caller, Result};
use hookstep_core::access::Permission;
use hookstep_store::{AuditEntry, Page, Paging};

impl Caller {
    pub(crate) async fn audit_log(&self, paging: Paging) -> Result<Page<AuditEntry>> {
        Ok(self.app.store.audit_log(self.orgs_for(Permission::ReadAudit).await?, paging).await?)
    }
}
