//! That nothing is lost to kills, power cuts or a failing disk. `scripts/prove` runs these at length, and
//! `scripts/mutate` shows that they can fail. A test that needs PostgreSQL starts its own.

mod checker;
mod dice;
#[cfg(target_os = "linux")]
mod disk;
#[cfg(target_os = "linux")]
mod failed_syncs;
#[cfg(target_os = "linux")]
mod failing_disk;
#[cfg(target_os = "linux")]
mod full_volume;
#[cfg(target_os = "linux")]
mod inbox_disk;
mod kills;
mod mirror;
mod orderings;
#[cfg(target_os = "linux")]
mod power_cuts;
mod scene;
mod wide;
