//! `hookstep sources`: the addresses at which a server takes other companies' webhooks.

use crate::flags::{Hidden, trimmed};
use crate::provider::OwnRecipe;
use crate::remote::reply::{text, time};
use crate::remote::{self, Remote, pages};
use crate::{exit, output};
use anyhow::{Result, anyhow};
use hookstep_core::{id::SourceId, provider::Provider};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Number, Value};

pub(crate) type Args = remote::Command<Action>;

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Show every source
    List,
    /// Add a source, and print the URL to give to its provider
    Add(NewSource),
    /// Show a source, with the cause of its last refusal
    Show(Named),
    /// Change what is given, and leave the rest as it is
    Edit {
        #[command(flatten)]
        source: Named,

        #[command(flatten)]
        changes: Changes,
    },
    /// Delete a source; its events stay
    Delete(Named),
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// The source's name or id, as `list` shows them
    #[arg(value_name = "SOURCE", value_parser = trimmed::<String>)]
    source: String,
}

/// The flags, and also the request's body.
#[derive(clap::Args, Serialize)]
pub(crate) struct NewSource {
    /// It starts the type of each event, as in github.push
    #[arg(value_parser = trimmed::<String>)]
    name: String,

    /// Who sends: github, stripe, shopify, slack, standard, hookstep, or hmac for another
    #[arg(long, value_name = "NAME", value_parser = trimmed::<Provider>)]
    provider: Provider,

    /// As the provider shows it; `edit` can give it later
    #[arg(long, env = "HOOKSTEP_SECRET", hide_env_values = true, value_parser = Hidden(trimmed::<String>))]
    secret: Option<String>,

    #[command(flatten)]
    #[serde(flatten)]
    own: OwnRecipe,
}

#[derive(clap::Args, Serialize)]
pub(crate) struct Changes {
    /// A new start for the types of later events
    #[arg(long, value_parser = trimmed::<String>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,

    /// The secret, as the provider shows it
    #[arg(long, value_parser = Hidden(trimmed::<String>))]
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,

    /// How long the previous secret stays valid; 0 ends it at once [default: 24]
    #[arg(long, value_name = "N", requires = "secret", value_parser = trimmed::<Number>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    overlap_hours: Option<Number>,

    #[command(flatten)]
    #[serde(flatten)]
    own: OwnRecipe,
}

impl Named {
    async fn path(self, remote: &Remote) -> Result<String> {
        let named = all(remote).await?.into_iter().find(|it| it["name"] == *self.source || it["id"] == *self.source);
        let id: SourceId =
            text(&named.ok_or_else(|| anyhow!("there is no source {:?}", self.source))?["id"]).parse()?;
        Ok(format!("sources/{id}"))
    }
}

async fn all(remote: &Remote) -> Result<Vec<Value>> {
    Ok(pages::read(remote, "sources", &[], usize::MAX).await?.items)
}

pub(crate) async fn run(Args { action, remote, json }: Args) -> Result<()> {
    let remote = &Remote::new(remote)?;
    let source: Value = match action {
        Action::List if json => return output::json(&all(remote).await?),
        Action::List => return list(&all(remote).await?),
        Action::Add(new) => remote.post("sources", serde_json::to_string(&new)?).await?,
        Action::Show(source) => remote.call(Method::GET, &source.path(remote).await?, String::new()).await?,
        Action::Edit { source, changes } => match serde_json::to_string(&changes)? {
            body if body == "{}" => {
                return Err(exit::wrong_setting(anyhow!(
                    "give what is to change; `hookstep sources edit --help` lists it"
                )));
            }
            body => remote.call(Method::PATCH, &source.path(remote).await?, body).await?,
        },
        Action::Delete(source) => remote.call(Method::DELETE, &source.path(remote).await?, String::new()).await?,
    };
    match source {
        _ if json => output::json(&source),
        Value::Null => output::line("Deleted the source."),
        _ => show(&source),
    }
}

fn list(sources: &[Value]) -> Result<()> {
    let row = |source: &Value| {
        let cell = |member| text(&source[member]);
        [cell("name"), cell("provider"), time(&source["last_accepted_at"]), cell("refusals"), cell("url")]
    };
    output::table(["NAME", "PROVIDER", "LAST ACCEPTED", "REFUSED", "URL"], sources.iter().map(row))
}

fn show(source: &Value) -> Result<()> {
    let [name, id, url] = ["name", "id", "url"].map(|member| text(&source[member]));
    output::line(format_args!("Source {name} ({id})\nURL: {url}"))?;
    if source["has_secret"] == false {
        output::line(format_args!(
            "It refuses every request until it has a secret: hookstep sources edit {name} --secret SECRET"
        ))?;
    }
    if !source["last_accepted_at"].is_null() {
        output::line(format_args!("Last accepted: {}", time(&source["last_accepted_at"])))?;
    }
    if let refusal @ Value::Object(_) = &source["last_refusal"] {
        let (count, at, cause) = (text(&source["refusals"]), time(&refusal["at"]), text(&refusal["cause"]));
        output::line(format_args!("Refused: {count}, the last at {at}: {cause}"))?;
    }
    Ok(())
}
