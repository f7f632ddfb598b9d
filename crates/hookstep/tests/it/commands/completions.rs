//! `hookstep completions`.

use crate::harness::{Process, hookstep};

#[tokio::test]
async fn every_shell_gets_a_script_that_knows_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(Process::run(&mut hookstep(&["completions", shell])).await.ok().contains("redeliver-exhausted"));
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ended = hookstep(&["completions", "bash"]).stdout(writer).output().unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
}
