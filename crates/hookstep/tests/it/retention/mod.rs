//! What the store keeps and what it deletes, whatever the clock, the flags or its own state.

#[cfg(target_os = "linux")]
mod clock;
mod damage;
mod deleted_orgs;
mod holds;
#[cfg(target_os = "linux")]
mod periods;
mod plans;
mod rows;
#[cfg(target_os = "linux")]
mod stamps;
