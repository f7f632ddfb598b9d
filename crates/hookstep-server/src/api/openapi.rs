//! `/openapi.json`: what the handlers say of themselves, and the conventions that all of them share.

use super::problem::{CODES, Details};
use super::{Routes, examples, params::Limit};
use axum::http::StatusCode;
use hookstep_core::trace::{TRACEPARENT, TRACESTATE};
use hookstep_core::{access::Scope, id::WebhookRef, public_url::PublicUrl};
use std::sync::LazyLock;
use utoipa::OpenApi;
use utoipa::openapi::example::ExampleBuilder;
use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, ContentBuilder, ObjectBuilder, OpenApi as Document, Ref, RefOr, Required};
use utoipa::openapi::{Response, ResponseBuilder, Schema, Server, Type};

#[derive(OpenApi)]
#[openapi(
    info(title = "Hookstep", description = "Publish events, and have them delivered signed and in strict order."),
    components(schemas(Details, Limit, WebhookRef))
)]
struct Base;

pub(super) fn base() -> Routes {
    Routes::with_openapi(Base::openapi())
}

pub(crate) fn document(base_url: &PublicUrl) -> Document {
    static DOCUMENT: LazyLock<Document> = LazyLock::new(describe);
    let mut document = DOCUMENT.clone();
    document.servers = Some(vec![Server::new(base_url.to_string())]);
    document
}

fn describe() -> Document {
    let mut document = super::routes().into_openapi();
    // The router's mark for the rest of a path is not OpenAPI's.
    let paths = std::mem::take(&mut document.paths.paths);
    document.paths.paths = paths.into_iter().map(|(path, item)| (path.replace("{*", "{"), item)).collect();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("api_key", bearer);
    components.responses.insert("Refusal".into(), refusal().into());
    if let Some(metrics) = document.paths.paths.get_mut("/metrics").and_then(|item| item.get.as_mut()) {
        require(metrics, &[Scope::MetricsRead]);
    }
    for (path, item) in document.paths.paths.iter_mut().filter(|(path, _)| path.starts_with("/v1/")) {
        if let Some(post) = &mut item.post {
            let key = header("Idempotency-Key", "Within 24 hours, a repeat gets the first reply and does nothing.");
            post.parameters.get_or_insert_default().push(key.into());
            if resource(path) == "events" && !path.ends_with("/erase") {
                post.parameters.get_or_insert_default().extend(trace_headers().map(Into::into));
            }
        }
        let reading = item.get.iter_mut().map(|operation| (operation, true));
        let changing = [&mut item.post, &mut item.put, &mut item.patch, &mut item.delete].into_iter().flatten();
        for (operation, only_reads) in reading.chain(changing.map(|operation| (operation, false))) {
            add_conventions(operation, !matches!(resource(path), "orgs" | "event-types" | "catalog"));
            require(operation, scopes(path, only_reads));
            examples::add(operation);
        }
    }
    document
}

fn resource(path: &str) -> &str {
    path.split('/').nth(2).unwrap_or_default()
}

/// Any one of them opens the route. With none, any key does.
fn scopes(path: &str, only_reads: bool) -> &'static [Scope] {
    match resource(path) {
        "events" if path.ends_with("/erase") => &[Scope::EventsErase],
        "events" => &[Scope::EventsPublish],
        "webhook-events" if !path.ends_with("/outcomes") => {
            &[Scope::EventsRead, Scope::WebhooksRead, Scope::WebhooksManage]
        }
        "sources" => &[Scope::WebhooksManage],
        "audit" => &[Scope::AuditRead],
        "event-types" | "catalog" if only_reads => &[],
        "event-types" | "orgs" => &[Scope::OrgsManage],
        "api-keys" => &[Scope::KeysManage],
        _ if only_reads => &[Scope::WebhooksRead, Scope::WebhooksManage],
        _ => &[Scope::WebhooksManage],
    }
}

fn require(operation: &mut Operation, scopes: &[Scope]) {
    let (security, needs) = match scopes.first() {
        None => (vec![SecurityRequirement::new("api_key", [""; 0])], "Any key may call it.".into()),
        Some(first) => (
            scopes.iter().map(|scope| SecurityRequirement::new("api_key", [scope.to_string()])).collect(),
            format!("It needs a key with {}.", first.permission().needs()),
        ),
    };
    operation.security = Some(security);
    operation.description = Some(Vec::from_iter(operation.description.take().into_iter().chain([needs])).join("\n\n"));
}

fn add_conventions(operation: &mut Operation, concerns_an_org: bool) {
    if concerns_an_org {
        let slug = header("X-Org-Slug", "The organisation's slug, for a key that serves all of them.");
        let id = header("X-Org-Id", "In place of that, its id, or a slug that is not all digits.");
        operation.parameters.get_or_insert_default().extend([slug.into(), id.into()]);
    }
    if let Some(RefOr::T(body)) = &mut operation.request_body {
        body.content.values_mut().for_each(forbid_null);
    }
    operation.responses.responses.insert("default".into(), RefOr::Ref(Ref::from_response_name("Refusal")));
}

/// With an example for each `code`.
fn refusal() -> Response {
    let examples = CODES.map(|(status, code, cause)| {
        let details = Details::new(StatusCode::from_u16(status).unwrap_or_default(), code, cause.into());
        (code, ExampleBuilder::new().summary(cause).value(serde_json::to_value(details).ok()).build())
    });
    let content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).examples_from_iter(examples);
    ResponseBuilder::new()
        .description("The request was refused.")
        .content("application/problem+json", content.build())
        .build()
}

/// A body that may be left out is declared as an `Option`, but may not be `null`.
fn forbid_null(content: &mut RefOr<Content>) {
    if let RefOr::T(Content { schema, .. }) = content
        && let Some(RefOr::T(Schema::OneOf(choice))) = schema
    {
        *schema = choice.items.iter().find(|item| matches!(item, RefOr::Ref(_))).cloned();
    }
}

fn trace_headers() -> [Parameter; 2] {
    [
        header(TRACEPARENT, "W3C Trace Context. Every attempt continues this trace. An invalid value is ignored."),
        header(TRACESTATE, "Passed on with `traceparent`, as far as its entries fit in 512 bytes."),
    ]
    .map(|mut header| {
        header.schema = Some(ObjectBuilder::new().schema_type(Type::String).into());
        header
    })
}

fn header(name: &str, description: &str) -> Parameter {
    ParameterBuilder::new()
        .name(name)
        .parameter_in(ParameterIn::Header)
        .required(Required::False)
        .description(Some(description))
        .schema(Some(ObjectBuilder::new().schema_type(Type::String).min_length(Some(1)).max_length(Some(256))))
        .build()
}
