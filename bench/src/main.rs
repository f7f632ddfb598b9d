//! Hookstep's benchmark. Run it through `scripts/bench`.
//!
//! Each of the `runs` of a `scenario` starts a `target`, puts it under `load`, and yields figures for the `report`. The `relay` is
//! the target that the others are measured against. It needs Linux, for `/proc`.

mod http;
mod load;
mod options;
mod relay;
mod report;
mod runs;
mod scenario;
mod target;

use anyhow::{Context, Result, bail};
use clap::Parser;
use options::Options;
use report::Report;
use runs::Run;
use std::net::{SocketAddr, TcpListener};
use std::{process::ExitCode, time::Duration};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::LocalSet;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures Hookstep against a relay that stores nothing.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run the relay alone
    Relay {
        /// Such as 127.0.0.1:8080
        #[arg(long, value_name = "ADDRESS", value_parser = http::loopback_address)]
        listen: SocketAddr,
    },
    /// Put a database at a distance, for a Svix server
    Distance {
        #[arg(long, value_name = "ADDRESS", value_parser = http::loopback_address)]
        listen: SocketAddr,
        #[arg(long, value_name = "ADDRESS", value_parser = http::loopback_address)]
        to: SocketAddr,
        /// Such as 1ms
        #[arg(value_parser = humantime::parse_duration)]
        round_trip: Duration,
    },
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: Args) -> Result<()> {
    rlimit::increase_nofile_limit(u64::MAX).context("cannot raise the open-file limit")?;
    match args.command {
        Some(Command::Relay { listen }) => return Runtime::new()?.block_on(relay::serve(listen)),
        Some(Command::Distance { listen, to, round_trip }) => {
            return target::distance::relay(TcpListener::bind(listen)?, to, round_trip);
        }
        None => {}
    }
    // One thread makes all the load, which leaves the other cores to the target.
    let runtime = Builder::new_current_thread().enable_all().build()?;
    LocalSet::new().block_on(&runtime, benchmark(&args.options))
}

async fn benchmark(options: &Options) -> Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut report = Report::default();
    let stopped = async {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        bail!("stopped by a signal")
    };
    let result = tokio::select! {
        result = run_rounds(options, &mut report) => result,
        result = stopped => result,
    };
    // The runs that ended well took long, so they are shown even if a later one failed.
    print!("{}", report.to_markdown());
    result?;
    if let Some(path) = &options.chart {
        std::fs::write(path, report.to_svg()?).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Targets take turns, so that a slow minute of the machine falls on all of them alike.
async fn run_rounds(options: &Options, report: &mut Report) -> Result<()> {
    let turns = options.turns()?;
    for round in 1..=options.rounds {
        for &(scenario, target) in &turns {
            let title = format!("round {round}, {scenario} on {target}");
            let figures = Run { options, target }.measure(scenario).await.with_context(|| format!("{title} failed"))?;
            eprintln!("{title}: {}", figures.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "));
            report.add(scenario, target, figures);
        }
    }
    Ok(())
}
