//! Backing up and restoring whichever store a test's server has, as docs/operations.md says to.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Ended, Process, Server, Setup, hookstep};

/// Runs a command on the store of this setup.
pub async fn on_store(setup: &Setup, command: &str) -> Ended {
    match setup.database() {
        Some(database) => Process::run(&mut hookstep(&[command, "--database-url", &database.url()])).await,
        None => Process::run(hookstep(&[command, "--data-dir"]).arg(setup.data_dir())).await,
    }
}

pub async fn generate_operator_key(setup: &Setup) -> String {
    let ended = on_store(setup, "operator-key").await;
    ended.ok().lines().find_map(|line| line.strip_prefix("Operator key: ")).unwrap().to_owned()
}

/// The names in a folder, sorted.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

pub async fn back_up(data_dir: &Path, to: &Path) -> Ended {
    Process::run(hookstep(&["backup", "--data-dir"]).arg(data_dir).arg("--to").arg(to)).await
}

pub async fn restore(data_dir: &Path, from: &Path) -> Ended {
    Process::run(hookstep(&["restore", "--data-dir"]).arg(data_dir).arg("--from").arg(from)).await
}

pub struct Backup {
    pub folder: TempDir,
    pub file: PathBuf,
}

impl Backup {
    pub async fn of(server: &Server) -> Self {
        let (setup, folder) = (server.setup(), TempDir::new().unwrap());
        let file = folder.path().join("Monday's backup?.db");
        match setup.database() {
            Some(database) => {
                let mut dump = Command::new("pg_dump");
                dump.args(["--format=custom", "--schema=hookstep", "--no-unlogged-table-data", &database.url()]);
                Process::run(dump.arg("--file").arg(&file)).await
            }
            None => back_up(&setup.data_dir(), &file).await,
        }
        .ok();
        Self { folder, file }
    }

    /// Kills the server, restores its store, and starts it again. Returns what `restore` printed.
    pub async fn put_back(&self, server: &mut Server) -> String {
        server.kill().await;
        let setup = server.setup();
        let restored = match setup.database() {
            Some(database) => {
                database.query("DROP SCHEMA hookstep CASCADE");
                Process::run(Command::new("pg_restore").args(["--dbname", &database.url()]).arg(&self.file)).await.ok();
                on_store(&setup, "restore").await
            }
            None => restore(&setup.data_dir(), &self.file).await,
        };
        let report = restored.ok().to_owned();
        server.start_again().await;
        report
    }
}
