//! The command line, and the runs that it asks for.

use crate::scenario::Scenario;
use crate::target::{Places, Target};
use anyhow::{Result, ensure};
use clap::ValueEnum;
use std::{collections::BTreeSet, path::PathBuf};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// What to measure [default: many fanout single latency hang]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<Scenario>,

    /// Measure every scenario
    #[arg(long, conflicts_with = "scenarios")]
    all: bool,

    /// What to measure it on [default: relay, sqlite, and each other one whose URL is given]
    #[arg(long, value_name = "TARGETS", value_delimiter = ',')]
    targets: Vec<Target>,

    /// How many runs each median is taken from
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    pub rounds: u32,

    /// Multiplies every size and duration; 0.01 makes a smoke run
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = factor)]
    pub scale: f64,

    /// Draw the shares of the relay's rate in this SVG file
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,

    #[command(flatten)]
    pub places: Places,
}

impl Options {
    /// The runs of one round, in order.
    pub(crate) fn turns(&self) -> Result<Vec<(Scenario, Target)>> {
        let targets = self.targets()?;
        let mut turns = Vec::new();
        for scenario in self.scenarios() {
            turns.extend(targets.iter().filter(|&&target| scenario.runs_on(target)).map(|&target| (scenario, target)));
        }
        ensure!(!turns.is_empty(), "none of these scenarios runs on any of these targets");
        Ok(turns)
    }

    /// Those asked for, and those that they are compared with.
    fn scenarios(&self) -> BTreeSet<Scenario> {
        let asked = match &self.scenarios[..] {
            _ if self.all => Scenario::value_variants(),
            [] => &Scenario::BASIC,
            named => named,
        };
        asked.iter().copied().chain(asked.iter().filter_map(|scenario| scenario.plain_form())).collect()
    }

    fn targets(&self) -> Result<BTreeSet<Target>> {
        let missing_flag = |target| match target {
            Target::Postgres if self.places.postgres_url.is_none() => Some("--postgres-url"),
            Target::Svix if self.places.svix_url.is_none() => Some("--svix-url"),
            _ => None,
        };
        if self.targets.is_empty() {
            let all = Target::value_variants().iter().copied();
            return Ok(all.filter(|&target| missing_flag(target).is_none()).collect());
        }
        let check = |&target| match missing_flag(target) {
            Some(flag) => anyhow::bail!("measuring {target} needs {flag}"),
            None => Ok(target),
        };
        self.targets.iter().map(check).collect()
    }
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&factor| factor > 0.0 && factor <= 100.0).ok_or("must be above 0, and at most 100")
}
