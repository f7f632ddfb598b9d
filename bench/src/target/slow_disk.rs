//! A disk whose syncs take long, for one process.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::{fs, process::Command, time::Duration};

/// Builds a library in the folder, for `LD_PRELOAD`.
pub(super) fn library(folder: &Path, delay: Duration) -> Result<PathBuf> {
    let (source, library) = (folder.join("slow_disk.c"), folder.join("slow_disk.so"));
    fs::write(&source, include_str!("slow_disk.c"))?;
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", &format!("-DDELAY_MICROS={}", delay.as_micros()), "-o"]).args([&library, &source]);
    ensure!(cc.status().context("cannot run cc")?.success(), "cannot build the slow disk");
    Ok(library)
}
