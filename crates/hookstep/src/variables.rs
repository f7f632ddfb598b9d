//! The `HOOKSTEP_*` variables: the twins that name a secret's file, and those that are misspelt.

use crate::input;
use clap::{Arg, ArgAction, ArgMatches, Command, parser::ValueSource};
use std::collections::{BTreeMap, BTreeSet};

const PREFIX: &str = "HOOKSTEP_";
const TWIN: &str = "_FILE";
/// The one that belongs to no flag.
pub(crate) const CLIENT_SECRET: &str = "HOOKSTEP_CLIENT_SECRET";

/// An empty one counts as unset.
pub(crate) fn value(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// The text of the file that a variable's twin names, without the space around it.
pub(crate) fn from_file(name: &str) -> Result<Option<String>, String> {
    let twin = format!("{name}{TWIN}");
    let Some(path) = value(&twin) else { return Ok(None) };
    if value(name).is_some() {
        return Err(format!("{name} and {twin} are both set; leave out one"));
    }
    match input::secret_text(&path).map_err(|cause| format!("{twin}: {cause}"))?.trim() {
        "" => Err(format!("{twin} names an empty file")),
        text => Ok(Some(text.to_owned())),
    }
}

fn secret_variable(arg: &Arg) -> Option<&str> {
    arg.get_env().filter(|_| arg.is_hide_env_values_set())?.to_str()
}

/// What the files hold, as flags of the command that was chosen. These never leave the process.
pub(crate) fn flags_from_files(command: &Command, written: &ArgMatches) -> Result<Vec<String>, String> {
    let chosen = std::iter::successors(Some((command, written)), |&(command, written)| {
        written.subcommand().and_then(|(name, written)| Some((command.find_subcommand(name)?, written)))
    });
    let mut wanted = BTreeMap::new();
    for (command, written) in chosen {
        let is_unsaid = |arg: &&Arg| written.value_source(arg.get_id().as_str()) != Some(ValueSource::CommandLine);
        wanted.extend(command.get_arguments().filter(is_unsaid).filter_map(|arg| Some((secret_variable(arg)?, arg))));
    }
    let mut flags = Vec::new();
    for (name, arg) in wanted {
        let Some((text, flag)) = from_file(name)?.zip(arg.get_long()) else { continue };
        let is_a_list = matches!(arg.get_action(), ArgAction::Append);
        let values = text.split(|c| is_a_list && c == '\n').map(str::trim).filter(|value| !value.is_empty());
        flags.extend(values.map(|value| format!("--{flag}={value}")));
    }
    Ok(flags)
}

pub(crate) fn warn_of_unknown_ones(command: &Command) {
    let mut known = BTreeSet::from([CLIENT_SECRET.to_owned(), format!("{CLIENT_SECRET}{TWIN}")]);
    collect_names(command, &mut known);
    let names = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
    for name in names.filter(|name| name.starts_with(PREFIX) && !known.contains(name)) {
        if let Some(nearest) = known.iter().min_by_key(|known| strsim::damerau_levenshtein(known, &name)) {
            tracing::warn!("no command reads {}; the nearest name is {nearest}", name.escape_debug());
        }
    }
}

fn collect_names(command: &Command, names: &mut BTreeSet<String>) {
    names.extend(command.get_arguments().filter_map(Arg::get_env).map(|name| name.to_string_lossy().into_owned()));
    names.extend(command.get_arguments().filter_map(secret_variable).map(|name| format!("{name}{TWIN}")));
    command.get_subcommands().for_each(|subcommand| collect_names(subcommand, names));
}
