//! A disk that can fail or lose power, under a process that has `disk.c` preloaded.

use std::collections::BTreeMap;
use std::process::Command;
use std::{fs, mem};

use tempfile::TempDir;

const SECTOR_BYTES: usize = 512;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Full,
    FailingWrites,
    /// As on Linux, what a failed sync was to write can still be read, and no later sync writes it.
    FailingSyncs,
    /// The same, for the database's file and not for its log.
    FailingCheckpoints,
    /// It reports a sync as done and does none.
    IgnoringSyncs,
}

pub struct Disk {
    folder: TempDir,
    files: BTreeMap<String, File>,
}

#[derive(Default)]
struct File {
    /// What a process reads.
    cached: Vec<u8>,
    synced: Vec<u8>,
    unsynced: Vec<Change>,
}

enum Change {
    Write { offset: usize, bytes: Vec<u8> },
    Resize(usize),
}

impl Disk {
    pub fn new() -> Self {
        // Not in /tmp, which may forbid running code.
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o"]).arg(folder.path().join("disk.so"));
        assert!(cc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/proof/disk.c")).status().unwrap().success());
        fs::write(folder.path().join("log"), "").unwrap();
        Self { folder, files: BTreeMap::new() }
    }

    /// What puts a process's databases on this disk. It must have them from its first start.
    pub fn variables(&self) -> [(&'static str, String); 3] {
        let folder = self.folder.path().display().to_string();
        // LD_PRELOAD splits at spaces, and the search path does not.
        [("LD_PRELOAD", "disk.so".into()), ("LD_LIBRARY_PATH", folder.clone()), ("DISK_FOLDER", folder)]
    }

    /// Lets the files beside a database take so much in all.
    pub fn set_size(&self, bytes: u64) {
        let mut options = fs::File::options();
        options.create(true).append(true).open(self.folder.path().join("volume")).unwrap().set_len(bytes).unwrap();
    }

    /// Has the fault for as long as `work` takes.
    pub async fn suffering<T>(&self, fault: Fault, work: impl Future<Output = T>) -> T {
        let flag = self.folder.path().join(match fault {
            Fault::Full => "full",
            Fault::FailingWrites => "failing-writes",
            Fault::FailingSyncs => "failing-syncs",
            Fault::FailingCheckpoints => "failing-checkpoints",
            Fault::IgnoringSyncs => "ignoring-syncs",
        });
        fs::write(&flag, "").unwrap();
        let value = work.await;
        fs::remove_file(flag).unwrap();
        value
    }

    /// After a kill alone: the next process sees every write, and what was unsynced stays so.
    ///
    /// The files are written afresh because the kill may have come between an entry of the log and its change.
    pub fn keep_power(&mut self) {
        self.read_log();
        for (path, file) in &self.files {
            fs::write(path, &file.cached).unwrap();
        }
    }

    /// After a kill: takes back all that was not synced.
    pub fn cut_power(&mut self) {
        self.cut_power_keeping(|| false);
    }

    /// [`Self::cut_power`], except for the sectors that `survives` picks. Returns how many were taken back.
    pub fn cut_power_keeping(&mut self, mut survives: impl FnMut() -> bool) -> usize {
        self.read_log();
        let mut discarded = 0;
        for (path, file) in &mut self.files {
            file.settle(|| {
                let is_kept = survives();
                discarded += usize::from(!is_kept);
                is_kept
            });
            file.cached.clone_from(&file.synced);
            fs::write(path, &file.synced).unwrap();
        }
        discarded
    }

    fn read_log(&mut self) {
        let log_path = self.folder.path().join("log");
        let log = fs::read(&log_path).unwrap();
        let mut rest = &log[..];
        // The kill may have cut the last entry short.
        while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
            let words = Vec::from_iter(str::from_utf8(&rest[..end]).unwrap().splitn(4, ' '));
            let [action, offset, length, path] = words[..] else { panic!("{words:?} is no entry") };
            let Some((bytes, later)) = rest[end + 1..].split_at_checked(length.parse().unwrap()) else { break };
            let (file, offset) = (self.files.entry(path.to_owned()).or_default(), offset.parse().unwrap());
            match action {
                "write" => file.change(Change::Write { offset, bytes: bytes.to_vec() }),
                "resize" => file.change(Change::Resize(offset)),
                "drop" => file.unsynced.retain(|change| matches!(change, Change::Resize(_))),
                "sync" => file.settle(|| true),
                // To SQLite, an empty journal is as good as none.
                "remove" => *file = File::default(),
                _ => panic!("{action} is no action"),
            }
            rest = later;
        }
        fs::write(log_path, "").unwrap();
    }
}

impl File {
    fn change(&mut self, change: Change) {
        change.apply(&mut self.cached, || true);
        self.unsynced.push(change);
    }

    fn settle(&mut self, mut survives: impl FnMut() -> bool) {
        mem::take(&mut self.unsynced).iter().for_each(|change| change.apply(&mut self.synced, &mut survives));
    }
}

impl Change {
    fn apply(&self, content: &mut Vec<u8>, mut survives: impl FnMut() -> bool) {
        match self {
            Self::Write { offset, bytes } => {
                for (number, sector) in bytes.chunks(SECTOR_BYTES).enumerate().filter(|_| survives()) {
                    let start = offset + number * SECTOR_BYTES;
                    resize(content, content.len().max(start + sector.len()));
                    content[start..][..sector.len()].copy_from_slice(sector);
                }
            }
            Self::Resize(length) if survives() => resize(content, *length),
            Self::Resize(_) => {}
        }
    }
}

/// `Vec::resize` goes byte by byte in a debug build.
fn resize(content: &mut Vec<u8>, length: usize) {
    content.extend_from_slice(&vec![0; length.saturating_sub(content.len())]);
    content.truncate(length);
}
