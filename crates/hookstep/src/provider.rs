//! The flags that say whose requests these are.

use crate::{exit, flags::trimmed};
use hookstep_core::options::SigningScheme;
use hookstep_core::provider::{Place, Provider, Recipe};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Sender {
    /// Who sends: github, stripe, shopify, slack, standard, hookstep, or hmac for another
    #[arg(long, env = "HOOKSTEP_PROVIDER", value_name = "NAME", value_parser = trimmed::<Provider>)]
    provider: Option<Provider>,

    #[command(flatten)]
    own: OwnRecipe,
}

#[derive(clap::Args, serde::Serialize)]
#[group(skip)]
pub(crate) struct OwnRecipe {
    /// For hmac: its scheme, such as hex:X-Signature
    #[arg(long, value_name = "SCHEME[:HEADER]", value_parser = trimmed::<SigningScheme>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    signing: Option<SigningScheme>,

    /// For hmac: the header or the JSON Pointer by which a repeat is known
    #[arg(long, value_name = "PLACE", value_parser = trimmed::<Place>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    id_from: Option<Place>,

    /// For hmac: the header or the JSON Pointer that gives the type
    #[arg(long, value_name = "PLACE", value_parser = trimmed::<Place>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    type_from: Option<Place>,
}

impl Sender {
    /// `None` for Hookstep's own deliveries. Exits on wrong usage.
    pub(crate) fn recipe(self) -> Option<Recipe> {
        let OwnRecipe { signing, id_from, type_from } = self.own;
        let provider = self.provider.or(signing.is_some().then_some(Provider::Hmac)).unwrap_or_default();
        let recipe = Recipe { provider, signing, id_from, type_from }
            .checked()
            .unwrap_or_else(|cause| exit::wrong_usage(format_args!("--{}", cause.0.replace('_', "-"))));
        (provider != Provider::Hookstep).then_some(recipe)
    }
}
