//! `hookstep verify`: whether a saved delivery is genuine, and if not, why.

use crate::flags::{path, trimmed};
use crate::{input, output};
use anyhow::{Context, Result, anyhow, bail, ensure};
use hookstep_protocol::{Secret, Verifier, VerifyError, header};
use serde_json::Value;
use std::{collections::HashMap, path::PathBuf};

const SIGNED: [&str; 4] = [header::ID, header::TIMESTAMP, header::SIGNATURE, header::KB_SIGNATURE];

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("given").required(true).multiple(true))]
pub(crate) struct Args {
    /// The signing secret; may be repeated
    #[arg(long, env = "HOOKSTEP_SECRET", required = true, hide_env_values = true)]
    #[arg(value_delimiter = crate::flags::comma_in_variable("--secret"))]
    secret: Vec<String>,

    /// The body, exactly as it arrived; - is standard input
    #[arg(long, value_name = "FILE", value_parser = path)]
    body: PathBuf,

    /// The request's headers, one on each line or as a JSON object
    #[arg(long, value_name = "FILE", group = "given", value_parser = path)]
    headers: Option<PathBuf>,

    /// One header; may be repeated
    #[arg(short = 'H', long, value_name = "NAME: VALUE", group = "given")]
    header: Vec<String>,

    /// Judge the timestamp at this time, in seconds since 1970 [default: now]
    #[arg(long, value_name = "UNIX", value_parser = trimmed::<i64>)]
    now: Option<i64>,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let secrets = args.secret.iter().map(|text| text.parse()).collect::<Result<Vec<Secret>, _>>();
    let verifier = Verifier::new(secrets.context("--secret")?);
    let both_on_stdin = input::is_stdin(&args.body) && args.headers.as_deref().is_some_and(input::is_stdin);
    ensure!(!both_on_stdin, "only one of --body and --headers can be standard input");

    let body = input::whole(&args.body)?;
    let saved = args.headers.as_deref().map(input::whole).transpose()?.unwrap_or_default();
    let (saved, ..) = encoding_rs::UTF_8.decode(&saved);
    let headers = signed_headers(&saved, &args.header)?;
    let now = args.now.unwrap_or(hookstep_store::now().seconds());
    let verify = |body: &[u8]| verifier.verify_at(|name| headers.get(name), body, now);

    match verify(&body) {
        Ok(_) => output::line("The signature is valid."),
        Err(error @ (VerifyError::TooOld { .. } | VerifyError::TooNew { .. })) => {
            bail!("the signature matches, but {error}; for a saved delivery, give the time of its arrival with --now")
        }
        Err(error @ VerifyError::NoMatchingSignature { .. }) => {
            match added_by_an_editor(&body, |body| {
                !matches!(verify(body), Err(VerifyError::NoMatchingSignature { .. }))
            }) {
                Some(addition) => bail!(
                    "no signature matches, but one would without the body's {addition}, which an editor may have added"
                ),
                None => Err(error.into()),
            }
        }
        Err(error) => Err(error.into()),
    }
}

type Header = (&'static str, String);

fn signed_headers(saved: &str, given: &[String]) -> Result<HashMap<&'static str, String>> {
    let mut found = Vec::new();
    match saved.parse() {
        Ok(json) => in_json(&json, &mut found)?,
        Err(_) => in_lines(saved, &mut found)?,
    }
    if found.is_empty() && SIGNED.iter().any(|name| saved.to_lowercase().contains(name)) {
        return Err(unreadable("--headers"));
    }
    given.iter().try_for_each(|line| in_lines(line, &mut found))?;

    let mut headers = HashMap::new();
    for (name, value) in found {
        let earlier = headers.insert(name, value.clone());
        ensure!(
            earlier.is_none_or(|earlier| earlier == value),
            "{name} is given twice, with different values; give the headers of one request"
        );
    }
    Ok(headers)
}

fn signed(name: &str) -> Option<&'static str> {
    SIGNED.into_iter().find(|signed| signed.eq_ignore_ascii_case(name))
}

fn unreadable(name: &str) -> anyhow::Error {
    anyhow!("{name} is in a form that cannot be read; write one `name: value` on each line, or a JSON object")
}

/// Picks the headers that matter out of lines as curl, a proxy or a debugger showed them, and passes over the rest.
fn in_lines(text: &str, found: &mut Vec<Header>) -> Result<()> {
    let is_wrapping = |c: char| c.is_whitespace() || "<>'\",[]{}".contains(c);
    for (name, value) in text.split(['\r', '\n']).filter_map(|line| line.split_once(':')) {
        let Some(name) = signed(name.trim_matches(is_wrapping)) else { continue };
        // It goes on in the next line, or holds other headers too.
        if value.trim_end().ends_with(['[', '{']) || value.contains("':") || value.contains("\":") {
            return Err(unreadable(name));
        }
        found.push((name, value.trim_matches(is_wrapping).to_owned()));
    }
    Ok(())
}

/// Finds them at any depth: as members, as pairs, as `name` and `value` in the manner of HAR, or as lines in a text.
fn in_json(json: &Value, found: &mut Vec<Header>) -> Result<()> {
    let pair = match json {
        Value::Array(items) if items.len() == 2 => items.first().zip(items.last()),
        _ => json.get("name").or(json.get("key")).zip(json.get("value")),
    };
    match (json, pair.and_then(|(name, value)| Some((signed(name.as_str()?)?, value)))) {
        (_, Some((name, value))) => values(name, value, found),
        (Value::Object(members), _) => members.iter().try_for_each(|(name, value)| match signed(name) {
            Some(name) => values(name, value, found),
            None => in_json(value, found),
        }),
        (Value::Array(items), _) => items.iter().try_for_each(|item| in_json(item, found)),
        (Value::String(text), _) => in_lines(text, found),
        _ => Ok(()),
    }
}

fn values(name: &'static str, json: &Value, found: &mut Vec<Header>) -> Result<()> {
    match json {
        Value::String(text) => found.push((name, text.trim().to_owned())),
        Value::Number(number) => found.push((name, number.to_string())),
        Value::Array(items) => items.iter().try_for_each(|item| values(name, item, found))?,
        _ => return Err(unreadable(name)),
    }
    Ok(())
}

fn added_by_an_editor(body: &[u8], is_signed: impl Fn(&[u8]) -> bool) -> Option<&'static str> {
    let (text, ..) = encoding_rs::UTF_8.decode(body);
    let has_mark = encoding_rs::Encoding::for_bom(body).is_some();
    let without_one_end = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text);
    if has_mark && is_signed(text.as_bytes()) {
        return Some("byte-order mark");
    }
    let is_the_end =
        [without_one_end, text.trim_end_matches(['\r', '\n'])].iter().any(|text| is_signed(text.as_bytes()));
    is_the_end.then_some(if has_mark { "byte-order mark and final line end" } else { "final line end" })
}
