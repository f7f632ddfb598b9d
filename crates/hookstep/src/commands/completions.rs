//! `hookstep completions`: a shell's completion script.

use crate::output;
use anyhow::Result;
use clap_complete::Shell;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(crate) fn run(args: Args, mut command: clap::Command) -> Result<()> {
    // The generator panics when a write fails, so it is kept away from standard output.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, env!("CARGO_BIN_NAME"), &mut script);
    output::line(String::from_utf8_lossy(&script).trim_end())
}
