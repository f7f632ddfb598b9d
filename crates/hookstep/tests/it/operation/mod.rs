//! What an operator does and watches: backups, the operator key, metrics and the log.

mod backups;
mod damage;
mod https;
mod interruptions;
mod logs;
mod metrics;
mod operator_key;
mod panics;
mod prefix;
mod restoring;
mod revocations;
mod scene;
mod stalled_output;
mod wrong_settings;
