//! libFuzzer's way in, to the target that `FUZZ_TARGET` names.

#![cfg_attr(fuzzing, no_main)]

use hookstep_fuzz::{TARGETS, Target};
use std::{env, process, sync::LazyLock};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        eprintln!("set FUZZ_TARGET to one of {:?}", TARGETS.map(|target| target.name));
        process::exit(2)
    })
});

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    TARGET.run(input);
});

/// Without libFuzzer, replays the files named as arguments.
#[cfg(not(fuzzing))]
fn main() -> std::io::Result<()> {
    env::args_os().skip(1).try_for_each(|path| std::fs::read(path).map(|input| _ = TARGET.run(&input)))
}
