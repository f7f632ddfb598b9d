//! The log on standard error: its format and its level.

mod queue;

use clap::ValueEnum;
use queue::QUEUE;
use std::io::{IsTerminal, stderr};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::{Layer, fmt, layer::SubscriberExt, util::SubscriberInitExt};

#[derive(Clone, Copy, Default, clap::Args)]
pub(crate) struct Logging {
    /// How to write the log: as text, or as one JSON object a line
    #[arg(long, env = "HOOKSTEP_LOG_FORMAT", value_name = "FORMAT", default_value = "text", ignore_case = true)]
    log_format: Format,

    /// The least that is logged; debug adds a line for every request
    #[arg(long, env = "HOOKSTEP_LOG_LEVEL", value_name = "LEVEL", default_value = "info", ignore_case = true)]
    log_level: Level,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Level {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

impl Logging {
    pub(crate) fn start(self) {
        let level = match self.log_level {
            Level::Error => LevelFilter::ERROR,
            Level::Warn => LevelFilter::WARN,
            Level::Info => LevelFilter::INFO,
            Level::Debug => LevelFilter::DEBUG,
        };
        // A library's chatter may quote a URL, a header or a query.
        let targets = Targets::new().with_target("hookstep", level).with_default(level.min(LevelFilter::WARN));
        let lines = fmt::layer().with_writer(|| &*QUEUE).with_target(false);
        let lines = match self.log_format {
            Format::Text => lines.with_ansi(stderr().is_terminal()).boxed(),
            Format::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(targets).init();
    }

    /// Tells why the command failed.
    pub(crate) fn last_words(self, error: &anyhow::Error) {
        match self.log_format {
            Format::Text => QUEUE.push(format!("error: {error:#}\n").into()),
            Format::Json => tracing::error!("{error:#}"),
        }
    }
}

/// Blocks until what was logged is written, or standard error has had its chance.
pub(crate) fn flush() {
    QUEUE.wait_until_empty();
}
