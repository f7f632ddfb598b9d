//! One JSON Schema of the catalog, compiled.
//!
//! Compiling and checking take as long as their input is large, so the thread's other tasks move elsewhere meanwhile.

mod cost;
mod dialect;
mod pattern;
mod portable;

pub(super) use portable::components;

use cost::{is_cheap_to_locate, longest_chain, with_graph};
use hookstep_core::{Invalid, event::Data};
use jsonschema::{PatternOptions, ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;
use tokio::task::block_in_place;

/// Checking recurses once for each link, at each level of the data, so this bounds the stack that it needs.
const MAX_CHAIN: usize = 32;
/// In matching one string. Only a pattern with a look-around or a back-reference backtracks at all.
const MAX_BACKTRACKS: usize = 100_000;

pub(super) struct Schema {
    validator: Validator,
    source: Value,
}

impl Schema {
    /// Refuses what would read a URL or a file, and what data could make overflow the stack.
    pub(super) fn compile(schema: &Data) -> Result<Self, Invalid> {
        block_in_place(|| {
            let schema = dialect::translate(parse(schema)?);
            let patterns = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS);
            let options = jsonschema::options().offline().with_pattern_options(patterns);
            let validator = options.build(&schema).map_err(|error| Invalid(fault_in_schema(&error)))?;
            match with_graph(&schema, longest_chain).map_err(|error| Invalid(error.to_string()))? {
                Some(..=MAX_CHAIN) => Ok(Self { validator, source: schema }),
                Some(length) => Err(Invalid(format!(
                    "applies a chain of {length} subschemas, each within the last, to one value; the limit is {MAX_CHAIN}"
                ))),
                None => Err(Invalid::new("cannot use `$dynamicRef` or `$recursiveRef`; use `$ref`")),
            }
        })
    }

    pub(super) fn check(&self, data: &Data) -> Result<(), Invalid> {
        let misfit = |fault: String| Invalid(format!("does not fit the type's schema: {fault}"));
        block_in_place(|| {
            let data = parse(data)?;
            if self.validator.is_valid(&data) {
                return Ok(());
            }
            if !with_graph(&self.source, |graph| is_cheap_to_locate(graph, &data)).unwrap_or(false) {
                return Err(misfit("its `anyOf` and `oneOf` give too many ways through the data to say where".into()));
            }
            self.validator.validate(&data).map_err(|error| misfit(fault_in_data(&error)))
        })
    }
}

fn parse(json: &Data) -> Result<Value, Invalid> {
    serde_json::from_str(json.as_str()).map_err(|error| Invalid(format!("cannot be read for checking: {error}")))
}

fn located(error: &ValidationError<'_>, words: String) -> String {
    match error.instance_path().as_str() {
        "" => words,
        pointer => format!("at {pointer}, {words}"),
    }
}

/// Without the value, which may be private.
fn fault_in_data(error: &ValidationError<'_>) -> String {
    let words = match error.kind() {
        ValidationErrorKind::BacktrackLimitExceeded { .. } => {
            format!("the pattern at {} backtracks more than {MAX_BACKTRACKS} times on it", error.schema_path())
        }
        _ => error.masked().to_string(),
    };
    located(error, words)
}

fn fault_in_schema(error: &ValidationError<'_>) -> String {
    let (error, types) = (innermost(error), "object, array, string, number, integer, boolean or null");
    let words = match error.kind() {
        ValidationErrorKind::Referencing(_) => return format!("can refer only to its own parts: {error}"),
        ValidationErrorKind::Enum { .. } => format!("{} is not a type; use {types}", error.instance()),
        ValidationErrorKind::Format { format } if format == "regex" => {
            format!("{} is not a regular expression", error.instance())
        }
        _ => error.to_string(),
    };
    format!("is not a JSON Schema: {}", located(error, words))
}

/// Where the rules for schemas offer a choice, the fault in the branch that got furthest.
fn innermost<'a, 'i>(error: &'a ValidationError<'i>) -> &'a ValidationError<'i> {
    let ValidationErrorKind::AnyOf { context } = error.kind() else { return error };
    let faults = context.iter().flatten().map(innermost);
    faults.rev().max_by_key(|fault| fault.instance_path().as_str().len()).unwrap_or(error)
}
