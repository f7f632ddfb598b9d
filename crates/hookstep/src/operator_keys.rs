//! The operator keys with which a server starts: those given, or the one that its first start makes and hands over.

use crate::exit::wrong_setting;
use anyhow::{Result, anyhow};
use hookstep_core::public_url::PublicUrl;
use hookstep_server::{console_link, generate_key};
use hookstep_store::{Issuer, KeyHash, OperatorKey, Store, write_private};
use std::io::{IsTerminal, Write, stdout};
use std::{path, time::Duration};
use tokio::{task::spawn_blocking, time::timeout};

const OUTPUT_TIMEOUT: Duration = Duration::from_secs(1);

/// Returns the given ones. With none, the server goes by the generated key that the store has at any time.
pub(crate) async fn settle(given: &[String], store: &Store, public_url: &PublicUrl) -> Result<Vec<KeyHash>> {
    if !given.is_empty() {
        store.retire_operator_key().await?;
        return Ok(given.iter().map(|key| KeyHash::of(key.as_bytes())).collect());
    }
    let key = match store.operator_key().await? {
        OperatorKey::NotMadeYet if stdout().is_terminal() => make_and_show(store, public_url).await?,
        OperatorKey::NotMadeYet => make_in_file(store, public_url).await?,
        key => key,
    };
    let OperatorKey::Generated(_) = key else {
        return Err(wrong_setting(anyhow!(
            "no operator key is given, though an earlier start had one; \
             set HOOKSTEP_OPERATOR_KEY, or generate a new key with `hookstep operator-key`"
        )));
    };
    Ok(Vec::new())
}

async fn make_and_show(store: &Store, public_url: &PublicUrl) -> Result<OperatorKey> {
    let key = generate_key();
    let (hash, publish) = (KeyHash::of(key.as_bytes()), first_publish(public_url, &key));
    let greeting = format!("Operator key: {key}\n\nIt may do everything, and is shown only this once. {publish}");
    let made = store.make_operator_key(hash, move || writeln!(stdout(), "{greeting}")).await?;
    if made == OperatorKey::Generated(hash) {
        let url = console_link(store, public_url, Issuer::of(hash), None).await?.url;
        tell(format!("Or open the console with this link, which works once, within 15 minutes:\n\n  {url}\n")).await;
    }
    Ok(made)
}

/// Output that goes to no terminal is likely kept, in a journal or by a log collector, so it gets no secret.
async fn make_in_file(store: &Store, public_url: &PublicUrl) -> Result<OperatorKey> {
    let Some(file) = store.operator_key_file() else {
        return Err(wrong_setting(anyhow!(
            "give an operator key in HOOKSTEP_OPERATOR_KEY, such as one from `openssl rand -hex 24`; \
             with PostgreSQL, a generated one can be shown only on a terminal or by `hookstep operator-key`"
        )));
    };
    let (key, file) = (generate_key(), path::absolute(file)?);
    let shown = file.display().to_string();
    let made = store.make_operator_key(KeyHash::of(key.as_bytes()), move || write_private(&file, &key)).await?;
    let publish = first_publish(public_url, &format!("$(cat '{}')", shown.replace('\'', r"'\''")));
    tell(format!("The operator key is in {shown}\n\nIt may do everything. {publish}")).await;
    Ok(made)
}

fn first_publish(public_url: &PublicUrl, key: &str) -> String {
    let call = format!(r#"curl {public_url}/v1/events -H "Authorization: Bearer {key}" -d '{{"type":"hello.world"}}'"#);
    format!("Next, publish an event:\n\n  {call}\n")
}

/// Prints what the server can do without, so output that is stalled or closed does not keep it from starting.
async fn tell(text: String) {
    let _ = timeout(OUTPUT_TIMEOUT, spawn_blocking(move || writeln!(stdout(), "{text}"))).await;
}
