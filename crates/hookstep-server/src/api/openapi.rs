//! `/openapi.json`: what the handlers say of themselves, and the conventions that all of them share.

use super::{Routes, params::Limit, problem::Details};
use std::sync::LazyLock;
use utoipa::OpenApi;
use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{
    Content, ObjectBuilder, OpenApi as Document, Ref, RefOr, Required, ResponseBuilder, Schema, Type,
};

#[derive(OpenApi)]
#[openapi(
    info(title = "Hookstep", description = "Publish events, and have them delivered signed and in strict order."),
    components(schemas(Details, Limit))
)]
struct Base;

pub(super) fn base() -> Routes {
    Routes::with_openapi(Base::openapi())
}

pub(crate) fn document() -> &'static Document {
    static DOCUMENT: LazyLock<Document> = LazyLock::new(describe);
    &DOCUMENT
}

fn describe() -> Document {
    let mut document = super::routes().into_openapi();
    // The router's mark for the rest of a path is not OpenAPI's.
    let paths = std::mem::take(&mut document.paths.paths);
    document.paths.paths = paths.into_iter().map(|(path, item)| (path.replace("{*", "{"), item)).collect();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("api_key", bearer);
    for (path, item) in document.paths.paths.iter_mut().filter(|(path, _)| path.starts_with("/v1/")) {
        if let Some(post) = &mut item.post {
            let key = header("Idempotency-Key", "Within 24 hours, a repeat gets the first reply and does nothing.");
            post.parameters.get_or_insert_default().push(key.into());
        }
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete].into_iter().flatten()
        {
            add_conventions(operation, !path.starts_with("/v1/orgs") && !path.starts_with("/v1/event-types"));
        }
    }
    document
}

fn add_conventions(operation: &mut Operation, concerns_an_org: bool) {
    operation.security = Some(vec![SecurityRequirement::new("api_key", [""; 0])]);
    if concerns_an_org {
        let org = header("X-Org-Id", "The organisation's id or slug, for a key that serves all of them.");
        operation.parameters.get_or_insert_default().push(org.into());
    }
    if let Some(RefOr::T(body)) = &mut operation.request_body {
        body.content.values_mut().for_each(forbid_null);
    }
    let problem = ResponseBuilder::new()
        .description("The request was refused.")
        .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Problem"))));
    operation.responses.responses.insert("default".into(), problem.into());
}

/// A body that may be left out is declared as an `Option`, but may not be `null`.
fn forbid_null(content: &mut RefOr<Content>) {
    if let RefOr::T(Content { schema, .. }) = content
        && let Some(RefOr::T(Schema::OneOf(choice))) = schema
    {
        *schema = choice.items.iter().find(|item| matches!(item, RefOr::Ref(_))).cloned();
    }
}

fn header(name: &str, description: &str) -> Parameter {
    ParameterBuilder::new()
        .name(name)
        .parameter_in(ParameterIn::Header)
        .required(Required::False)
        .description(Some(description))
        .schema(Some(ObjectBuilder::new().schema_type(Type::String).min_length(Some(1)).max_length(Some(255))))
        .build()
}
