//! `/v1/audit`.

use super::params::{PageParams, Query, paging};
use super::{Result, Routes};
use crate::api::shapes::{page::Page, support::AuditEntry};
use crate::ops::Caller;
use axum::Json;
use utoipa_axum::routes;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_audit_entries))
}

/// Read the audit log
///
/// Newest first. With `X-Org-Id: *` it covers all organisations, deleted ones too, and the server's own changes.
#[utoipa::path(get, path = "/v1/audit", tag = "Audit log", params(PageParams),
    responses((status = 200, description = "A page of entries.", body = Page<AuditEntry>)))]
async fn list_audit_entries(caller: Caller, Query(params): Query<PageParams>) -> Result<Json<Page<AuditEntry>>> {
    Ok(Json(caller.audit_log(paging(params.limit, params.cursor)).await?.into()))
}
