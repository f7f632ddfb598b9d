//! What a panic does. It ends the process, so that a supervisor starts one with all its threads and tasks.

use crate::{exit, logging};
use std::backtrace::{Backtrace, BacktraceStatus};
use std::{panic, process, thread};

tokio::task_local! {
    static IS_CONTAINED: ();
}

pub(crate) fn end_the_process() {
    panic::set_hook(Box::new(|panic| {
        // A formatted message may quote an event or a secret.
        let cause = panic.payload().downcast_ref::<&'static str>().copied();
        let backtrace = Some(Backtrace::capture()).filter(|trace| trace.status() == BacktraceStatus::Captured);
        let (at, backtrace) = (panic.location().map(ToString::to_string), backtrace.map(|trace| trace.to_string()));
        tracing::error!(thread = thread::current().name(), at, cause, backtrace, "panicked, which is a bug");
        if IS_CONTAINED.try_with(|()| ()).is_err() {
            logging::flush();
            process::exit(exit::FAILURE.into());
        }
    }));
}

/// A panic in `work` ends only its task. That suits a client's connection: nothing else depends on it, and one
/// client's input must not take the service from all others.
pub(crate) fn contained<F: Future>(work: F) -> impl Future<Output = F::Output> {
    IS_CONTAINED.scope((), work)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{env, process::Command};

    const IS_CHILD: &str = "PANICKING_CHILD";

    /// The hook is the whole process's, so the test runs itself as a child.
    #[tokio::test]
    async fn a_panic_ends_the_process_unless_it_is_contained() {
        if let Ok(secret) = env::var(IS_CHILD) {
            logging::Logging::default().start();
            end_the_process();
            tokio::spawn(contained(async move { panic!("a request with {secret}") })).await.unwrap_err();
            tokio::spawn(async { panic!("a chore") }).await.unwrap_err();
            return;
        }
        let mut child = Command::new(env::current_exe().unwrap());
        let ended = child.arg("a_panic_ends_the_process").env(IS_CHILD, "hush").output().unwrap();

        let log = String::from_utf8_lossy(&ended.stderr);
        assert_eq!((ended.status.code(), log.matches("panicked, which").count()), (Some(1), 2), "{log}");
        assert!(log.contains("a chore") && !log.contains("hush"), "{log}");
    }
}
