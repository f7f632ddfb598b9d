//! A C library that stands between a process and the system, in a folder that also holds the files which steer it.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub struct Preload(TempDir);

impl Preload {
    /// `source` is a path within the tests.
    pub fn build(source: &str) -> Self {
        // Not in /tmp, which may forbid running code.
        let preload = Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let mut cc = Command::new("cc");
        cc.args(["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o"]).arg(preload.file("preload.so"));
        assert!(
            cc.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it").join(source)).status().unwrap().success()
        );
        preload
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// What loads the library into a process, which finds the folder in `PRELOAD_FOLDER`.
    pub fn variables(&self) -> [(&'static str, String); 3] {
        let folder = self.0.path().display().to_string();
        // LD_PRELOAD splits at spaces, and the search path does not.
        [("LD_PRELOAD", "preload.so".into()), ("LD_LIBRARY_PATH", folder.clone()), ("PRELOAD_FOLDER", folder)]
    }
}
