//! The flags that give a receiver's keys, or a sender's.

use crate::exit;
use crate::flags::{Hidden, secret_text, trimmed};
use hookstep_core::provider::Recipe;
use hookstep_protocol::{PublicKey, Secret, SecretError, Verifier};
use std::fmt::Display;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Keys {
    /// The signing secret, or an Ed25519 key; may be repeated, newest first
    #[arg(long, env = "HOOKSTEP_SECRET", hide_env_values = true)]
    #[arg(required_unless_present = "secret_text", value_parser = Hidden(trimmed::<String>))]
    secret: Vec<String>,

    /// Or a secret in no special form, whose text is the key; may be repeated
    #[arg(long, env = "HOOKSTEP_SECRET_TEXT", value_name = "TEXT", hide_env_values = true, value_parser = Hidden(secret_text))]
    secret_text: Vec<Secret>,

    /// The id that an Ed25519 key's v2a signatures cover
    #[arg(long, env = "HOOKSTEP_ENDPOINT_ID", value_name = "ID", value_parser = trimmed::<String>)]
    pub endpoint_id: Option<String>,
}

impl Keys {
    /// As clap refuses a value, without repeating it.
    pub(crate) fn refuse(cause: impl Display) -> ! {
        exit::wrong_usage(format_args!("invalid value for '--secret <SECRET>': {cause}"))
    }

    /// Those that can sign.
    pub(crate) fn secrets(&self, recipe: Option<&Recipe>) -> Result<Vec<Secret>, SecretError> {
        let private = listed(&self.secret, recipe).filter(|text| !text.starts_with(PublicKey::PREFIX));
        Ok([parse(private, recipe)?, self.secret_text.clone()].concat())
    }

    pub(crate) fn verifier(&self, recipe: Option<&Recipe>) -> Result<Verifier, SecretError> {
        let public = listed(&self.secret, recipe).filter(|text| text.starts_with(PublicKey::PREFIX)).map(str::parse);
        let verifier = Verifier::new(self.secrets(recipe)?).with_public_keys(public.collect::<Result<Vec<_>, _>>()?);
        Ok(self.endpoint_id.iter().fold(verifier, |verifier, id| verifier.for_endpoint(id)))
    }
}

/// The values of a flag that gives secrets to sign with.
pub(crate) fn secrets(values: &[String], recipe: Option<&Recipe>) -> Result<Vec<Secret>, SecretError> {
    parse(listed(values, recipe), recipe)
}

/// Commas part a list, unless they may be part of another provider's secret.
fn listed<'a>(values: &'a [String], recipe: Option<&Recipe>) -> impl Iterator<Item = &'a str> {
    let is_own = recipe.is_none();
    values.iter().flat_map(move |value| {
        let is_a_list = is_own || value.split(',').all(|part| part.trim().starts_with("wh"));
        value.split(move |c| is_a_list && c == ',').map(str::trim)
    })
}

fn parse<'a>(texts: impl Iterator<Item = &'a str>, recipe: Option<&Recipe>) -> Result<Vec<Secret>, SecretError> {
    let read =
        |text| recipe.map_or_else(|| Secret::parse_leniently(text).map(|one| vec![one]), |recipe| recipe.secrets(text));
    Ok(texts.map(read).collect::<Result<Vec<_>, _>>()?.concat())
}
