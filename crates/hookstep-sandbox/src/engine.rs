//! Running scripts in QuickJS, which is given nothing but the language itself.

use crate::wire::{Job, Verdict};
use crate::{MAX_BODY_BYTES, MAX_MEMORY_BYTES};
use rquickjs::context::EvalOptions;
use rquickjs::convert::List;
use rquickjs::{CatchResultExt, CaughtError, Coerced, Context, Ctx, Function, Persistent, Runtime, Type};
use std::{collections::VecDeque, io};

const FILE_NAME: &str = "transformation.js";
const MAX_KEPT_SCRIPTS: usize = 32;
const MAX_STACK_BYTES: usize = 1 << 20;
const MAX_HEADERS_BYTES: usize = 128 << 10;
const MAX_CAUSE_CHARS: usize = 1000;
/// 2^53 has so many.
const LONG_NUMBER_DIGITS: usize = 16;

/// Called between the reading of the event and the script's own work.
type StartClock<'a> = &'a mut dyn FnMut() -> io::Result<()>;

struct Fault {
    cause: String,
    line: Option<u32>,
    is_out_of_memory: bool,
}

/// Compiling takes several times as long as a run, so scripts are kept. Each has globals of its own.
#[derive(Default)]
pub(crate) struct Engine {
    /// The most recently used first.
    scripts: VecDeque<Script>,
    runtime: Option<Runtime>,
}

struct Script {
    owner: String,
    source: String,
    /// Must be dropped before its context.
    run: Persistent<Function<'static>>,
    context: Context,
}

impl Engine {
    /// Returns the body too.
    pub(crate) fn run(&mut self, job: &Job<'_>, start_clock: StartClock<'_>) -> (Verdict, String) {
        let (was_used, mut result) = (self.runtime.is_some(), self.attempt(job, start_clock));
        if result.as_ref().is_err_and(|fault| fault.is_out_of_memory) {
            self.clear();
            // What earlier runs left behind must not count against this one.
            if was_used {
                result = self.attempt(job, start_clock);
            }
        }
        // Nothing runs a promise's callbacks, so they would pile up.
        if self.runtime.as_ref().is_some_and(Runtime::is_job_pending) {
            self.clear();
        }
        result.unwrap_or_else(|Fault { cause, line, .. }| {
            (Verdict::Failed { cause: format!("{cause:.MAX_CAUSE_CHARS$}"), line }, String::new())
        })
    }

    fn clear(&mut self) {
        self.scripts.clear();
        self.runtime = None;
    }

    /// A script that fails is not kept, so its retry starts afresh.
    fn attempt(&mut self, job: &Job<'_>, start_clock: StartClock<'_>) -> Result<(Verdict, String), Fault> {
        let place = self.scripts.iter().position(|script| script.owner == job.owner);
        let kept = place.and_then(|place| self.scripts.remove(place)).filter(|script| script.source == job.script);
        let script = kept.map_or_else(|| self.compile(job), Ok)?;
        let result = if job.event.is_empty() {
            (Verdict::Nothing, String::new())
        } else {
            script.call(job.event, start_clock)?
        };
        if !job.owner.is_empty() {
            self.scripts.truncate(MAX_KEPT_SCRIPTS - 1);
            self.scripts.push_front(script);
        }
        Ok(result)
    }

    fn compile(&mut self, job: &Job<'_>) -> Result<Script, Fault> {
        let runtime = self.runtime.take().map_or_else(Runtime::new, Ok).map_err(CaughtError::Error)?;
        runtime.set_memory_limit(MAX_MEMORY_BYTES);
        runtime.set_max_stack_size(MAX_STACK_BYTES);
        let context = Context::full(self.runtime.insert(runtime)).map_err(CaughtError::Error)?;
        let run = context.with(|ctx| load(&ctx, job.script).map(|run| Persistent::save(&ctx, run)))?;
        Ok(Script { owner: job.owner.into(), source: job.script.into(), run, context })
    }
}

fn load<'js>(ctx: &Ctx<'js>, source: &str) -> Result<Function<'js>, Fault> {
    let adapt: Function<'js> = ctx.eval(include_str!("adapter.js")).catch(ctx)?;
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(FILE_NAME.into()));
    ctx.eval_with_options::<(), _>(source, options).catch(ctx)?;
    let transform: Option<Function<'js>> = ctx.eval("typeof transform === 'function' ? transform : null").catch(ctx)?;
    Ok(adapt.call((transform.ok_or_else(|| Fault::new("it must define a function transform(event)"))?,)).catch(ctx)?)
}

impl Script {
    fn call(&self, event: &[u8], start_clock: StartClock<'_>) -> Result<(Verdict, String), Fault> {
        let json = str::from_utf8(event).map_err(Fault::new)?;
        let returned: Option<List<(String, String)>> = self.context.with(|ctx| {
            let read = self.run.clone().restore(&ctx).and_then(|read| read.call((json, has_long_numbers(event))));
            let transform: Function<'_> = read.catch(&ctx)?;
            start_clock().map_err(Fault::new)?;
            transform.call(()).catch(&ctx).map_err(Fault::from)
        })?;
        match returned {
            None => Ok((Verdict::Nothing, String::new())),
            Some(List((body, _))) if body.len() > MAX_BODY_BYTES => {
                Err(Fault::new(format_args!("the body is over the limit of {} MiB", MAX_BODY_BYTES >> 20)))
            }
            Some(List((_, headers))) if headers.len() > MAX_HEADERS_BYTES => {
                Err(Fault::new("the headers are too large"))
            }
            Some(List((body, headers))) => {
                Ok((Verdict::Send(serde_json::from_str(&headers).map_err(Fault::new)?), body))
            }
        }
    }
}

/// Parsing them exactly is slow, so it is done only where there are some.
fn has_long_numbers(json: &[u8]) -> bool {
    let (mut is_in_text, mut is_escaped, mut digits) = (false, false, 0);
    json.iter().any(|&byte| {
        is_in_text ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        digits = if byte.is_ascii_digit() && !is_in_text { digits + 1 } else { 0 };
        digits >= LONG_NUMBER_DIGITS
    })
}

impl Fault {
    fn new(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), line: None, is_out_of_memory: false }
    }

    fn out_of_memory() -> Self {
        Self {
            is_out_of_memory: true,
            ..Self::new(format_args!("it needs more than {} MiB of memory", MAX_MEMORY_BYTES >> 20))
        }
    }
}

impl From<CaughtError<'_>> for Fault {
    fn from(error: CaughtError<'_>) -> Self {
        let text = |value: &rquickjs::Value<'_>| {
            value.get::<Coerced<String>>().map_or_else(|_| "it threw".into(), |text| text.0)
        };
        match error {
            // With no room even for an error, the engine throws null.
            CaughtError::Value(value) if matches!(value.type_of(), Type::Null | Type::Uninitialized) => {
                Self { cause: format!("it threw null, or {}", Self::out_of_memory().cause), ..Self::out_of_memory() }
            }
            CaughtError::Error(rquickjs::Error::Allocation) => Self::out_of_memory(),
            CaughtError::Exception(error) if error.message().is_some_and(|it| it == "out of memory") => {
                Self::out_of_memory()
            }
            CaughtError::Exception(error) => {
                Self { line: error.stack().as_deref().and_then(line_in), ..Self::new(text(error.as_value())) }
            }
            CaughtError::Value(value) => Self::new(text(&value)),
            CaughtError::Error(error) => Self::new(error),
        }
    }
}

/// Of the innermost call in the customer's script.
fn line_in(stack: &str) -> Option<u32> {
    stack.split_once(FILE_NAME)?.1.strip_prefix(':')?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
