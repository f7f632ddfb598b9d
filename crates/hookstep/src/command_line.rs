//! Reading the command line and its variables, with the rules that hold for every setting.

use crate::{exit, flags::unquoted, variables};
use clap::{Arg, ArgMatches, Command, Parser, builder::ValueParser, parser::ValueSource};
use std::ffi::OsString;

/// Taken as unset, an empty one would start a new SQLite store that answers in the database's place.
const DATABASE_URL: &str = "HOOKSTEP_DATABASE_URL";

/// Exits on wrong usage.
pub(crate) fn parse<P: Parser>() -> P {
    let (command, mut arguments) = (P::command(), Vec::from_iter(std::env::args_os()));
    let from_files = look_ahead(&command, &arguments, variables::flags_from_files);
    let end_of_flags = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    arguments.splice(end_of_flags..end_of_flags, from_files.into_iter().map(Into::into));
    let command = ignore_empty_variables(command);
    look_ahead(&command, &arguments, check_settings);
    P::from_arg_matches(&command.get_matches_from(arguments)).unwrap_or_else(|error| error.exit())
}

/// Shows `look` the values as they were written, and exits at its fault. Any other is left for the real parse to tell.
fn look_ahead<T: Default>(
    command: &Command,
    arguments: &[OsString],
    look: fn(&Command, &ArgMatches) -> Result<T, String>,
) -> T {
    let mut lenient = take_as_written(command.clone()).ignore_errors(true);
    let Ok(written) = lenient.try_get_matches_from_mut(arguments) else { return T::default() };
    look(&lenient, &written).unwrap_or_else(|fault| exit::wrong_usage(fault))
}

/// An empty variable counts as unset, since that is what compose files and `X=${X:-}` mean by it.
fn ignore_empty_variables(command: Command) -> Command {
    command.mut_subcommands(ignore_empty_variables).mut_args(|arg| {
        match arg.get_env().filter(|&name| name != DATABASE_URL).and_then(std::env::var_os) {
            Some(value) if value.to_string_lossy().trim().is_empty() => arg.env(None),
            _ => arg,
        }
    })
}

fn take_as_written(command: Command) -> Command {
    command.mut_subcommands(take_as_written).mut_args(|arg| arg.value_parser(ValueParser::os_string()))
}

/// A setting is a flag that has a variable. Others, such as `--data`, may well be in quotes.
fn check_settings(command: &Command, written: &ArgMatches) -> Result<(), String> {
    command.get_arguments().try_for_each(|arg| check_setting(arg, written))?;
    let subcommand = written.subcommand().and_then(|(name, written)| Some((command.find_subcommand(name)?, written)));
    subcommand.map_or(Ok(()), |(command, written)| check_settings(command, written))
}

fn check_setting(arg: &Arg, written: &ArgMatches) -> Result<(), String> {
    let id = arg.get_id().as_str();
    let (Some(variable), Ok(Some(values))) = (arg.get_env(), written.try_get_raw(id)) else { return Ok(()) };
    let name = match written.value_source(id) {
        Some(ValueSource::EnvVariable) => variable.display().to_string(),
        _ => format!("--{}", arg.get_long().unwrap_or(id)),
    };
    let values = Vec::from_iter(values.map(|value| value.to_string_lossy()));
    let list = values.join(",");
    if variable == DATABASE_URL && list.trim().is_empty() {
        return Err(format!("{name} is empty; give it the database's URL, or leave it out altogether to use SQLite"));
    }
    let mut texts = values.iter().map(AsRef::as_ref).chain([list.as_str()]);
    texts.try_for_each(|text| unquoted(text).map(drop)).map_err(|cause| format!("{name} {cause}"))
}
