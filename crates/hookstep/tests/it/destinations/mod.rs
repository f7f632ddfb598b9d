//! Credentials for a receiver, and transformations.

mod credentials;
mod sandbox;
mod transformations;

use serde_json::{Value, json};

use crate::harness::Api;

/// A whole script, of the body of its function.
fn script(body: &str) -> String {
    format!("function transform(event) {{\n{body}\n}}")
}

/// `data` is JSON text.
async fn try_script(api: &Api, script: &str, data: &str) -> Value {
    let body = format!(r#"{{"transformation":{},"event":{{"type":"a","data":{data}}}}}"#, json!(script));
    api.send("POST", "/v1/transformations/try", body).await.expect(200)
}
