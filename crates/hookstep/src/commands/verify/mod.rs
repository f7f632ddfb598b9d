//! `hookstep verify`: whether a saved delivery is genuine, and if not, why.

mod saved_headers;

use crate::flags::{path, trimmed};
use crate::keys::Keys;
use crate::provider::Sender;
use crate::{input, output};
use anyhow::{Context, Result, bail, ensure};
use hookstep_core::provider::Recipe;
use hookstep_protocol::{Scheme, VerifyError};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("given").required(true).multiple(true))]
pub(crate) struct Args {
    #[command(flatten)]
    keys: Keys,

    #[command(flatten)]
    sender: Sender,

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
    let recipe = args.sender.recipe();
    let (verifier, schemes) =
        (args.keys.verifier(recipe.as_ref()).context("--secret")?, recipe.as_ref().map(Recipe::schemes));
    let both_on_stdin = input::is_stdin(&args.body) && args.headers.as_deref().is_some_and(input::is_stdin);
    ensure!(!both_on_stdin, "only one of --body and --headers can be standard input");

    let body = input::whole(&args.body)?;
    let saved = args.headers.as_deref().map(input::whole).transpose()?.unwrap_or_default();
    let (saved, ..) = encoding_rs::UTF_8.decode(&saved);
    let headers = saved_headers::read(
        schemes.unwrap_or(Scheme::ACCEPTED).iter().flat_map(Scheme::headers),
        &saved,
        &args.header,
    )?;
    let now = args.now.unwrap_or(hookstep_store::now().seconds());
    let verify = |body: &[u8]| match schemes {
        Some(schemes) => verifier.verify_in(schemes, |name| headers.get(name), body, now),
        None => verifier.verify_at(|name| headers.get(name), body, now),
    };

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
