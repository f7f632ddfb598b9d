//! The flags that give a receiver's keys, or a sender's.

use crate::flags::{Hidden, secret_text, trimmed};
use clap::error::ErrorKind;
use hookstep_protocol::{PublicKey, Secret, SecretError, Verifier};
use std::fmt::Display;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Keys {
    /// The signing secret, or an Ed25519 key; may be repeated, newest first
    #[arg(long, env = "HOOKSTEP_SECRET", hide_env_values = true, value_delimiter = ',')]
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
        clap::Error::raw(ErrorKind::ValueValidation, format!("invalid value for '--secret <SECRET>': {cause}\n")).exit()
    }

    /// Those that can sign.
    pub(crate) fn secrets(&self) -> Result<Vec<Secret>, SecretError> {
        let written = self.secret.iter().filter(|text| !text.starts_with(PublicKey::PREFIX));
        written.map(|text| Secret::parse_leniently(text)).chain(self.secret_text.iter().cloned().map(Ok)).collect()
    }

    pub(crate) fn verifier(&self) -> Result<Verifier, SecretError> {
        let public = self.secret.iter().filter(|text| text.starts_with(PublicKey::PREFIX)).map(|text| text.parse());
        let verifier = Verifier::new(self.secrets()?).with_public_keys(public.collect::<Result<Vec<_>, _>>()?);
        Ok(self.endpoint_id.iter().fold(verifier, |verifier, id| verifier.for_endpoint(id)))
    }
}
