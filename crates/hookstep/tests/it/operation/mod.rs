//! What an operator does and watches: backups, the operator key, metrics and the log.

mod backups;
mod logs;
mod metrics;
mod operator_key;
mod restoring;
mod scene;
